"""A frame's sightings in; scores out, and one alarm for each incident."""

import numpy as np
from numba import int32, int64
from numpy.typing import NDArray

from lotwatch_edge.alarms.incident import Incident
from lotwatch_edge.detectors.detector import Evidence
from lotwatch_edge.detectors.fixed import ONE, length
from lotwatch_edge.detectors.motion import STEP, Motion
from lotwatch_edge.detectors.panel import make_detectors, scores_of
from lotwatch_edge.detectors.settings import AlarmSettings
from lotwatch_edge.kernels import Record, Records, kernel, record, step
from lotwatch_edge.model.file import Model
from lotwatch_edge.model.learned import DETECTORS
from lotwatch_edge.sightings import MAX_TRACKS, SIGHTING, Kind, Sightings, source_box
from lotwatch_hw.frames import Size

SAME_PLACE_HEIGHTS = 2

_QUIET = (0.0,) * len(DETECTORS)
_WATCHED = np.dtype(
    [(name, np.int64) for name in ("track", "reported", "due", "seen_ms", "x", "y", "height")]
    + [("shares", np.int64, len(DETECTORS))]
)


class Judge:
    def __init__(self, source: Size, settings: AlarmSettings, model: Model | None) -> None:
        self.detectors = DETECTORS
        self._source = source
        self._rejoin_ms = round(settings.same_person_seconds * 1000)
        self._panel = make_detectors(model.learned) if model else []
        if model:
            self._motion = Motion(model.facts.scale)
            self._thresholds = model.thresholds
            self._evidence = np.zeros((len(DETECTORS), len(self._motion.steps)), np.int32)
            self._updates = [(detector.update, row) for detector, row in zip(self._panel, self._evidence, strict=True)]
            # A slot each, then as many again for reported tracks whose slots have been taken.
            self._watched = np.zeros(2 * MAX_TRACKS, _WATCHED)
            self._highest = np.zeros(len(DETECTORS), np.int64)

    def update(
        self, frame_number: int, time_s: float, sightings: Sightings
    ) -> tuple[tuple[float, ...], list[Incident]]:
        """The frame's highest score for each detector, where 1 is the alarm threshold, and any new incidents."""
        if not self._panel or not len(sightings):
            return _QUIET, []
        time_ms = round(time_s * 1000)
        steps = self._motion.steps[: self._motion.advance(time_ms, sightings)]
        if len(steps):
            for update, evidence in self._updates:
                update(steps, evidence)
        due = _watch(
            self._watched, sightings, time_ms, self._rejoin_ms, steps, self._evidence, self._thresholds, self._highest
        )
        scores = scores_of(self._highest.tolist())
        if not due:
            return scores, []
        reported = sightings[self._watched["due"][sightings["slot"]] > 0]
        return scores, [self._incident(frame_number, time_s, sighting) for sighting in reported]

    def _incident(self, frame_number: int, time_s: float, sighting: np.void) -> Incident:
        slot = int(sighting["slot"])
        shares = self._watched["shares"][slot]
        kind, reason = self._panel[shares.argmax()].explain(slot)
        box = source_box(sighting, self._source)
        return Incident(frame_number, time_s, kind, reason, int(shares.max()) / ONE, box, int(sighting["track"]))


@step
def _begin(watched: Records, sighting: Record, time_ms: int, rejoin_ms: int) -> None:
    """A track that begins where a reported one was just lost is the same person."""
    own = watched[sighting.slot]
    if own.reported:
        oldest = MAX_TRACKS
        for index in range(MAX_TRACKS, len(watched)):
            if watched[index].seen_ms < watched[oldest].seen_ms:
                oldest = index
        watched[oldest] = own
    own.track, own.reported = sighting.track, 0
    own.shares[:] = 0
    for lost in watched:
        recent = lost.reported and 0 < time_ms - lost.seen_ms <= rejoin_ms
        if recent and length(sighting.x - lost.x, sighting.y - lost.y) <= SAME_PLACE_HEIGHTS * lost.height:
            own.reported = 1


@kernel(
    *(record(_WATCHED)[::1], record(SIGHTING)[::1], int64, int64),
    *(record(STEP)[::1], int32[:, ::1], int64[::1], int64[::1]),
)
def _watch(
    watched: Records,
    sightings: Records,
    time_ms: int,
    rejoin_ms: int,
    steps: Records,
    evidence: Evidence,
    thresholds: NDArray[np.int64],
    highest: NDArray[np.int64],
) -> int:
    """Fills `highest`, marks the tracks that are due an alarm in this frame, and counts them."""
    for sighting in sightings:
        if watched[sighting.slot].track == sighting.track:
            watched[sighting.slot].seen_ms = time_ms
    for sighting in sightings:
        if watched[sighting.slot].track != sighting.track:
            _begin(watched, sighting, time_ms, rejoin_ms)
            watched[sighting.slot].seen_ms = time_ms
    for index, motion in enumerate(steps):
        own = watched[motion.slot]
        own.height = motion.height
        first = index == 0 or steps[index - 1].slot != motion.slot
        for detector in range(len(highest)):
            share = evidence[detector, index] * ONE // thresholds[detector]
            own.shares[detector] = share if first else max(share, own.shares[detector])
    highest[:] = 0
    count = 0
    for sighting in sightings:
        own = watched[sighting.slot]
        own.x, own.y, own.due = sighting.x, sighting.y, 0
        if sighting.kind != Kind.VEHICLE:
            for detector in range(len(highest)):
                highest[detector] = max(highest[detector], own.shares[detector])
                if own.shares[detector] >= ONE and not own.reported:
                    own.reported = own.due = 1
                    count += 1
    return count
