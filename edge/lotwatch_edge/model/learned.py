"""The arrays that training produces, and the shapes and ranges that the kernels rely on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

DETECTORS = ("sofm", "ground", "speed", "dwell")
INPUTS = 8  # of the map: position, velocity and the trace of each, in x and y
INPUT_LIMIT = (1 << 14) - 1  # the difference of two inputs fits 16 bits
SPREAD = 64  # distances from a unit are in 1/SPREAD of its own spread
HEADINGS = 4
MOST_UNITS = 4096


class Learned(NamedTuple):
    gains: NDArray[np.int32]  # from a step's units to the map's
    weights: NDArray[np.int16]  # of the map's units
    sharpness: NDArray[np.int16]  # the inverse of each unit's spread along each input
    rarity: NDArray[np.int32]  # added to the squared distance from a unit that few tracks visit
    paces: NDArray[np.int32]  # the usual speed, by place and heading
    impatience: NDArray[np.int32]  # how much waiting counts, by place
    remoteness: NDArray[np.int32]  # from the nearest training path, by place


# Type, shape, least and greatest value. A name in a shape stands for the same number wherever it appears.
_LAYOUT: dict[str, tuple[type, tuple[int | str, ...], int, int]] = {
    "gains": (np.int32, (INPUTS,), 0, 1 << 24),
    "weights": (np.int16, (INPUTS, "units"), -INPUT_LIMIT, INPUT_LIMIT),
    "sharpness": (np.int16, (INPUTS, "units"), 0, (1 << 15) - 1),
    "rarity": (np.int32, ("units",), 0, 1 << 24),
    "paces": (np.int32, ("rows", "columns", HEADINGS), 1, 1 << 16),
    "impatience": (np.int32, ("rows", "columns"), 0, 1 << 16),
    "remoteness": (np.int32, ("fine rows", "fine columns"), 0, 1 << 16),
}


def checked(arrays: dict[str, NDArray[np.generic]]) -> Learned:
    """Kernels check no bounds, so anything out of shape or range is a ValueError here."""
    if arrays.keys() != _LAYOUT.keys():
        raise ValueError(f"its arrays are not {', '.join(_LAYOUT)}")
    sizes: dict[int | str, int] = {INPUTS: INPUTS, HEADINGS: HEADINGS}
    for name, (dtype, shape, least, greatest) in _LAYOUT.items():
        array = arrays[name]
        expected = tuple(sizes.setdefault(axis, size) for axis, size in zip(shape, array.shape, strict=False))
        if array.dtype != dtype or array.ndim != len(shape) or array.shape != expected or not array.size:
            raise ValueError(f"{name} has the wrong type or shape")
        if int(array.min()) < least or int(array.max()) > greatest:
            raise ValueError(f"{name} is out of range")
    if sizes["units"] > MOST_UNITS:
        raise ValueError(f"its map has more than {MOST_UNITS} units")
    return Learned(*(np.array(arrays[name], order="C") for name in Learned._fields))
