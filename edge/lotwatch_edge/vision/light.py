"""How the light has changed since the last frame, block by block."""

import numpy as np
from numba import int16, int32, uint8
from numpy.typing import NDArray

from lotwatch_edge.kernels import kernel, step
from lotwatch_edge.vision.levels import BLACK, LEVEL, WHOLE, Plane
from lotwatch_hw.frames import BLOCK, Image, Size

Table = NDArray[np.int32]

_UNIT = 1024  # a gain of 1.0 in the tables here
_BINS = 512  # of gains from 0 to 2
_DARK = 4 * 2 * BLOCK  # added to a block's sums, so that noise in black blocks is no change of light
_LOCAL_LIMIT = _UNIT // 8  # a block further than this from the whole picture's gain holds an object
_REACH = 2  # blocks each way over which local gains are averaged


class Light:
    def __init__(self, size: Size) -> None:
        rows, columns = size.height // BLOCK, size.width // BLOCK
        self.gains = np.zeros((rows, columns), np.int16)  # minus 1, in WHOLEs
        self._tables = np.zeros((4, rows + 2 * _REACH, columns + 2 * _REACH), np.int32)
        self._sums = np.zeros((3, size.width), np.int16)
        self._votes = np.zeros(_BINS, np.int32)

    def measure(self, yuv: Image, background: Plane, busy: Image) -> int:
        """Fill `gains` from the blocks where `busy` is 0, and return the whole picture's gain, minus 1."""
        return _measure(yuv, background, busy, self._sums, self._tables, self._votes, self.gains)


@step
def _block_gains(yuv: Image, background: Plane, busy: Image, sums: Plane, gains: Table, usable: Table) -> None:
    width = background.shape[1]
    seen, known, covered = sums[0], sums[1], sums[2]
    for row in range(background.shape[0] // BLOCK):
        upper, lower = row * BLOCK + 1, row * BLOCK + 5  # two lines of a block say enough
        for x in range(width):
            seen[x] = yuv[upper, x] + yuv[lower, x] - 2 * BLACK
        for x in range(width):
            known[x] = (np.int32(background[upper, x]) + np.int32(background[lower, x])) >> 3
        for x in range(width):
            covered[x] = busy[upper, x] | busy[lower, x]
        for column in range(width // BLOCK):
            now, before, taken = 0, 0, 0
            for x in range(BLOCK):
                now += seen[column * BLOCK + x]
                before += known[column * BLOCK + x]
                taken |= covered[column * BLOCK + x]
            now, before = (max(now, 0) + _DARK) * (LEVEL >> 3), max(before, 0) + _DARK * (LEVEL >> 3)
            gains[row + _REACH, column + _REACH] = np.uint32(now * _UNIT + before // 2) // np.uint32(before)
            usable[row + _REACH, column + _REACH] = taken == 0


@step
def _median_gain(gains: Table, usable: Table, votes: Table) -> int:
    votes[:] = 0
    total = 0
    for row in range(gains.shape[0]):
        for column in range(gains.shape[1]):
            votes[min(gains[row, column] * _BINS // (2 * _UNIT), _BINS - 1)] += usable[row, column]
            total += usable[row, column]
    below = 0
    for index in range(_BINS):
        below += votes[index]
        if 2 * below > total:
            return index * 2 * _UNIT // _BINS + _UNIT // _BINS
    return _UNIT


@step
def _blur(table: Table, scratch: Table) -> None:
    """A triangular 5x5 sum, whose result starts at the table's corner."""
    rows, columns = table.shape[0] - 2 * _REACH, table.shape[1] - 2 * _REACH
    for y in range(rows):
        for x in range(table.shape[1]):
            scratch[y, x] = (
                table[y, x] + 2 * table[y + 1, x] + 3 * table[y + 2, x] + 2 * table[y + 3, x] + table[y + 4, x]
            )
    for y in range(rows):
        line = scratch[y]
        for x in range(columns):
            table[y, x] = line[x] + 2 * line[x + 1] + 3 * line[x + 2] + 2 * line[x + 3] + line[x + 4]


@kernel(uint8[:, ::1], int16[:, ::1], uint8[:, ::1], int16[:, ::1], int32[:, :, ::1], int32[::1], int16[:, ::1])
def _measure(yuv: Image, background: Plane, busy: Image, sums: Plane, tables: Table, votes: Table, out: Plane) -> int:
    gains, usable, scratch = tables[0], tables[1], tables[2]
    usable[:] = 0
    _block_gains(yuv, background, busy, sums, gains, usable)
    overall = _median_gain(gains, usable, votes)
    for y in range(gains.shape[0]):
        for x in range(gains.shape[1]):
            excess = np.int32(gains[y, x] - overall)
            usable[y, x] &= abs(excess) < _LOCAL_LIMIT
            gains[y, x] = excess * usable[y, x]
    _blur(gains, scratch)
    _blur(usable, scratch)
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            local = np.int32(gains[y, x] * (WHOLE // _UNIT)) // np.int32(usable[y, x] + 1)
            out[y, x] = min(max((overall - _UNIT) * (WHOLE // _UNIT) + local, 1 - WHOLE), WHOLE - 1)
    return (overall - _UNIT) * (WHOLE // _UNIT)
