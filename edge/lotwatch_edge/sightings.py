"""What the tracker says about a frame, in units that do not depend on the resolution."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from lotwatch_hw.frames import Size

PICTURE = 1 << 16  # picture units across the picture's width; the same unit measures heights
MAX_TRACKS = 64  # at once


class Kind(IntEnum):
    UNKNOWN = 0
    PERSON = 1
    VEHICLE = 2


# One row for each confirmed track in a frame. Lengths are picture units, from the top left.
# A hidden track may be absent from the rows for some seconds, and come back with the same id and slot.
SIGHTING = np.dtype(
    [
        ("track", np.int32),  # from 1, never reused
        ("slot", np.int32),  # under MAX_TRACKS and fixed for the track's life: an index for per-track state
        ("x", np.int32),  # centroid
        ("y", np.int32),
        ("left", np.int32),
        ("top", np.int32),
        ("width", np.int32),  # width and height are 0 where a track file gives none
        ("height", np.int32),
        ("kind", np.int32),
        ("clear", np.int32),  # 1: seen alone and whole; 0: merged, partly hidden or cut off, so less exact
    ]
)
Sightings = NDArray[np.void]


def source_box(sighting: np.void, source: Size) -> tuple[int, int, int, int]:
    """Left, top, width and height in pixels of the source picture."""
    left, top, width, height = (
        round(int(sighting[field]) * source.width / PICTURE) for field in ("left", "top", "width", "height")
    )
    return left, top, width, height
