"""True and tracked boxes in one form, from the files that hold them."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lotwatch_hw.errors import InputError
from lotwatch_tools.evaluation.rows import numbers_in, read_rows

# x and y are the box's centre. Lengths are pixels of the source picture.
BOX = np.dtype(
    [("frame", int), ("id", int)]
    + [(name, float) for name in ("x", "y", "width", "height")]
    + [("vehicle", bool), ("scored", bool)]
)
Boxes = NDArray[np.void]
MOT_COLUMNS = ("frame", "id", "left", "top", "width", "height", "scored")


def make_boxes(rows: NDArray[np.float64], vehicle: ArrayLike, scored: ArrayLike = True) -> Boxes:
    """From rows of frame, id, left, top, width and height."""
    frame, identity, left, top, width, height = rows.reshape(-1, 6).T
    boxes = np.empty(len(frame), BOX)
    columns = (frame, identity, left + width / 2, top + height / 2, width, height, vehicle, scored)
    for name, column in zip(BOX.names or (), columns, strict=True):
        boxes[name] = column
    return boxes


def read_truth(path: Path) -> Boxes:
    """MOTChallenge rows. Everything is a person, unless a walks.csv beside them says otherwise."""
    rows = np.array([numbers_in(place, row, MOT_COLUMNS) for place, row in read_rows(path, MOT_COLUMNS)]).reshape(-1, 7)
    if not rows[:, 6].any():
        raise InputError(f"{path}: no scored boxes")
    walks = path.with_name("walks.csv")
    vehicles = [
        numbers_in(place, row, ("track",))[0]
        for place, row in (read_rows(walks) if walks.is_file() else ())
        if row.get("kind") == "vehicle"
    ]
    return _checked(path, make_boxes(rows[:, :6], np.isin(rows[:, 1], vehicles), rows[:, 6] != 0))


def read_tracked(path: Path) -> Boxes:
    """A tracks.csv from `replay`."""
    rows, vehicles = [], []
    for place, row in read_rows(path):
        rows.append(numbers_in(place, row, ("frame", "track", "left", "top", "width", "height")))
        vehicles.append(row.get("kind") == "vehicle")
    return _checked(path, make_boxes(np.array(rows), vehicles))


def heights_apart(true: Boxes, other: Boxes) -> NDArray[np.float64]:
    """Between centres, in the heights of the true boxes."""
    return np.asarray(np.hypot(true["x"] - other["x"], true["y"] - other["y"]) / np.maximum(true["height"], 1))


def _checked(path: Path, boxes: Boxes) -> Boxes:
    if (boxes["frame"] < 1).any():
        raise InputError(f"{path}: has frame {boxes['frame'].min()}, but frames count from 1")
    pairs, counts = np.unique(np.column_stack((boxes["frame"], boxes["id"])), axis=0, return_counts=True)
    for frame, identity in pairs[counts > 1]:
        raise InputError(f"{path}: frame {frame} has id {identity} twice")
    return boxes
