"""What each true person and vehicle was doing: the simulator's walks.csv."""

from pathlib import Path
from typing import NamedTuple

from lotwatch_hw.errors import InputError
from lotwatch_tools.evaluation.boxes import Boxes
from lotwatch_tools.evaluation.rows import numbers_in, read_rows


class Walk(NamedTuple):
    """Or a drive."""

    vehicle: bool
    behaviour: str
    unusual: bool
    first_frame: int
    last_frame: int


def read_walks(path: Path, truth: Boxes) -> dict[int, Walk] | None:
    """By true id. None if the file does not say which are unusual."""
    walks = {}
    for place, row in read_rows(path):
        if "unusual" not in row:
            return None
        track, unusual, first, last = map(
            int, numbers_in(place, row, ("track", "unusual", "first_frame", "last_frame"))
        )
        if track in walks:
            raise InputError(f"{place}: a second row for track {track}")
        walks[track] = Walk(row.get("kind") == "vehicle", row.get("behaviour") or "unnamed", bool(unusual), first, last)
    if unlisted := set(truth["id"][truth["scored"]].tolist()) - walks.keys():
        raise InputError(f"{path}: no row for track {min(unlisted)}, which gt.txt has")
    return walks
