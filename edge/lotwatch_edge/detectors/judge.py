"""A frame's sightings in; scores out, and one alarm for each incident."""

import numpy as np

from lotwatch_edge.alarms.incident import Incident
from lotwatch_edge.detectors.motion import Motion
from lotwatch_edge.detectors.panel import make_detectors, scores_of
from lotwatch_edge.detectors.settings import AlarmSettings
from lotwatch_edge.detectors.watchlist import Watchlist
from lotwatch_edge.model.file import Model
from lotwatch_edge.model.learned import DETECTORS
from lotwatch_edge.sightings import Sightings, source_box
from lotwatch_hw.frames import Size

_QUIET = (0.0,) * len(DETECTORS)


class Judge:
    def __init__(self, source: Size, settings: AlarmSettings, model: Model | None) -> None:
        self.detectors = DETECTORS
        self._source = source
        self._panel = make_detectors(model.learned) if model else []
        if model:
            self._motion = Motion(model.facts.scale)
            self._evidence = np.zeros((len(DETECTORS), len(self._motion.steps)), np.int32)
            self._updates = [(detector.update, row) for detector, row in zip(self._panel, self._evidence, strict=True)]
            self._watchlist = Watchlist(source, settings, model.thresholds)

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
        due = self._watchlist.update(time_ms, sightings, steps, self._evidence)
        incidents = [self._incident(frame_number, time_s, sighting) for sighting in due]
        return scores_of(self._watchlist.highest.tolist()), incidents

    def _incident(self, frame_number: int, time_s: float, sighting: np.void) -> Incident:
        slot = int(sighting["slot"])
        shares = self._watchlist.shares(slot)
        kind, reason = self._panel[shares.argmax()].explain(slot)
        score, box = max(scores_of(shares.tolist())), source_box(sighting, self._source)
        return Incident(frame_number, time_s, kind, reason, score, box, int(sighting["track"]))
