"""How much footage the alarms' clips give an operator to watch."""

from typing import NamedTuple

import msgspec

from lotwatch_edge.alarms.clip import AFTER_S, LAPSE_SPEED
from lotwatch_edge.alarms.ring import RECENT_S


class Clip(NamedTuple):
    """In seconds of the footage."""

    start: float
    lapse_end: float
    end: float

    @classmethod
    def of(cls, arrival_s: float, alarm_s: float, footage_s: float) -> "Clip":
        lapse_end = max(0.0, alarm_s - RECENT_S)
        return cls(min(arrival_s, lapse_end), lapse_end, min(alarm_s + AFTER_S, footage_s))


class Watching(msgspec.Struct, frozen=True):
    covered_s: float  # of footage in at least one clip
    playing_s: float  # to play every clip
    covered_share: float
    playing_share: float


def watching(scenes: list[list[Clip]], footage_s: float) -> Watching:
    """`footage_s` is that of all the scenes together."""
    covered = playing = 0.0
    for clips in scenes:
        reached = 0.0
        for start, lapse_end, end in sorted(clips):
            covered += max(0.0, end - max(start, reached))
            playing += (lapse_end - start) / LAPSE_SPEED + end - lapse_end
            reached = max(reached, end)
    return Watching(covered, playing, covered / footage_s, playing / footage_s)
