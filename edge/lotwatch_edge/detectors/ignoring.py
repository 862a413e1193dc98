"""How detectors are told of ignore zones."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from lotwatch_edge.sightings import Sightings

Lengths = NDArray[np.int32]  # picture units
Ignored = Callable[[Lengths, Lengths], NDArray[np.bool_]]  # whether each place, by x and y, is ignored


def feet(sightings: Sightings) -> tuple[Lengths, Lengths]:
    return sightings["x"], sightings["top"] + sightings["height"]
