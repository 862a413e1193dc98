"""Weather, light and camera faults as changes to finished pictures. Lengths are picture heights."""

import math
from collections.abc import Callable, Iterable

import cv2
import numpy as np

from lotwatch_hw.frames import Size
from lotwatch_tools.simulator.camera import Floats
from lotwatch_tools.simulator.motion import Wobble
from lotwatch_tools.simulator.planes import BLACK, NEUTRAL, Field, Planes, store, stretched

Effect = Callable[[Planes, float], None]  # takes the seconds since the condition began
SUBPIXEL_BITS = 4
FLAKES = ((260, 0.004, 0.14, 0.7), (60, 0.008, 0.3, 0.75), (7, 0.018, 0.65, 0.7))  # count, width, speed, opacity
STREAKS = ((220, 0.03, 0.16), (50, 0.07, 0.3), (4, 0.16, 0.45))  # count, length, opacity


def cloud(size: Size, rng: np.random.Generator) -> Effect:
    """A soft 40% shadow drifts over every 40 s, and now and then the whole scene dims by 30% within 3 s."""
    x, y = _grid(size)
    bearing, phase = rng.uniform(0, 2 * math.pi, 2)
    downwind = x * math.cos(bearing) + y * math.sin(bearing)
    ragged = downwind + 0.12 * np.sin(5 * (x * math.sin(bearing) - y * math.cos(bearing)) + phase)
    period = rng.uniform(55, 75)

    def apply(planes: Planes, time: float) -> None:
        shadow = _smooth_step((0.55 - np.abs(ragged + 1.8 - 0.09 * (time % 40))) / 0.3)
        overcast = _smooth_step((period / 5 - np.abs(time % period - period * 0.7)) / 3)
        planes.light((1 - 0.4 * shadow * (1 - overcast)) * (1 - 0.3 * overcast))

    return apply


def night(size: Size, rng: np.random.Generator) -> Effect:
    """A quarter of the light, and up to half under two lamps."""
    x, y = _grid(size)
    gain = 0.25 + 0.25 * np.maximum(
        *(_spot(x - side * rng.uniform(0.2, 0.5), y - rng.uniform(-0.2, 0.2), 0.4, 0.25) for side in (-1, 1))
    )
    return lambda planes, _: planes.light(gain)


def headlights(size: Size, rng: np.random.Generator) -> Effect:
    """Every 15 s a bright patch takes 7 s to sweep across."""
    x, y = _grid(size)
    sweeps = rng.uniform((-1, -0.2, -0.15), (1, 0.25, 0.15), (64, 3)).tolist()

    def apply(planes: Planes, time: float) -> None:
        way, row, slope = sweeps[int(time / 15) % len(sweeps)]
        if (progress := (time % 15 - 2) / 3.5 - 1) ** 2 < 1:
            middle = math.copysign(size.width / size.height / 2 + 0.4, way) * progress
            beam = _spot(x - middle, y - row - slope * x, 0.2, 0.08)
            planes.light(1 + 1.1 * beam)
            planes.veil(0.25 * beam, 235)

    return apply


def infrared(size: Size, rng: np.random.Generator) -> Effect:
    """Grey, with pale leaves and cloth and dark corners. The exposure overshoots for a second after the switch."""
    lamp = 0.6 + 0.55 * _spot(*_grid(size), 0.7, 0.6)
    tones = (BLACK + 20 + 170 * np.linspace(0, 1, 256) ** 0.8).astype(np.uint8)

    def apply(planes: Planes, time: float) -> None:
        glow = np.clip(
            2.2 * (NEUTRAL - planes.u.astype(np.float32)) + 1.5 * np.abs(planes.v - np.float32(NEUTRAL)), -25, 60
        )
        gain = stretched(lamp, planes.luma) * (1 + 0.6 * math.exp(-time / 0.4))
        store(planes.luma, (cv2.LUT(planes.luma, tones) + stretched(glow, planes.luma)) * gain)

    return apply


def rain(size: Size, rng: np.random.Generator) -> Effect:
    """Short streaks, new in every frame, and a slight haze."""
    slant = Wobble(20, rng)

    def apply(planes: Planes, time: float) -> None:
        fall = np.array([0.15 + 0.25 * slant(time), 1])
        layers = []
        for count, length, opacity in STREAKS:
            tops = rng.uniform((0, -0.1), (size.width / size.height, 1), (count, 2))
            layers.append((np.stack([tops, tops + length * fall], axis=1), 0.004, opacity))
        planes.veil(0.06 + _strokes(size, layers), 215)

    return apply


