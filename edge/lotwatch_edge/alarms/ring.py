"""The recent past, as raw frames: nothing is encoded until there is an alarm."""

import math
from collections import deque
from typing import NamedTuple

from lotwatch_edge.sightings import Sightings
from lotwatch_hw.frames import Frame

MAX_BYTES = 36_000_000
RECENT_S, RECENT_FPS = 10.0, 10.0
EARLIER_S, EARLIER_FPS = 50.0, 2.0  # before the recent seconds


class Moment(NamedTuple):
    frame: Frame
    sightings: Sightings


class Sampler:
    """Thins a stream to a rate, and lets through all of one that only jitters about that rate."""

    def __init__(self, fps: float) -> None:
        self._period = 1 / fps
        self._due = -math.inf

    def takes(self, time_s: float) -> bool:
        if time_s < self._due:
            return False
        self._due = max(self._due, time_s - 0.9 * self._period) + self._period  # a late frame costs no later one
        return True


class Ring:
    """Holds the frames themselves, which their source never writes again, so clips share them and nothing is copied."""

    def __init__(self) -> None:
        self._recent: deque[Moment] = deque()
        self._earlier: deque[Moment] = deque()
        self._recent_sampler = Sampler(RECENT_FPS)
        self._earlier_sampler = Sampler(EARLIER_FPS)

    def add(self, moment: Moment) -> bool:
        """Whether the moment was kept."""
        now = moment.frame.time
        if not self._recent_sampler.takes(now):
            return False
        recent, earlier = self._recent, self._earlier
        recent.append(moment)
        while recent[0].frame.time < now - RECENT_S:
            old = recent.popleft()
            if self._earlier_sampler.takes(old.frame.time):
                earlier.append(old)
        room = MAX_BYTES // moment.frame.yuv.nbytes - len(recent)
        while earlier and (len(earlier) > room or earlier[0].frame.time < now - RECENT_S - EARLIER_S):
            earlier.popleft()
        return True

    def moments(self) -> list[Moment]:
        """Oldest first."""
        return [*self._earlier, *self._recent]
