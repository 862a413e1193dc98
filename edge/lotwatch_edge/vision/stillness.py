"""Foreground is absorbed once it has been still for long enough, which nothing that is passing by ever is."""

import numpy as np
from numba import int16, int64, uint8

from lotwatch_edge.kernels import kernel, step
from lotwatch_edge.vision.background import DOUBTED, FAST, FROZEN, TRACKED, Background
from lotwatch_edge.vision.levels import (
    BLACK,
    GREY,
    LEVEL,
    Plane,
    aligned_zeros,
    colour_planes,
    distance,
    lane,
    to_plane,
)
from lotwatch_hw.frames import BLOCK, Image, Size

_TICK_MS = 100
_CHANGE = 3 * LEVEL  # beside three times the pixel's noise and a quarter of its contrast
_HELD = 3  # ticks: the most that a protected pixel counts, so that a moment without protection costs nothing
_PATIENCE_UNEXPLAINED, _PATIENCE_TRACKED, _PATIENCE_DOUBTED = 30, 60, 8  # ticks


class Stillness:
    def __init__(self, size: Size) -> None:
        self.ticks = aligned_zeros((size.height, size.width), np.uint8)  # since each foreground pixel last changed
        self._last = aligned_zeros(self.ticks.shape, np.uint8)
        self._rows = (0, 0)
        self._clock_ms = 0

    def update(self, yuv: Image, background: Background, paces: Image, rows: tuple[int, int], elapsed_ms: int) -> None:
        """`rows` are those that hold the foreground."""
        ticks, self._clock_ms = divmod(self._clock_ms + elapsed_ms, _TICK_MS)
        first, last = min(rows[0], self._rows[0]), max(rows[1], self._rows[1])
        self._rows = rows
        if first < last:
            planes = (background.luma, background.chroma, background.luma_noise)
            _update(yuv, *planes, paces, first, last, ticks, self._last, self.ticks)


@step
def _patience(pace: int) -> int:
    return _PATIENCE_TRACKED if pace == TRACKED else _PATIENCE_DOUBTED if pace == DOUBTED else _PATIENCE_UNEXPLAINED


@step
def _count(luma: Image, last: Image, known: Plane, noise: Plane, paces: Image, elapsed: int, still: Image) -> int:
    """Returns the longest that any pixel has been still."""
    longest, ticks = np.uint8(0), lane(elapsed)
    for index in range(len(still)):
        value = to_plane(luma[index], BLACK)
        limit = lane(_CHANGE + 3 * noise[index] + (distance(value, known[index]) >> 2))
        unchanged = (paces[index] != FAST) & (distance(value, to_plane(last[index], BLACK)) < limit)
        # Bit masks, since a choice would become a conditional store, which only AVX-512 can do on bytes.
        kept, most = np.uint8(-lane(unchanged)), lane(_HELD) if paces[index] == FROZEN else lane(255)
        count = np.uint8(min(lane(lane(still[index]) + ticks), most) & kept)
        still[index], last[index] = count, np.uint8(luma[index] + (np.uint8(last[index] - luma[index]) & kept))
        longest = max(longest, count)
    return int(longest)


@kernel(uint8[:, ::1], *(int16[:, ::1],) * 3, uint8[:, ::1], int64, int64, int64, uint8[:, ::1], uint8[:, ::1])
def _update(
    yuv: Image,
    luma: Plane,
    chroma: Plane,
    noise: Plane,
    paces: Image,
    first: int,
    last: int,
    ticks: int,
    previous: Image,
    still: Image,
) -> None:
    colours, words = colour_planes(yuv), paces.view(np.uint64)
    for top in range(first // BLOCK * BLOCK, last, BLOCK):
        strip = slice(top, top + BLOCK)
        planes = (
            yuv[strip].reshape(-1),
            previous[strip].reshape(-1),
            luma[strip].reshape(-1),
            noise[strip].reshape(-1),
            paces[strip].reshape(-1),
        )
        if _count(*planes, ticks, still[strip].reshape(-1)) < _PATIENCE_DOUBTED:
            continue
        for y in range(top, top + BLOCK):
            for word in range(words.shape[1]):
                for x in range(word * 8, word * 8 + 8 * (words[y, word] != 0)):
                    if still[y, x] >= _patience(paces[y, x]):
                        luma[y, x] = to_plane(yuv[y, x], BLACK)
                        for row in (y >> 1, (len(luma) + y) >> 1):
                            chroma[row, x >> 1] = to_plane(colours[row, x >> 1], GREY)
