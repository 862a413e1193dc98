"""What every source delivers: YUV420 frames at analysis size."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]

ANALYSIS_PIXELS = 384 * 288
BLOCK = 8  # px; both sides of an analysed picture are multiples of this


class Size(NamedTuple):
    width: int
    height: int


class Geometry(NamedTuple):
    source: Size  # what users see and all outputs refer to
    analysis: Size  # what frames are delivered at

    @classmethod
    def of(cls, source: Size) -> "Geometry":
        """Small pictures keep their size, to the nearest block; larger ones shrink to about 384x288."""
        scale = min(1.0, math.sqrt(ANALYSIS_PIXELS / (source.width * source.height)))
        width, height = (BLOCK * max(4, round(side * scale / BLOCK)) for side in source)
        return cls(source, Size(width, height))


class Frame(NamedTuple):
    number: int  # from 1; skipped frames count too
    time: float  # s from the start of the source; always rising
    yuv: Image  # I420, shape (height * 3 // 2, width), contiguous; never written again by its source

    @property
    def luma(self) -> Image:
        return self.yuv[: len(self.yuv) * 2 // 3]


def same_aspect(one: Size, other: Size) -> bool:
    """To 2%, since 854x480 and 1920x1088 are both 16:9."""
    return abs(one.width * other.height / (one.height * other.width) - 1) <= 0.02
