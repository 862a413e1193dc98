"""What a person looks like, standing, walking and running."""

import math
from typing import NamedTuple

import numpy as np

from lotwatch_tools.simulator.camera import Floats
from lotwatch_tools.simulator.motion import Motion
from lotwatch_tools.simulator.shapes import Colour, Shapes

# The greys, olive and slate are close to tarmac on purpose.
TOPS = (
    *((28, 28, 32), (36, 46, 82), (40, 40, 46), (178, 44, 44), (226, 224, 216), (52, 104, 170), (214, 170, 52)),
    *((46, 100, 70), (184, 160, 126), (120, 52, 84), (104, 104, 108), (92, 100, 74), (128, 132, 140), (78, 86, 100)),
)
TROUSERS = ((26, 26, 30), (34, 42, 68), (58, 80, 120), (48, 48, 54), (92, 92, 96), (164, 148, 118), (70, 56, 44))
SKINS = ((232, 190, 164), (208, 160, 124), (164, 114, 82), (104, 70, 52))
HAIR = ((26, 22, 20), (62, 42, 30), (104, 72, 44), (190, 160, 104), (168, 168, 168))
SHOES = ((24, 24, 24), (58, 42, 32), (210, 210, 210))


class Person(NamedTuple):
    height: float  # m
    build: float  # 1 is average width
    top: Colour
    trousers: Colour
    skin: Colour
    hair: Colour
    shoes: Colour
    phase: float  # of the first stride

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Person":
        top, trousers, skin, hair, shoes = (
            tuple(rng.choice(palette) * rng.uniform(0.9, 1.1)) for palette in (TOPS, TROUSERS, SKINS, HAIR, SHOES)
        )
        height = float(np.clip(rng.normal(1.73, 0.09), 1.52, 1.95))
        return cls(height, rng.uniform(0.92, 1.2), top, trousers, skin, hair, shoes, rng.uniform(0, 2 * math.pi))

    def shapes(self, motion: Motion) -> Shapes:
        """Lengths below are shares of the person's height."""
        run = np.clip(motion.speed - 2, 0, 1)
        swing = np.minimum(motion.speed / 1.3, 1) * (0.4 + 0.35 * run)  # radians at the hip
        stride = self.height * (0.8 + 0.65 * run.max(initial=0))  # m for two steps
        phase = self.phase + 2 * math.pi * motion.distance / stride
        fidget = 0.008 * np.sin(0.7 * motion.time + self.phase) * np.sin(0.23 * motion.time)
        lean = 0.04 + 0.2 * run + 0.5 * motion.crouch
        hips = np.stack([0 * fidget, fidget, 0.52 * np.cos(0.7 * swing * np.sin(phase)) + 0.02 * run], axis=-1)
        chest = _reach(hips, math.pi - lean, 0.255)
        head = _reach(chest, math.pi - lean, 0.158)
        parts = [
            (chest, head, 0.026, self.skin),
            (head + np.array([0.008, 0, -0.018]), head, 0.054, self.skin),
            (head + np.array([-0.014, 0, -0.002]), head + np.array([-0.004, 0, 0.012]), 0.055, self.hair),
        ]
        for side in (-1, 1):
            across = np.array([0, side * self.build, 0])
            forward = side * swing * np.sin(phase)
            lift = swing * np.maximum(side * np.cos(phase), 0) * (1.7 + 0.4 * run)
            hip, shoulder = hips + 0.046 * across, chest + 0.1 * across + np.array([0, 0, 0.02])
            knee = _reach(hip, forward + 0.25 * lift, 0.25)
            ankle = _reach(knee, forward - 0.75 * lift, 0.24)
            elbow = _reach(shoulder + 0.015 * across, -0.9 * forward, 0.16)
            hand = _reach(elbow, 0.25 - forward + 1.3 * run, 0.15)
            parts += [
                (hip, knee, 0.048 * self.build, self.trousers),
                (knee, ankle, 0.035 * self.build, self.trousers),
                (ankle, ankle + np.array([0.07, 0, -0.005]), 0.026, self.shoes),
                (hips + 0.034 * across + np.array([0, 0, 0.04]), chest + 0.042 * across, 0.07 * self.build, self.top),
                (shoulder, elbow, 0.032 * self.build, self.top),
                (elbow, hand, 0.026 * self.build, self.top),
                (hand, _reach(hand, 0.25 - forward, 0.03), 0.022, self.skin),
            ]
        first, second, radii, colours = (np.array(part) for part in zip(*parts, strict=True))
        points = np.stack([first, second]).transpose(2, 1, 0, 3) * self.height
        points[..., 2] *= 1 - 0.33 * motion.crouch[:, None, None]
        return Shapes(points, colours, radii * self.height).placed(motion)


def _reach(joint: Floats, angle: Floats, length: float) -> Floats:
    """The far end of a limb that swings forward by `angle` from hanging straight down."""
    return np.asarray(joint + length * np.stack([np.sin(angle), 0 * angle, -np.cos(angle)], axis=-1))
