"""Frame in; tracks, scores and incidents out. No I/O, no clock, no threads."""

import math
from collections.abc import Callable
from typing import NamedTuple

from lotwatch_edge.alarms.incident import Incident
from lotwatch_edge.config import Config
from lotwatch_edge.detectors.joining import Joiner
from lotwatch_edge.detectors.judge import Judge
from lotwatch_edge.detectors.occam import Occam
from lotwatch_edge.metres import GroundPlane
from lotwatch_edge.model.file import Model
from lotwatch_edge.model.learned import Flow
from lotwatch_edge.sightings import Sightings
from lotwatch_edge.vision.vision import Vision
from lotwatch_hw.frames import Frame, Geometry, Image

_CLEAN_THE_LENS = "Something like a web is swaying in front of the camera: clean the lens."


class Result(NamedTuple):
    sightings: Sightings  # the caller's to keep
    scores: tuple[float, ...]  # the frame's highest, for each of Pipeline.detectors; 1 is the alarm threshold
    incidents: list[Incident]
    frame: Frame  # with the privacy masks applied: the only one that may be kept or shown


class Pipeline:
    def __init__(
        self,
        geometry: Geometry,
        config: Config,
        model: Model | None,
        flow: Flow | None = None,
        view: bytes | None = None,
    ) -> None:
        """`flow` is what was learned before, in place of the model's."""
        self._vision = Vision(geometry, config.vision, model.perspective if model else None)
        self._judge = Judge(geometry.source, config.alarms, model)
        self._occam = Occam(geometry, flow or (model.learned.flow if model else None))
        self._joiner = Joiner(self._judge, self._occam, geometry.source) if config.alarms.unusual_motion else None
        self.detectors = (*self._judge.detectors, "occam")
        ground = config.ground or (model.facts.ground if model else None)
        self.plane = GroundPlane(ground, geometry.source) if ground else None
        self.armed, self.shed_motion, self.learning, self._view = True, False, 0.0, view or b""
        self.tamper: list[str] = []

    def view(self) -> bytes:
        return self._view

    def accept_view(self) -> None:
        self._view = b""

    @property
    def mask(self) -> Image:
        """The last frame's cleaned foreground, 0 or 255, at analysis size."""
        return self._vision.mask()

    @property
    def background(self) -> Image:
        """The empty scene as learned so far: grey, at analysis size."""
        return self._vision.background()

    @property
    def flow(self) -> Flow:
        """The speeds and directions at each place, as learned so far."""
        return self._occam.map.flow

    def process(
        self, frame: Frame, lap: Callable[[str], None] = lambda stage: None, unix_time: float | None = None
    ) -> Result:
        """`lap` is called with each stage's name as it ends, for callers that keep time."""
        was_obstructed = self._vision.lens_obstructed
        self._vision.segment(frame)
        lap("segment")
        sightings = self._vision.track()
        lap("track")
        scores, incidents = self._judge.update(frame.number, frame.time, sightings)
        lap("detect")
        if self._joiner:
            incidents = self._joiner.join(incidents, frame, sightings, self._vision.foreground)
        incidents = [self._placed(incident, sightings) for incident in incidents]
        if self._vision.lens_obstructed and not was_obstructed:
            incidents.append(Incident(frame.number, frame.time, "obstructed_lens", _CLEAN_THE_LENS, 1.0, None, None))
        lap("occam")
        return Result(sightings, (*scores, self._occam.score), incidents, frame)

    def _placed(self, incident: Incident, sightings: Sightings) -> Incident:
        if self.plane is None or incident.track is None:
            return incident
        ((x, y),) = self.plane.under(sightings[sightings["track"] == incident.track]).round(2).tolist()
        return incident if math.isnan(x) else incident._replace(ground=(x, y))