def snow(size: Size, rng: np.random.Generator) -> Effect:
    """Flakes that drift down: the nearer, the larger and faster."""
    depths = [(rng.random((count, 3)), width, speed, opacity) for count, width, speed, opacity in FLAKES]

    def apply(planes: Planes, time: float) -> None:
        layers = []
        for flakes, width, speed, opacity in depths:
            x, y, own = flakes.T
            drift = speed * (0.2 * time + 0.08 * np.sin((1 + own) * time + 60 * own))
            spots = np.column_stack(
                [(x + drift) % 1 * size.width / size.height, (y + speed * (0.7 + 0.6 * own) * time) % 1]
            )
            layers.append((np.stack([spots, spots + np.array([0, speed / 50])], axis=1), width, opacity))
        planes.veil(_strokes(size, layers, blur=0.0035), 235)

    return apply


def web(size: Size, rng: np.random.Generator) -> Effect:
    """Two bright threads, out of focus, sway across the lens."""
    along = np.linspace(0, 1, 24)
    anchors = rng.uniform(0.15, 0.85, (2, 2)) * size.width / size.height
    sway, glint = Wobble(1.6, rng), Wobble(5, rng)

    def apply(planes: Planes, time: float) -> None:
        layers = []
        for index, (top, bottom) in enumerate(anchors):
            own_time = time + 50 * index
            x = top + (bottom - top) * along + 0.08 * np.sin(math.pi * along) * sway(own_time - 0.3 * along)
            layers.append(
                (np.column_stack([x, along])[None], 0.016 / (1 + index), 0.65 + 0.25 * float(glint(own_time)))
            )
        planes.veil(_strokes(size, layers, blur=0.006), 245)

    return apply


def moths(size: Size, rng: np.random.Generator) -> Effect:
    """Bright blobs dart in and out of the picture, smeared by their speed."""
    flights = [(Wobble(4, rng), Wobble(3, rng), Wobble(0.4, rng), rng.uniform(0.015, 0.04)) for _ in range(4)]

    def apply(planes: Planes, time: float) -> None:
        times = time + np.linspace(0, 0.03, 3)
        layers = []
        for across, down, flutter, width in flights:
            x = (0.5 + 1.4 * across(times)) * size.width / size.height
            layers.append((np.column_stack([x, 0.5 + 1.4 * down(times) + 0.05 * flutter(times)])[None], width, 0.85))
        planes.veil(_strokes(size, layers, blur=0.006), 245)

    return apply


def exposure(size: Size, rng: np.random.Generator) -> Effect:
    """In every 40 s, the gain steps 30% up and back, 30% down and back, and then hunts by 30% for 9 s."""
    first = rng.uniform(4, 8)

    def apply(planes: Planes, time: float) -> None:
        into = time % 40 - first
        change = (0 <= into < 5) - (10 <= into < 15) + (20 <= into < 29) * math.sin((into - 20) * 2 * math.pi / 3)
        planes.light(1 + 0.3 * change)

    return apply


def _grid(size: Size) -> tuple[Field, Field]:
    """Coarse coordinates from the middle of the picture, for what changes smoothly."""
    half = size.width / size.height / 2
    x, y = np.meshgrid(np.linspace(-half, half, 64, dtype=np.float32), np.linspace(-0.5, 0.5, 48, dtype=np.float32))
    return x, y


def _spot(x: Field, y: Field, width: float, height: float) -> Field:
    return np.asarray(np.exp(-((x / width) ** 2) - (y / height) ** 2), np.float32)


def _smooth_step(value: Field) -> Field:
    share = np.clip(value, 0, 1)
    return np.asarray(share * share * (3 - 2 * share), np.float32)


def _strokes(size: Size, layers: Iterable[tuple[Floats, float, float]], blur: float = 0.002) -> Field:
    """The opacity of lines. Each layer is (lines, point, xy), their width, and their opacity."""
    ink = np.zeros(size[::-1], np.uint8)
    for lines, width, opacity in layers:
        points = (lines * (size.height << SUBPIXEL_BITS)).astype(np.int32)
        thickness = max(1, round(width * size.height))
        cv2.polylines(ink, list(points), False, (255 * opacity,), thickness, cv2.LINE_AA, SUBPIXEL_BITS)
    return np.asarray(cv2.GaussianBlur(ink, (0, 0), blur * size.height), np.float32) / np.float32(255)
