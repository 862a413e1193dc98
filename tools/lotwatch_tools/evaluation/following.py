"""Whom each track was following, by the ground truth, and so whom an alarm was about and why it was false."""

from collections import Counter
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from lotwatch_edge.alarms.ring import EARLIER_S, RECENT_S
from lotwatch_tools.evaluation.boxes import Boxes, heights_apart
from lotwatch_tools.evaluation.tracks import FOLLOW_S, MATCH_HEIGHTS

LATELY_S = 5.0  # an alarm is about whoever its track followed most in this time
LEAST_FOLLOWED = 0.2  # of the track's boxes in that time; with less, the alarm is on nobody
FAITHFUL = 0.8  # of a track's boxes on its walk, and of the walk's boxes on the track
CLOSE_HEIGHTS = 1.0
CLOSE_S = 2.0  # of the last RECENT_S, spent that close to another, is an interaction
_NOBODY = np.iinfo(int).min

Cause = Literal["tracking_failure", "low_representation", "interaction"]


class Following:
    def __init__(self, truth: Boxes, tracked: Boxes, fps: float) -> None:
        self.truth, self.fps = truth[np.argsort(truth["frame"], kind="stable")], fps
        self._tracked = tracked[np.lexsort((tracked["frame"], tracked["id"]))]
        self._tracks = np.ascontiguousarray(self._tracked["id"])
        self._followed = self._nearest()

    def arrival(self, track: int, frame: int) -> int:
        """The track's first frame among those that the camera still holds for a clip."""
        return int(self._tracked["frame"][self._lately(track, frame, RECENT_S + EARLIER_S)].min(initial=frame))

    def subject(self, track: int, frame: int) -> int | None:
        """The true id that an alarm on this track, in this frame, is about."""
        followed = self._followed[self._lately(track, frame, LATELY_S)]
        for subject, frames in Counter(followed[followed != _NOBODY].tolist()).most_common(1):
            if frames >= LEAST_FOLLOWED * len(followed):
                return int(subject)
        return None

    def cause(self, track: int, frame: int, person: int, true_path_alarms: bool) -> Cause:
        """Of a false alarm on a person."""
        if not (true_path_alarms or self._faithful(track, frame, person)):
            return "tracking_failure"
        return "interaction" if self._in_company(person, frame) else "low_representation"

    def _faithful(self, track: int, frame: int, person: int) -> bool:
        """Whether the track has neither strayed from the walk, nor mixed it with another, nor missed much of it."""
        seconds = RECENT_S + EARLIER_S
        rows = self._lately(track, frame, seconds)
        followed, own = self._followed[rows], self._followed[rows] == person
        others = Counter(followed[~own & (followed != _NOBODY)].tolist())
        walk = self._walk(person, frame, seconds)
        in_sight = walk["frame"][walk["scored"]]
        covered = np.isin(in_sight, self._tracked["frame"][rows][own]).sum()
        mixed = max(others.values(), default=0) >= FOLLOW_S * self.fps
        return bool(not mixed and own.mean() >= FAITHFUL and covered >= FAITHFUL * len(in_sight))

    def _in_company(self, person: int, frame: int) -> bool:
        walk = self._walk(person, frame, RECENT_S)
        rows, true = self._pairs(walk)
        own, others = walk[rows], self.truth[true]
        for axis, side in (("x", "width"), ("y", "height")):  # the other's nearest point, since a car is large
            others[axis] = own[axis].clip(others[axis] - others[side] / 2, others[axis] + others[side] / 2)
        close = (others["id"] != person) & (heights_apart(own, others) <= CLOSE_HEIGHTS)
        return len(np.unique(rows[close])) >= CLOSE_S * self.fps

    def _walk(self, person: int, frame: int, seconds: float) -> Boxes:
        recent = self.truth[self._within(self.truth["frame"], frame, seconds)]
        return recent.compress(recent["id"] == person)

    def _lately(self, track: int, frame: int, seconds: float) -> slice:
        start, end = np.searchsorted(self._tracks, (track, track + 1))
        rows = self._within(self._tracked["frame"][start:end], frame, seconds)
        return slice(start + rows.start, start + rows.stop)

    def _within(self, frames: NDArray[np.int64], frame: int, seconds: float) -> slice:
        return slice(*np.searchsorted(frames, (frame - round(seconds * self.fps), frame + 1)))

    def _pairs(self, boxes: Boxes) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows of each box and of each true box in its frame."""
        starts, ends = np.searchsorted(self.truth["frame"], (boxes["frame"], boxes["frame"] + 1))
        counts = ends - starts
        rows = np.repeat(np.arange(len(boxes)), counts)
        return rows, np.arange(len(rows)) + (ends - counts.cumsum())[rows]

    def _nearest(self) -> NDArray[np.int64]:
        """The true id that each tracked box matches. People come first: a car's box takes in whoever is by it."""
        rows, true = self._pairs(self._tracked)
        distances = heights_apart(self.truth[true], self._tracked[rows])
        order = np.lexsort((distances, self.truth["vehicle"][true]))
        order = order[distances[order] <= MATCH_HEIGHTS]
        matched, firsts = np.unique(rows[order], return_index=True)
        followed = np.full(len(self._tracked), _NOBODY)
        followed[matched] = self.truth["id"][true[order[firsts]]]
        return followed
