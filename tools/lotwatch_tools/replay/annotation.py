"""Frames with their boxes, ids, kinds, paths and alarms drawn on."""

from collections import deque
from dataclasses import dataclass, field

from lotwatch_edge.alarms import drawing
from lotwatch_edge.alarms.incident import Incident
from lotwatch_edge.pipeline import Result
from lotwatch_edge.sightings import Kind
from lotwatch_hw.frames import Image, Size

PATH_STEP_S = 0.2
PATH_POINTS = 100  # so that a path shows the last 20 s
CAPTION_S = 5.0
CAPTIONS = 3  # at once
# By track id, so that a swap of identities shows. None is near the red of an alarm.
COLOURS = (
    (90, 230, 90),
    (255, 190, 70),
    (60, 230, 240),
    (255, 160, 220),
    (230, 240, 90),
    (235, 235, 235),
    (120, 190, 255),
)


@dataclass
class Trail:
    track: int
    points: deque[tuple[int, int]] = field(default_factory=lambda: deque(maxlen=PATH_POINTS))
    next_point_s: float = 0.0
    alarm: str | None = None  # its kind


class Annotator:
    def __init__(self, source: Size) -> None:
        self.size = drawing.canvas_size(source)
        self._trails: dict[int, Trail] = {}  # by slot
        self._incidents: deque[Incident] = deque(maxlen=CAPTIONS)

    def draw(self, result: Result) -> Image:
        frame = result.frame
        picture = drawing.canvas(frame.yuv, self.size)
        alarms = {incident.track: incident.kind for incident in result.incidents}
        boxes = []
        for sighting in result.sightings:
            track, slot, x, y, kind = (int(sighting[name]) for name in ("track", "slot", "x", "y", "kind"))
            trail = self._trails.get(slot)
            if trail is None or trail.track != track:
                trail = self._trails[slot] = Trail(track)
            if frame.time >= trail.next_point_s:
                trail.points.append((x, y))
                trail.next_point_s = frame.time + 0.99 * PATH_STEP_S
            trail.alarm = alarms.get(track, trail.alarm)
            colour = drawing.ALARM if trail.alarm else COLOURS[track % len(COLOURS)]
            drawing.draw_path(picture, [*trail.points, (x, y)], colour)
            name = "" if kind == Kind.UNKNOWN else f" {Kind(kind).name.lower()}"
            boxes.append((sighting, colour, f"{track}{name}" + (f": {trail.alarm}" if trail.alarm else "")))
        for box in boxes:  # over every path
            drawing.draw_box(picture, *box)

        self._incidents.extend(result.incidents)
        reasons = [_caption(incident) for incident in self._incidents if frame.time - incident.time < CAPTION_S]
        drawing.draw_caption(picture, "\n".join(reasons), drawing.ALARM)
        drawing.draw_caption(picture, f"frame {frame.number}, {frame.time:.1f} s", edge="top")
        return picture


def _caption(incident: Incident) -> str:
    return incident.reason if incident.track is None else f"Track {incident.track}: {incident.reason}"
