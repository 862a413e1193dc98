"""The empty scene: each pixel's usual value and how much it usually varies."""

import math

import numpy as np
from numba import int16, int64, uint8, uint16
from numpy.typing import NDArray

from lotwatch_edge.kernels import kernel, step
from lotwatch_edge.vision.levels import BLACK, GREY, LEVEL, WHOLE, Plane, colour_planes, distance, lane, part, to_plane
from lotwatch_edge.vision.settings import VisionSettings
from lotwatch_hw.frames import BLOCK, Image, Size

# How each pixel learns, as the tracker decides.
FAST = 0  # background
UNEXPLAINED = 1  # foreground that no track owns: slowly, and it counts as noise
TRACKED = 2  # slowly
DOUBTED = 3  # a ghost, a patch of light or a parked car
FROZEN = 4  # a person: not at all
_ABSORBED = 5  # at once

# Foreground is absorbed once it has been still for long enough, which nothing that is passing by ever is.
TICK_MS = 100
_PATIENCE_UNEXPLAINED, _PATIENCE_TRACKED, _PATIENCE_DOUBTED = 30, 60, 8  # ticks

_LUMA_FLOOR = 4 * LEVEL  # the least difference that is evidence, however quiet the pixel
_CHROMA_FLOOR = 5 * LEVEL
_FIRST_NOISE = 2 * LEVEL
_MAX_NOISE = 32 * LEVEL
_NOISE_SECONDS = 6.0
_INSTALMENT = WHOLE // 64  # the smallest rate that still moves a pixel which is one level off
_BRIGHTEST = (255 - BLACK) * LEVEL


