"""Who is who across broken tracks, so that a zone's timer and its one alarm belong to a person.

The detectors' watchlist links only tracks that were reported, and needs a model's scale.
"""

from dataclasses import dataclass, field
from math import isqrt

from lotwatch_edge.detectors.watchlist import LONGEST_COAST_MS, LONGEST_OVERLAP_MS, NEAR_HEIGHTS
from lotwatch_edge.sightings import PICTURE, Kind, Sightings
from lotwatch_hw.frames import Size

_EDGE = PICTURE // 64
_SOLID_MS = 1500
_RESTING_MS = 1500  # within half a height of one place
_REMEMBERED_MS = 20_000  # at least: the tracker may bring a hidden track back after 16 s


@dataclass(slots=True)
class Stay:
    first_track: int
    last_track: int
    last_ms: int  # when they were last seen in the zone
    lasted_ms: int = 0


@dataclass(slots=True)
class Visitor:
    stays: dict[str, Stay] = field(default_factory=dict)  # by the zone's name
    is_person: bool = False
    reported: int = 0  # the track on which any zone or detector reported them
    intruded: int = 0  # and a forbidden zone

    def part_with(self, track: int) -> "Visitor":
        """That track was someone else, who takes their own stays and alarms with them."""
        other = Visitor({zone: stay for zone, stay in self.stays.items() if stay.first_track == track})
        self.stays = {zone: stay for zone, stay in self.stays.items() if zone not in other.stays}
        if self.reported == track:
            other.reported, self.reported = track, 0
        if self.intruded == track:
            other.reported, other.intruded, self.intruded = track, track, 0
        return other


@dataclass(slots=True)
class Trace:
    """One track. `x` and `y` are its feet, in picture units."""

    track: int
    visitor: Visitor
    born_ms: int
    seen_ms: int
    rest: tuple[int, int, int]  # x, y and time of its last stride
    before_ms: int = 0  # the sighting before the last
    x: int = 0
    y: int = 0
    height: int = 0
    kind: int = Kind.UNKNOWN
    at_edge: bool = False
    unclear_ms: int = 0  # when it was last merged or hidden
    is_solid: bool = False  # seen alone and whole for a while now, which false motion is not
    heir_of: int = 0  # the track whose visitor it shares

    @property
    def is_walking(self) -> bool:
        return self.seen_ms - self.rest[2] < _RESTING_MS


class Visitors:
    def __init__(self, source: Size) -> None:
        self.traces: dict[int, Trace] = {}  # by track
        self._bottom = PICTURE * source.height // source.width

    def update(self, time_ms: int, sightings: Sightings, same_person_ms: int) -> list[Trace]:
        """A trace for each sighting."""
        since_ms = time_ms - max(same_person_ms, _REMEMBERED_MS)
        self.traces = {track: trace for track, trace in self.traces.items() if trace.seen_ms >= since_ms}
        seen = []
        for track, _, x, _, left, top, width, height, kind, clear in sightings.tolist():
            y = top + height
            trace = self.traces.get(track) or self._begin(track, x, y, time_ms, same_person_ms)
            trace.before_ms, trace.seen_ms = trace.seen_ms, time_ms
            trace.x, trace.y, trace.height, trace.kind = x, y, height, kind
            trace.at_edge = min(left, top, PICTURE - left - width, self._bottom - y) < _EDGE
            steady = clear and time_ms - trace.before_ms < _SOLID_MS // 3
            trace.unclear_ms = max(trace.unclear_ms, trace.born_ms) if steady else time_ms
            trace.is_solid = time_ms - trace.unclear_ms >= _SOLID_MS
            if 2 * _distance(x - trace.rest[0], y - trace.rest[1]) > height:
                trace.rest = x, y, time_ms
            if trace.heir_of and self._is_someone_else(trace):
                trace.visitor, trace.heir_of = trace.visitor.part_with(track), 0
            trace.visitor.is_person |= kind == Kind.PERSON
            seen.append(trace)
        return seen

    def _is_someone_else(self, heir: Trace) -> bool:
        former = self.traces.get(heir.heir_of)
        return heir.kind == Kind.VEHICLE or bool(former and former.seen_ms > heir.born_ms + LONGEST_OVERLAP_MS)

    def _begin(self, track: int, x: int, y: int, time_ms: int, same_person_ms: int) -> Trace:
        """A track that begins where another was just lost is taken for the same person."""
        trace = Trace(track, Visitor(), time_ms, time_ms, (x, y, time_ms))
        nearest = (True, PICTURE)
        for other in self.traces.values():
            gap_ms, distance = time_ms - other.seen_ms, _distance(x - other.x, y - other.y)
            walked_out = other.is_walking and other.at_edge
            if walked_out or other.kind == Kind.VEHICLE or other.born_ms == time_ms or gap_ms >= same_person_ms:
                continue
            coasted_ms = min(gap_ms, LONGEST_COAST_MS) * other.is_walking  # at a height a second
            rank = (gap_ms < _RESTING_MS, distance)  # whoever is missing is likelier than whoever is still in view
            if 1000 * distance <= other.height * (1000 * NEAR_HEIGHTS + coasted_ms) and rank < nearest:
                nearest, trace.visitor, trace.heir_of, trace.seen_ms = rank, other.visitor, other.track, other.seen_ms
        self.traces[track] = trace
        return trace


def _distance(across: int, down: int) -> int:
    return isqrt(across * across + down * down)
