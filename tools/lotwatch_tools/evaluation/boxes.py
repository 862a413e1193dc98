"""True and tracked boxes in one form, from the files that hold them."""

import csv
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lotwatch_hw.errors import InputError

# x and y are the box's centre. Lengths are pixels of the source picture.
BOX = np.dtype(
    [("frame", int), ("id", int), ("x", float), ("y", float), ("height", float), ("vehicle", bool), ("scored", bool)]
)
Boxes = NDArray[np.void]
MOT_COLUMNS = ("frame", "id", "left", "top", "width", "height", "scored")


def make_boxes(rows: NDArray[np.float64], vehicle: ArrayLike, scored: ArrayLike = True) -> Boxes:
    """From rows of frame, id, left, top, width and height."""
    frame, identity, left, top, width, height = rows.reshape(-1, 6).T
    boxes = np.empty(len(frame), BOX)
    columns = (frame, identity, left + width / 2, top + height / 2, height, vehicle, scored)
    for name, column in zip(BOX.names or (), columns, strict=True):
        boxes[name] = column
    return boxes


def read_truth(path: Path) -> Boxes:
    """MOTChallenge rows. Everything is a person, unless a walks.csv beside them says otherwise."""
    rows = np.array([_numbers(place, row, MOT_COLUMNS) for place, row in _rows(path, MOT_COLUMNS)]).reshape(-1, 7)
    if not rows[:, 6].any():
        raise InputError(f"{path}: no scored boxes")
    walks = path.with_name("walks.csv")
    vehicles = [
        _numbers(place, row, ("track",))[0]
        for place, row in (_rows(walks) if walks.is_file() else ())
        if row.get("kind") == "vehicle"
    ]
    return _checked(path, make_boxes(rows[:, :6], np.isin(rows[:, 1], vehicles), rows[:, 6] != 0))


def read_tracked(path: Path) -> Boxes:
    """A tracks.csv from `replay`."""
    rows, vehicles = [], []
    for place, row in _rows(path):
        rows.append(_numbers(place, row, ("frame", "track", "left", "top", "width", "height")))
        vehicles.append(row.get("kind") == "vehicle")
    return _checked(path, make_boxes(np.array(rows), vehicles))


def _rows(path: Path, columns: tuple[str, ...] | None = None) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row, with its place for messages. Without `columns`, the first line names them."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.DictReader(file, columns)
            for row in reader:
                if any(isinstance(cell, str) and cell.strip() for cell in row.values()):
                    yield f"{path}: line {reader.line_num}", row
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path}: not comma-separated UTF-8 text") from error


def _numbers(place: str, row: dict[str, str], names: tuple[str, ...]) -> list[float]:
    numbers = []
    for name in names:
        try:
            number = float(row.get(name) or "")
        except ValueError:
            number = math.nan
        if not abs(number) < 2**31:
            cause = f"{name} is {row[name]!r}, not a usable number" if row.get(name) else f"no {name}"
            raise InputError(f"{place}: {cause}; expected comma-separated {', '.join(names)}")
        numbers.append(number)
    return numbers


def _checked(path: Path, boxes: Boxes) -> Boxes:
    if (boxes["frame"] < 1).any():
        raise InputError(f"{path}: has frame {boxes['frame'].min()}, but frames count from 1")
    pairs, counts = np.unique(np.column_stack((boxes["frame"], boxes["id"])), axis=0, return_counts=True)
    for frame, identity in pairs[counts > 1]:
        raise InputError(f"{path}: frame {frame} has id {identity} twice")
    return boxes
