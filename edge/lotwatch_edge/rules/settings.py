"""The `[[zones]]`, `[[privacy]]` and `[schedule]` tables of the configuration."""

from itertools import combinations
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from lotwatch_edge.metres import Points, Side, check_inside
from lotwatch_edge.rules.week import minutes_of

MOST_AREAS = 32  # of each table
MOST_CORNERS = 64
FINE = 1 << 16  # parts of the picture's width, and of its height, that corners are rounded to
Name = Annotated[str, Meta(min_length=1, max_length=64)]


class Area(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    picture: Points  # pixels of a picture of `size`; without one, fractions of the width and height
    size: tuple[Side, Side] | None = None

    def __post_init__(self) -> None:
        if not 3 <= len(self.picture) <= MOST_CORNERS:
            raise ValueError(f"picture needs 3 to {MOST_CORNERS} points, each [x, y], and has {len(self.picture)}")
        check_inside(self._fractions, self.size)
        corners = [complex(*corner) for corner in self.corners.tolist()]
        sides = list(zip(corners, corners[1:] + corners[:1], strict=True))
        for (first, one), (second, other) in combinations(enumerate(sides, 1), 2):
            if _straddles(one, other) and _straddles(other, one):
                raise ValueError(f"the sides from points {first} and {second} cross: list the points in order")
        if not sum(_turn(0, *side) for side in sides):
            raise ValueError("the points enclose nothing: spread them out")

    @property
    def _fractions(self) -> NDArray[np.float64]:
        return np.array(self.picture, np.float64) / (self.size or 1)

    @property
    def corners(self) -> NDArray[np.int64]:
        """Rows of x and y, from 0 to FINE."""
        return np.rint(self._fractions * FINE).astype(np.int64)


class PrivacySettings(Area, frozen=True, kw_only=True):
    name: Name | None = None  # for whoever reads the file


class ZoneSettings(Area, frozen=True, kw_only=True):
    name: Name
    rule: Literal["ignore", "forbidden", "loitering"]
    seconds: Annotated[float, Meta(ge=1, le=1500)] | None = None  # the tracker lets go of a stander at 30 minutes
    armed: tuple[str, ...] | None = None  # in place of the camera's schedule

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.name.isprintable():
            raise ValueError("the name must be one line of printable text")
        if self.rule == "loitering" and self.seconds is None:
            raise ValueError("a loitering zone needs seconds, the longest that someone may stay")
        if self.rule != "loitering" and self.seconds is not None:
            raise ValueError(f'seconds is only for rule = "loitering", not "{self.rule}"')
        minutes_of(self.armed or ())


class ScheduleSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    armed: tuple[str, ...] | None = None  # None is always
    timezone: str | None = None  # None is the system's

    def __post_init__(self) -> None:
        minutes_of(self.armed or ())
        try:
            _ = self.zone
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f'no time zone is called {self.timezone!r}: give one like "Europe/London"') from None

    @property
    def zone(self) -> ZoneInfo | None:
        return None if self.timezone is None else ZoneInfo(self.timezone)


def _turn(start: complex, end: complex, point: complex) -> float:
    """Its sign tells which side of the line the point is on. Exact, since corners are small whole numbers."""
    return ((end - start).conjugate() * (point - start)).imag


def _straddles(side: tuple[complex, complex], line: tuple[complex, complex]) -> bool:
    return _turn(*line, side[0]) * _turn(*line, side[1]) < 0
