"""Looking up what is usual where a step was taken."""

import numpy as np
from numpy.typing import NDArray

from lotwatch_edge.detectors.fixed import ONE, divide
from lotwatch_edge.kernels import Record, step
from lotwatch_edge.model.learned import HEADINGS
from lotwatch_edge.sightings import PICTURE
from lotwatch_edge.vision.shapes import length

STILL = 3 * ONE // 10  # of the usual pace

Grid = NDArray[np.int32]
Bytes = NDArray[np.uint8]


@step
def cell(grid: Grid | Bytes, motion: Record) -> tuple[int, int]:
    """Row and column. Cells are square, and those at the edge reach on outside the picture."""
    rows, columns = grid.shape[:2]
    row, column = motion.y * columns // PICTURE, motion.x * columns // PICTURE
    return max(0, min(rows - 1, row)), max(0, min(columns - 1, column))


@step
def heading(vx: int, vy: int) -> int:
    """From 0, across the picture, to HEADINGS - 1, up or down it, where the same walk looks slower."""
    return abs(vy) * HEADINGS // (abs(vx) + abs(vy) + 1)


@step
def at_edge(motion: Record, ahead_ms: int, margin: int, bottom: int) -> bool:
    """Whether going on for that long, or back if it is negative, comes within `margin` of the picture's edge."""
    x = motion.x + ahead_ms * motion.trace_vx * motion.height // (1000 * ONE)
    y = motion.y + ahead_ms * motion.trace_vy * motion.height // (1000 * ONE)
    return not (margin < x < PICTURE - margin and margin < y < bottom - margin)


@step
def share_of_pace(paces: Grid, motion: Record, vx: int, vy: int) -> int:
    """ONE is the usual speed at this place, on this heading."""
    row, column = cell(paces, motion)
    return length(vx, vy) * ONE // int(paces[row, column, heading(vx, vy)])


@step
def unforeshortened(paces: Grid, motion: Record, y: int) -> int:
    """A length up or down the picture, as it would look if it lay across it."""
    row, column = cell(paces, motion)
    return divide(y * int(paces[row, column, 0]), int(paces[row, column, HEADINGS - 1]))