class Background:
    def __init__(self, size: Size, settings: VisionSettings) -> None:
        width, height = size
        self._settings = settings
        self.luma = np.zeros((height, width), np.int16)
        self.chroma = np.zeros((height, width // 2), np.int16)  # U above V
        self._luma_noise = np.zeros((height, width), np.int16)  # mean absolute difference
        self._chroma_noise = np.zeros((height // 2, width // 2), np.int16)
        self._planes = (self.luma, self.chroma, self._luma_noise, self._chroma_noise)
        self.still = np.zeros((height, width), np.uint8)  # ticks for which a foreground pixel has not changed
        self._last = np.zeros((height, width), np.uint8)
        self._clock_ms = 0
        self._lines = np.zeros((2, width), np.int16)
        self._colour_line = np.zeros(width // 2, np.uint16)
        self.frames = 0
        self._owed = [0, 0, 0]  # rates not yet applied: fast, slow, noise

    def start(self, yuv: Image) -> None:
        """Forget everything, and take this picture for the empty scene."""
        height = len(self.luma)
        self.luma[:] = (yuv[:height].astype(np.int16) - BLACK) * LEVEL
        self.chroma[:] = (yuv[height:].reshape(height, -1).astype(np.int16) - GREY) * LEVEL
        self._luma_noise[:] = self._chroma_noise[:] = _FIRST_NOISE
        self.frames = 1

    def picture(self) -> Image:
        return np.clip((self.luma + LEVEL // 2) // LEVEL + BLACK, 0, 255).astype(np.uint8)

    def compare(self, yuv: Image, gains: Plane, evidence: Image) -> None:
        """Relight the background by `gains`, and grade how far each pixel is from it."""
        _compare(yuv, gains, *self._planes, self._lines, self._colour_line, evidence)

    def learn(self, yuv: Image, paces: Image, elapsed_ms: int) -> None:
        self.frames += 1
        settings = self._settings
        fast = max(self._rate(0, elapsed_ms, settings.background_seconds), WHOLE // self.frames)
        slow = self._rate(1, elapsed_ms, settings.foreground_seconds)
        noise = max(self._rate(2, elapsed_ms, _NOISE_SECONDS), WHOLE // self.frames)
        ticks, self._clock_ms = divmod(self._clock_ms + elapsed_ms, TICK_MS)
        _absorb_still(yuv, self._last, self._luma_noise, ticks, self.still, paces)
        _learn(yuv, paces, *self._planes, self._colour_line, fast, slow, noise)

    def _rate(self, index: int, elapsed_ms: int, seconds: float) -> int:
        """A rate too small for 16 bits is saved up and paid in instalments, so that it never rounds to zero."""
        self._owed[index] += elapsed_ms
        constant_ms = math.ceil(seconds * 1000)
        rate = WHOLE * self._owed[index] // (constant_ms + self._owed[index])
        if rate < _INSTALMENT:
            return 0
        self._owed[index] = 0
        return rate


@step
def _grade(difference: int, threshold: int) -> int:
    """0 to 3: the difference is over one, one and a half, or two and a half thresholds."""
    half = lane(threshold >> 1)
    return lane(
        lane(difference > threshold)
        + lane(difference > lane(threshold + half))
        + lane(difference > lane(2 * threshold + half))
    )


@step
def _relight(line: Plane, gains: Plane) -> None:
    for x in range(len(line)):
        line[x] = max(min(lane(line[x] + part(line[x], gains[x])), lane(_BRIGHTEST)), lane(-_BRIGHTEST))


_PLANES = (int16[:, ::1],) * 4


@kernel(uint8[:, ::1], int16[:, ::1], *_PLANES, int16[:, ::1], uint16[::1], uint8[:, ::1])
def _compare(
    yuv: Image,
    gains: Plane,
    luma: Plane,
    chroma: Plane,
    luma_noise: Plane,
    chroma_noise: Plane,
    lines: Plane,
    colour_line: NDArray[np.uint16],
    evidence: Image,
) -> None:
    height, width = luma.shape
    colours = colour_planes(yuv)
    luma_gains, chroma_gains = lines[0], lines[1]
    colour_evidence = colour_line.view(np.uint8)  # each 16-bit entry holds one grade twice, for two pixels
    for y in range(height):
        if y % BLOCK == 0:
            for column in range(width // BLOCK):
                for x in range(BLOCK):
                    luma_gains[column * BLOCK + x] = gains[y // BLOCK, column]
                for x in range(BLOCK // 2):
                    chroma_gains[column * (BLOCK // 2) + x] = gains[y // BLOCK, column]
        if y % 2 == 0:
            u, v = y // 2, (height + y) // 2
            _relight(chroma[u], chroma_gains)
            _relight(chroma[v], chroma_gains)
            for x in range(width // 2):
                difference = lane(
                    distance(to_plane(colours[u, x], GREY), chroma[u, x])
                    + distance(to_plane(colours[v, x], GREY), chroma[v, x])
                )
                # Colour bleeds past outlines, so it counts for less than luma.
                threshold = lane(_CHROMA_FLOOR + 2 * chroma_noise[u, x])
                colour_line[x] = 257 * (lane(difference > threshold) + lane(difference > lane(3 * threshold)))
        _relight(luma[y], luma_gains)
        for x in range(width):
            threshold = lane(_LUMA_FLOOR + 2 * luma_noise[y, x] + (luma[y, x] >> 5))
            grade = _grade(distance(to_plane(yuv[y, x], BLACK), luma[y, x]), threshold)
            evidence[y, x] = min(lane(grade + colour_evidence[x]), lane(3))


@kernel(uint8[:, ::1], uint8[:, ::1], int16[:, ::1], int64, uint8[:, ::1], uint8[:, ::1])
def _absorb_still(yuv: Image, last: Image, noise: Plane, ticks: int, still: Image, paces: Image) -> None:
    for y in range(len(still)):
        for x in range(still.shape[1]):
            pace, change = paces[y, x], lane(distance(yuv[y, x], last[y, x]) * LEVEL)
            unchanged = (pace != FAST) & (change < lane(2 * _LUMA_FLOOR + 4 * noise[y, x]))
            count = min(lane(still[y, x] + ticks), lane(255)) if unchanged else lane(0)
            patience = lane(_PATIENCE_TRACKED) if pace == TRACKED else lane(_PATIENCE_UNEXPLAINED)
            patience = lane(_PATIENCE_DOUBTED) if pace == DOUBTED else patience
            paces[y, x] = _ABSORBED if (count >= patience) & (pace != FROZEN) else pace
            still[y, x] = count
        for x in range(still.shape[1]):
            last[y, x] = yuv[y, x]


@step
def _follow(value: int, target: int, pace: int, fast: int, slow: int) -> int:
    rate = lane(fast) if pace == FAST else lane(slow)
    rate = lane(0) if pace == FROZEN else rate
    return lane(target) if pace == _ABSORBED else lane(value + part(lane(target - value), rate))


@step
def _follow_noise(noise: int, difference: int, pace: int, rate: int) -> int:
    """Differences are clipped, so that someone passing unnoticed does not blind the pixel."""
    clipped = min(min(difference, lane(4 * noise + 4 * LEVEL)), lane(_MAX_NOISE))
    return lane(noise + part(lane(clipped - noise), lane(rate) if pace <= UNEXPLAINED else lane(0)))


@kernel(uint8[:, ::1], uint8[:, ::1], *_PLANES, uint16[::1], int64, int64, int64)
def _learn(
    yuv: Image,
    paces: Image,
    luma: Plane,
    chroma: Plane,
    luma_noise: Plane,
    chroma_noise: Plane,
    colour_paces: NDArray[np.uint16],
    fast: int,
    slow: int,
    noise: int,
) -> None:
    height, width = luma.shape
    colours = colour_planes(yuv)
    for y in range(height):
        for x in range(width):
            seen, known, pace = to_plane(yuv[y, x], BLACK), luma[y, x], paces[y, x]
            luma_noise[y, x] = _follow_noise(luma_noise[y, x], distance(seen, known), pace, noise)
            luma[y, x] = _follow(known, seen, pace, fast, slow)
    for u in range(height // 2):
        v = u + height // 2
        upper, lower = paces[2 * u].view(np.uint16), paces[2 * u + 1].view(np.uint16)
        for x in range(width // 2):
            colour_paces[x] = max(max(upper[x] & 255, upper[x] >> 8), max(lower[x] & 255, lower[x] >> 8))
        if noise:
            for x in range(width // 2):
                difference = lane(
                    distance(to_plane(colours[u, x], GREY), chroma[u, x])
                    + distance(to_plane(colours[v, x], GREY), chroma[v, x])
                )
                chroma_noise[u, x] = _follow_noise(chroma_noise[u, x], difference, colour_paces[x], noise)
        for row in (u, v):
            for x in range(width // 2):
                chroma[row, x] = _follow(chroma[row, x], to_plane(colours[row, x], GREY), colour_paces[x], fast, slow)
