"""Hand-made frames for the pixel kernels and the tracker."""

from typing import NamedTuple

import cv2
import numpy as np
from hypothesis import strategies as st

from lotwatch_hw.frames import Size

SIZE = Size(160, 120)
randoms = st.integers(0, 2**32 - 1).map(np.random.default_rng)
sizes = st.builds(Size, *[st.integers(4, 14).map(lambda blocks: 8 * blocks)] * 2)


def i420(luma, u=128, v=128):
    """`u` and `v` are levels, or planes of half the size."""
    height, width = luma.shape
    planes = [luma, *(np.broadcast_to(plane, (height // 2, width // 2)) for plane in (u, v))]
    return np.clip(np.rint(np.concatenate(planes, axis=None)), 0, 255).astype(np.uint8).reshape(-1, width)


def flat(level, size=SIZE):
    return np.full(size[::-1], level, float)


def texture(rng, low, high, size=SIZE, grain=8):
    coarse = rng.uniform(low, high, (size.height // grain, size.width // grain))
    return cv2.resize(coarse, size, interpolation=cv2.INTER_LINEAR)


def lit(luma, gain):
    """Light multiplies what is above video black."""
    return (luma - 16) * gain + 16


class Block(NamedTuple):
    left: int
    top: int
    width: int = 12
    height: int = 24
    level: int = 40

    @property
    def pixels(self):
        return np.s_[self.top : self.top + self.height, self.left : self.left + self.width]

    @property
    def centre(self):
        return self.left + self.width / 2, self.top + self.height / 2

    def moved(self, across, down=0):
        return self._replace(left=self.left + across, top=self.top + down)


def painted(luma, *blocks):
    luma = luma.copy()
    for block in blocks:
        luma[block.pixels] = block.level
    return luma
