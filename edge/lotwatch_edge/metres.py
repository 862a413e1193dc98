"""The `[ground]` table of the configuration: four known points that turn the picture into metres."""

from itertools import combinations
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from lotwatch_edge.sightings import PICTURE, Sightings
from lotwatch_hw.errors import InputError
from lotwatch_hw.frames import Size, same_aspect

FLATTEST = 0.01  # a triangle lower than this share of its longest side is a line
FARTHEST_M = 1000  # from the four points; beyond that the feet are all but on the horizon

Side = Annotated[int, Meta(ge=1, le=100_000)]
Coordinate = Annotated[float, Meta(ge=-100_000_000, le=100_000_000)]  # wide enough for a national grid
Points = tuple[tuple[Coordinate, Coordinate], ...]
Floats = NDArray[np.float64]


class GroundSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    picture: Points  # pixels of a picture of `size`; without one, fractions of the width and height
    metres: Points
    size: tuple[Side, Side] | None = None

    def __post_init__(self) -> None:
        for name, points in (("picture", self.picture), ("metres", self.metres)):
            if len(points) != 4:
                raise ValueError(f"{name} needs 4 points, each [x, y], and has {len(points)}")
        check_inside(self.fractions, self.size)
        # A view of flat ground keeps the turn of every three points, or mirrors them all.
        if len(set(_turns("picture", self.fractions) * _turns("metres", np.array(self.metres)))) > 1:
            raise ValueError("the points are crossed: list them in the same order in picture and in metres")

    @property
    def fractions(self) -> Floats:
        return np.array(self.picture, np.float64) / (self.size or 1)

    def check_fits(self, source: Size) -> None:
        check_size("[ground]", self.size, source)


def check_inside(fractions: Floats, size: tuple[int, int] | None) -> None:
    for number, point in enumerate(fractions, 1):
        if not (0 <= point.min() <= point.max() <= 1):
            advice = "" if size else "; give fractions from 0 to 1, or add size = [width, height] for pixels"
            raise ValueError(f"picture point {number} lies outside the picture{advice}")


def check_size(table: str, size: tuple[int, int] | None, source: Size) -> None:
    if size and not same_aspect(Size(*size), source):
        raise InputError(
            f"{table} size: {size[0]}x{size[1]} has another aspect ratio than the "
            f"{source.width}x{source.height} picture; measure the points on this camera's picture"
        )


def _turns(name: str, points: Floats) -> Floats:
    turns = []
    for corners in combinations(range(4), 3):
        sides = points[list(corners)] - points[np.roll(corners, 1)]
        turn = np.linalg.det(sides[:2])
        if abs(turn) <= FLATTEST * (sides**2).sum(axis=1).max():
            first, second, third = (corner + 1 for corner in corners)
            raise ValueError(f"{name} points {first}, {second} and {third} lie on one line; spread the four out")
        turns.append(turn)
    return np.sign(turns)


class GroundPlane:
    def __init__(self, settings: GroundSettings, source: Size) -> None:
        settings.check_fits(source)
        self._origin = np.mean(settings.metres, axis=0)
        picture = settings.fractions * (PICTURE, PICTURE * source.height / source.width)
        self._matrix = _from_basis(settings.metres - self._origin) @ np.linalg.inv(_from_basis(picture))

    def under(self, sightings: Sightings) -> Floats:
        """Rows of x and y in metres, for the foot of each box below its centroid. NaN near or above the horizon."""
        x, y = sightings["x"], sightings["top"] + sightings["height"]
        *across, weight = (row[0] * x + row[1] * y + row[2] for row in self._matrix)
        seen = np.hypot(*across) < FARTHEST_M * weight
        return np.asarray(np.column_stack(across) / np.where(seen, weight, np.nan)[:, None] + self._origin)


def _from_basis(points: Floats) -> Floats:
    """The homography that takes the three axes and their sum to the four points."""
    columns = np.vstack([points.T, np.ones(4)])
    return np.asarray(columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3]))
