"""Footage of a script, frame by frame, with its ground truth."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from lotwatch_hw.errors import InputError
from lotwatch_hw.frames import Frame, Geometry, Image, Size
from lotwatch_tools.simulator.camera import Floats
from lotwatch_tools.simulator.cars import Car
from lotwatch_tools.simulator.conditions import Conditions, Spell
from lotwatch_tools.simulator.layout import Layout
from lotwatch_tools.simulator.planes import shifted, to_bgr, to_yuv
from lotwatch_tools.simulator.renderer import Figure, Renderer
from lotwatch_tools.simulator.schedule import WALKS_PER_MINUTE, populate
from lotwatch_tools.simulator.script import Actor, Script

DEFAULT_SIZE = Size(320, 240)
BATCH = 100  # frames posed at once
SENSOR_NOISE = 2.0  # grey levels
MOSTLY = 0.5


class Truth(NamedTuple):
    """Where one actor is in one frame. The box is in source pixels: hidden parts included, cut to the picture."""

    actor: Actor
    left: float
    top: float
    width: float
    height: float
    ground: tuple[float, float]  # m
    inside: float  # the share of the whole box that is in the picture
    visible: float  # the share of the actor that is in the picture and not hidden; `inside` if nothing is rendered

    @property
    def centre(self) -> tuple[float, float]:
        return self.left + self.width / 2, self.top + self.height / 2

    @property
    def scored(self) -> bool:
        return self.visible >= MOSTLY


class Shot(NamedTuple):
    frame: Frame  # at analysis size
    truths: list[Truth]
    mask: Image  # at source size: 255 moving, 50 shadow or reflection
    yuv: Image  # I420 at source size

    @property
    def picture(self) -> Image:
        """BGR, at source size."""
        return to_bgr(self.yuv)


class _Stage(NamedTuple):
    truths: list[Truth]
    figures: list[Figure]
    offset: Floats  # px by which the picture is shaken


class Simulation:
    """A source of frames, like a recording. It starts as an empty car park: `populate` it or write its `script`."""

    def __init__(
        self,
        seconds: float,
        *,
        seed: int = 1,
        layout: int = 0,
        size: Size = DEFAULT_SIZE,
        fps: float = 10,
        conditions: Sequence[str] = (),
    ) -> None:
        width, height = size
        if width % 2 or height % 2 or not 96 <= height <= 1080 or not 1.2 <= width / height <= 2:
            raise InputError(f"size {width}x{height}: needs even sides, 96 to 1080 rows and a shape from 6:5 to 2:1")
        _check_range("seconds", seconds, 1, 86_400)
        _check_range("fps", fps, 1, 60)
        self.geometry = Geometry.of(Size(width, height))
        self.fps = fps
        self.frame_count = max(1, round(seconds * fps))
        self.layout = Layout(layout, self.geometry.source)
        self.script = Script(self.layout, seed)
        self._seed, self._spells = seed, [Spell.parse(text) for text in conditions]

    def populate(
        self, walks_per_minute: float = WALKS_PER_MINUTE, unusual: int = 0, behaviours: Sequence[str] = ()
    ) -> "Simulation":
        """Add parked cars, ordinary life and unusual walks, which keep clear of what is scripted already."""
        seconds = self.frame_count / self.fps
        _check_range("walks per minute", walks_per_minute, 0, 60)
        _check_range(f"unusual walks in {seconds:g} s", unusual, 0, max(6, seconds // 10))
        populate(self.script, seconds, walks_per_minute, unusual, behaviours)
        return self

    def __iter__(self) -> Iterator[Frame]:
        return (shot.frame for shot in self.shots())

    def shots(self) -> Iterator[Shot]:
        """Every frame with its truth; the same each time."""
        cv2.setNumThreads(1)  # its pool spins between jobs this small
        renderer = Renderer(self.script, [spell.name for spell in self._spells])
        conditions = self._conditions()
        for index, (truths, figures, offset) in enumerate(self._staged(conditions, renderer.sun)):
            time = index / self.fps
            picture, mask, shares = renderer.render(time, figures)
            yuv = to_yuv(picture)
            conditions.apply(yuv, time)
            if offset.any():
                mask = shifted(mask, offset[0], offset[1], cv2.INTER_NEAREST)
            seen = [
                truth._replace(visible=truth.inside * share)
                for truth, share in zip(truths, shares, strict=True)
                if truth.inside
            ]
            yield Shot(Frame(index + 1, time, _shrunk(yuv, self.geometry.analysis)), seen, mask, yuv)

    def truths(self) -> Iterator[list[Truth]]:
        """Every frame's truth, without rendering."""
        return ([truth for truth in stage.truths if truth.inside] for stage in self._staged(self._conditions(), None))

    def _conditions(self) -> Conditions:
        return Conditions(self._spells, self.geometry.source, self._seed, SENSOR_NOISE)

    def _staged(self, conditions: Conditions, sun: Floats | None) -> Iterator[_Stage]:
        """For each frame, everyone who is about, in view or not; with a sun to light them by, their figures too."""
        actors, camera = self.script.actors, self.layout.camera
        starts, ends = np.array([(actor.motion.start, actor.motion.end) for actor in actors]).reshape(-1, 2).T
        for first in range(0, self.frame_count, BATCH):
            times = np.arange(first, min(first + BATCH, self.frame_count)) / self.fps
            offsets = conditions.offsets(times)
            stages = [_Stage([], [], offset) for offset in offsets]
            for number in np.flatnonzero((starts <= times[-1]) & (ends > times[0])):
                actor = actors[number]
                begin, end = np.searchsorted(times, (starts[number], ends[number]))
                motion = actor.motion.at(times[begin:end])
                shapes = actor.look.shapes(motion)
                boxes = _cut_to_picture(shapes.boxes(camera) + np.tile(offsets[begin:end], 2), camera.size)
                rows = zip(stages[begin:end], boxes.tolist(), motion.x.tolist(), motion.y.tolist(), strict=True)
                for stage, (left, top, width, height, inside), x, y in rows:
                    stage.truths.append(Truth(actor, left, top, width, height, (x, y), inside, inside))
                if sun is not None:
                    shapes = shapes.lit(camera, sun)
                    underside = actor.look.underside(motion) if isinstance(actor.look, Car) else None
                    for instant, stage in enumerate(stages[begin:end]):
                        stage.figures.append(Figure(shapes.instant(instant), underside and underside.instant(instant)))
            yield from stages


def _check_range(name: str, value: float, lowest: float, highest: float) -> None:
    if not lowest <= value <= highest:
        raise InputError(f"{name} must be from {lowest:g} to {highest:g}, not {value:g}")


def _cut_to_picture(boxes: Floats, size: Size) -> Floats:
    """Rows of left, top, width, height, and the share of the box that was kept."""
    cut = np.clip(boxes, 0, (*size, *size))
    sides = cut[:, 2:] - cut[:, :2]
    kept = sides.prod(axis=1) / (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    return np.column_stack([cut[:, :2], sides, kept * (sides.min(axis=1) >= 1)])


def _shrunk(yuv: Image, size: Size) -> Image:
    if yuv.shape == (size.height * 3 // 2, size.width):
        return yuv
    return to_yuv(np.asarray(cv2.resize(to_bgr(yuv), size, interpolation=cv2.INTER_AREA)))
