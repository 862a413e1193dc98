"""A drawn yard, far quicker than the simulator, in which an intruder walks into a forbidden zone."""

import cv2
import numpy as np

from lotwatch_edge.config import Config
from lotwatch_edge.pipeline import Pipeline
from lotwatch_edge.rules.settings import ZoneSettings
from lotwatch_hw.frames import Frame, Geometry, Size
from tests.edge.vision.pictures import i420

SIZE, FPS = Size(320, 240), 5
GEOMETRY = Geometry.of(SIZE)
_NOISE = np.random.default_rng(0).normal(0, 1, (SIZE.height + 64, SIZE.width + 64)).astype(np.float32)


def box(left, top, right, bottom):
    return (left, top), (right, top), (right, bottom), (left, bottom)


STORE = ZoneSettings(name="store", rule="forbidden", picture=box(0.75, 0.5, 1, 1))
GUARDED = Config(zones=(STORE,))


def ground(seed=0):
    rng, picture = np.random.default_rng(seed), np.full(SIZE[::-1], 140, np.float32)
    for x, y, width, height, level in rng.integers((0, 0, 3, 3, 100), (320, 240, 30, 20, 200), (200, 5)):
        picture[y : y + height, x : x + width] = level
    return cv2.GaussianBlur(picture, (0, 0), 0.6)


GROUND = ground()


def frames(seconds, change=lambda picture, time: picture, intruder_at=None, noise=2, scene=GROUND, colour=128):
    """`change` is what befalls the picture before the sensor's noise. The intruder takes 3 s to reach the store."""
    rng = np.random.default_rng(1)
    for index in range(seconds * FPS):
        time, picture = index / FPS, scene.copy()
        if intruder_at is not None and time >= intruder_at:
            x = 170 + round(25 * (time - intruder_at))
            picture[170:200, x : x + 9] = 30
        down, across = rng.integers(0, 64, 2)
        grain = noise * _NOISE[down : down + SIZE.height, across : across + SIZE.width]
        yield Frame(index + 1, time, i420(change(picture, time) + grain, colour))


def during(start, end, change):
    return lambda picture, time: change(picture) if start <= time < end else picture


def shifted(picture, across=30, down=0):
    return np.roll(picture, (down, across), (0, 1))


def incidents_of(footage, pipeline=None):
    pipeline = pipeline or Pipeline(GEOMETRY, GUARDED, None)
    return [incident for frame in footage for incident in pipeline.process(frame).incidents]


def kinds_of(footage, pipeline=None):
    return [incident.kind for incident in incidents_of(footage, pipeline)]
