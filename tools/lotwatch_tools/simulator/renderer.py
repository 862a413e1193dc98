"""Draws the car park at one instant."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from lotwatch_hw.frames import Image
from lotwatch_tools.simulator.camera import Floats
from lotwatch_tools.simulator.canvas import FIXTURE, GRASS, PARKED, PAVED, Canvas, brush
from lotwatch_tools.simulator.cars import HALF_WIDTH
from lotwatch_tools.simulator.raster import FIRST_MOVER, REFLECTION, SHADOW
from lotwatch_tools.simulator.scenery import Scenery
from lotwatch_tools.simulator.script import ParkedCar, Script
from lotwatch_tools.simulator.shapes import Shapes

LYING = 0.45  # how flat a round thing's shadow looks from the pole
LENS_BLUR = 0.5  # px
IN_THE_GROUND = np.diag([1.0, 1, -1, 1])
STRAIGHT_DOWN = np.diag([1.0, 1, 0, 1])
UNDER_CAR = brush(PAVED, SHADOW, GRASS, 0.6)
UNDER_FOOT = brush(PAVED, SHADOW, GRASS, 0.16, LYING)
CAST_SHADOW = brush(PAVED, SHADOW, GRASS, 0.48, LYING)
WET_GROUND = brush(PAVED, REFLECTION, PAVED, 0.35)


class Figure(NamedTuple):
    shapes: Shapes
    underside: Shapes | None  # a car's


class Renderer:
    def __init__(self, script: Script, conditions: Collection[str]) -> None:
        self._script, self._camera = script, script.layout.camera
        self._sunny, self._wet, self._windy = (name in conditions for name in ("sun", "wet", "wind"))
        self._scenery = scenery = Scenery(script.layout)
        self.sun = scenery.sun
        self._along_sunlight = STRAIGHT_DOWN.copy()
        self._along_sunlight[:2, 2] = -self.sun[:2] / self.sun[2]
        self._canvas = Canvas(self._camera)
        scenery.paint_ground(self._canvas, self._wet)
        for shapes in (*scenery.fixtures, scenery.foliage):
            self._cast_shadow(shapes)
            if not (self._windy and shapes is scenery.foliage):
                self._canvas.draw(shapes, brush(FIXTURE))
        self._empty = self._canvas.grid.view(np.uint8).copy()
        self._parked: list[ParkedCar] = []
        self._next_change = -math.inf

    def render(self, time: float, figures: Sequence[Figure]) -> tuple[Image, Image, list[float]]:
        """The BGR picture, its mask, and the share of each figure that nothing hides. Time may not go back."""
        if time >= self._next_change:
            self._repark(time)
        if self._windy:
            self._canvas.draw(self._swaying_foliage(time), brush(FIXTURE))
        covered = [self._draw(figure, FIRST_MOVER + index) for index, figure in enumerate(figures)]
        picture, mask, seen = self._canvas.develop(len(figures))
        shares = [count / max(whole, 1) for count, whole in zip(seen.tolist(), covered, strict=True)]
        return np.asarray(cv2.GaussianBlur(picture, (3, 3), LENS_BLUR)), mask, shares

    def _repark(self, time: float) -> None:
        everyone = self._script.parked
        self._parked = [parked for parked in everyone if parked.start <= time < parked.end]
        self._next_change = min((t for car in everyone for t in (car.start, car.end) if t > time), default=math.inf)
        np.copyto(self._canvas.grid.view(np.uint8), self._empty)
        for index, parked in enumerate(self._parked):
            shapes = parked.car.shapes(parked.pose).lit(self._camera, self.sun)
            self._draw(Figure(shapes.instant(0), parked.car.underside(parked.pose).instant(0)), PARKED + index)
        self._canvas.keep()

    def _draw(self, figure: Figure, label: int) -> int:
        if self._wet:
            self._canvas.draw(figure.shapes, WET_GROUND, IN_THE_GROUND)
        if figure.underside:
            self._canvas.draw(figure.underside, UNDER_CAR)
        self._cast_shadow(figure.shapes)
        if not figure.underside:
            self._canvas.draw(figure.shapes, UNDER_FOOT, STRAIGHT_DOWN)
            if self._wet:
                self._reflect_in_cars(figure.shapes)
        return self._canvas.draw(figure.shapes, brush(label))

    def _cast_shadow(self, shapes: Shapes) -> None:
        if self._sunny:
            self._canvas.draw(shapes, CAST_SHADOW, self._along_sunlight)

    def _reflect_in_cars(self, person: Shapes) -> None:
        """Mirror someone in the flank or end of each nearby car, if it faces both them and the camera."""
        x, y = person.points[0, 0, :2].tolist()
        for index, parked in enumerate(self._parked):
            if abs(x - parked.bay.x) > 4 or abs(y - parked.bay.y) > 6:
                continue
            sides = ((x, parked.pose.x[0], HALF_WIDTH), (y, parked.pose.y[0], parked.car.body.length / 2))
            for axis, (position, middle, half) in enumerate(sides):
                face = middle - math.copysign(half, middle)
                if (face - position) * middle > 0:
                    mirror = np.eye(4)
                    mirror[axis, [axis, 3]] = -1, 2 * face
                    self._canvas.draw(person, brush(PARKED + index, REFLECTION, PARKED + index, 0.35), mirror)

    def _swaying_foliage(self, time: float) -> Shapes:
        foliage = self._scenery.foliage
        points: Floats = foliage.points.copy()
        x, z = points[..., 0], points[..., 2]
        gust = 0.65 + 0.35 * math.sin(0.37 * time)
        flutter = np.sin(7 * time + 40 * z + 23 * x)
        x += gust * (0.07 * (z - 1.5) * np.sin(1.9 * time + 0.3 * x) + 0.07 * flutter)
        z += gust * 0.05 * flutter
        return foliage._replace(points=points)
