"""The perspective that the tracker works with, learned from the walkers that it sees."""

import numpy as np

from lotwatch_edge.vision.shapes import ONE, Counts

SAMPLES = 512  # the most recent heights are kept


def fit_stature(rows: Counts, heights: Counts, picture_rows: int) -> tuple[int, int]:
    """A line through heights against rows, as its value at row 0 and its slope, which medians make robust.

    Where the rows are too close to give a slope, it leans to a horizon a quarter of the picture above the top.
    """
    order = np.argsort(rows, kind="stable")
    rows, heights, half = rows[order], heights[order], len(rows) // 2
    rise, run = heights[-half:] - heights[:half], rows[-half:] - rows[:half]
    guess = _middle(heights * ONE * ONE // (rows + picture_rows // 4))
    doubt = (_middle(heights) // 4) ** 2
    slope = max(_middle((rise * run * ONE * ONE + guess * doubt) // (run * run + doubt)), 0)
    return _middle(heights - slope * rows // (ONE * ONE)), slope


def _middle(values: Counts) -> int:
    return int(np.sort(values)[len(values) // 2])
