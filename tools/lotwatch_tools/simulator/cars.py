"""What a car looks like."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lotwatch_tools.simulator.camera import Floats
from lotwatch_tools.simulator.motion import Motion
from lotwatch_tools.simulator.shapes import Colour, Quad, Shapes, level, patch, walls

PAINTS = (
    *((236, 236, 234), (228, 230, 232), (178, 182, 188), (160, 164, 170), (108, 112, 118), (36, 38, 44), (46, 48, 52)),
    *((176, 36, 38), (116, 30, 40), (38, 72, 148), (36, 50, 88), (110, 150, 186), (48, 88, 68), (198, 182, 150)),
)
GLASS = (44, 56, 68)
SKY_IN_GLASS = (84, 104, 122)
RUBBER = (26, 26, 28)
HALF_WIDTH = 0.88  # m


class Body(NamedTuple):
    length: float  # m
    waist: float  # m up to the windows
    height: float
    cabin: tuple[float, float, float, float]  # from the tail, in lengths: rear window, roof, roof's end, bonnet


BODIES = (
    Body(3.95, 0.92, 1.46, (0.03, 0.14, 0.56, 0.75)),  # hatchback
    Body(4.45, 0.9, 1.42, (0.14, 0.29, 0.57, 0.73)),  # saloon
    Body(4.45, 0.92, 1.48, (0.02, 0.1, 0.58, 0.73)),  # estate
    Body(4.35, 1.06, 1.68, (0.02, 0.09, 0.59, 0.73)),  # off-roader
)


class Car(NamedTuple):
    body: Body
    paint: Colour

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Car":
        return cls(BODIES[rng.integers(len(BODIES))], PAINTS[rng.integers(len(PAINTS))])

    def shapes(self, motion: Motion) -> Shapes:
        return _model(self).placed(motion)

    def underside(self, motion: Motion) -> Shapes:
        """The ground that it keeps dark in any weather."""
        half = self.body.length / 2
        return Shapes.of_quads([(level(-half, -HALF_WIDTH - 0.08, half, HALF_WIDTH + 0.08), (0, 0, 0))]).placed(motion)


@lru_cache(maxsize=len(BODIES) * len(PAINTS))
def _model(car: Car) -> Shapes:
    return Shapes.of_quads([*_hull(car), *_cabin(car), *_wheels(car.body)])


def _hull(car: Car) -> list[Quad]:
    half, waist = car.body.length / 2, car.body.waist
    sill, bumper, shoulder = (_outline(half, HALF_WIDTH, z) for z in (0.2, 0.34, waist - 0.16))
    deck = _outline(half - 0.1, HALF_WIDTH - 0.07, waist)
    sides = walls(bumper, shoulder)
    quads: list[Quad] = [(face, np.multiply(car.paint, 0.5)) for face in walls(sill, bumper)]
    quads += [(face, car.paint) for face in (*sides, *walls(shoulder, deck))]
    quads += [(deck[corners], car.paint) for corners in ([0, 1, 2, 3], [0, 3, 4, 7], [4, 5, 6, 7])]
    for end, lamp, plate in ((2, (250, 250, 240), (240, 240, 240)), (6, (200, 24, 24), (240, 208, 70))):
        quads += [(patch(sides[corner], 0, 0.58, 1, 0.98), lamp) for corner in (end - 1, end + 1)]
        quads.append((patch(sides[end], 0.3, 0.1, 0.7, 0.38), plate))
    quads.append((patch(sides[2], 0.12, 0.55, 0.88, 0.92), RUBBER))
    return quads


def _outline(half_length: float, half_width: float, z: float) -> Floats:
    """A rectangle with its corners cut off, starting at the front of the right side."""
    side, end = (half_length - 0.2, half_width), (half_length, half_width - 0.3)
    front = [(side[0], -side[1], z), (end[0], -end[1], z), (*end, z), (*side, z)]
    return np.array([*front, *((-x, -y, z) for x, y, _ in front)])


def _cabin(car: Car) -> list[Quad]:
    body = car.body
    tail, roof_start, roof_end, bonnet = ((share - 0.5) * (body.length - 0.2) for share in body.cabin)
    roof = level(roof_start, 0.26 - HALF_WIDTH, roof_end, HALF_WIDTH - 0.26, body.height)
    back, right, front, left = faces = walls(
        level(tail, 0.09 - HALF_WIDTH, bonnet, HALF_WIDTH - 0.09, body.waist), roof
    )
    quads: list[Quad] = [(face, car.paint) for face in (roof, *faces)]
    for screen in (back, front):
        quads += [(patch(screen, 0.05, 0.08, 0.95, 0.94), GLASS), (patch(screen, 0.05, 0.6, 0.95, 0.94), SKY_IN_GLASS)]
    quads += [(patch(side, start, 0.06, start + 0.43, 0.88), GLASS) for side in (left, right) for start in (0.05, 0.52)]
    return quads


def _wheels(body: Body) -> list[Quad]:
    angles = np.arange(10) * math.pi / 5
    quads: list[Quad] = []
    for x in (-0.3 * body.length, 0.31 * body.length):
        for side in (-1, 1):
            for radius, proud, colour in ((0.34, 0.01, RUBBER), (0.19, 0.02, (176, 178, 182))):
                y = np.full(10, side * (HALF_WIDTH + proud))
                rim = np.column_stack([x + radius * np.cos(angles), y, 0.32 + radius * np.sin(angles)])
                quads += [(rim[[i, i + 1, 8 - i, 9 - i]], colour) for i in range(4)]
            tread = level(x - 0.25, side * (HALF_WIDTH - 0.22), x + 0.25, side * HALF_WIDTH)
            quads += [(face, RUBBER) for face in walls(tread, tread + np.array([0, 0, 0.2]))[::2]]
    return quads
