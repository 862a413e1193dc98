"""From a polygon to its pixels."""

import numpy as np
from numpy.typing import NDArray

from lotwatch_edge.metres import check_size
from lotwatch_edge.rules.settings import FINE, Area
from lotwatch_hw.frames import Geometry


def pixels_of(area: Area, geometry: Geometry, table: str) -> NDArray[np.bool_]:
    """Those whose middles are inside, at analysis size. OpenCV's own filling differs between its versions."""
    check_size(table, area.size, geometry.source)
    width, height = geometry.analysis
    corners = (area.corners * (width, height)).tolist()
    middles = np.arange(height, dtype=np.int64) * FINE + FINE // 2
    crossings = np.zeros((height, width + 1), np.bool_)
    for (x, y), (next_x, next_y) in zip(corners, corners[1:] + corners[:1], strict=True):
        if len(rows := np.flatnonzero((y <= middles) != (next_y <= middles))):
            across = x + (middles[rows] - y) * (next_x - x) // (next_y - y)
            crossings[rows, (across + FINE // 2) // FINE] ^= True
    return np.asarray(np.logical_xor.accumulate(crossings, axis=1)[:, :width])
