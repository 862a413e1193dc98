"""Foreground masks against true ones, pooled over frames."""

from pathlib import Path
from typing import cast

import msgspec
import numpy as np

from lotwatch_hw.decoding import decode_picture
from lotwatch_hw.errors import InputError
from lotwatch_hw.frames import Image, Size

MOVING, STILL, SHADOW = 255, 0, 50  # in a true mask; other values are not scored


class MaskScores(msgspec.Struct, frozen=True):
    frames: int
    precision: float
    recall: float
    f: float


class MaskTally:
    def __init__(self) -> None:
        self._frames = self._hits = self._misses = self._false = 0

    def add(self, truth: Image, mask: Image) -> None:
        found, moving = mask > 0, truth == MOVING
        self._frames += 1
        self._hits += int(np.count_nonzero(found & moving))
        self._misses += int(np.count_nonzero(~found & moving))
        self._false += int(np.count_nonzero(found & ((truth == STILL) | (truth == SHADOW))))

    def scores(self) -> MaskScores | None:
        if not self._frames:
            return None
        hits, misses, false = self._hits, self._misses, self._false
        return MaskScores(
            frames=self._frames,
            precision=hits / max(1, hits + false),
            recall=hits / max(1, hits + misses),
            f=2 * hits / max(1, 2 * hits + misses + false),
        )


def read_mask(path: Path, size: Size) -> Image:
    mask = decode_picture(path)
    if mask is None:
        raise InputError(f"{path}: {'not a picture, or a damaged one' if path.exists() else 'no such file'}")
    if (mask.width, mask.height) != size:
        raise InputError(f"{path}: the mask is {mask.width}x{mask.height}, the video {size.width}x{size.height}")
    return cast(Image, mask.to_ndarray(format="gray", threads=1))
