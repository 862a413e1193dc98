"""Named conditions, over simulated or real frames."""

import math
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lotwatch_hw.errors import InputError
from lotwatch_hw.frames import Frame, Image, Size
from lotwatch_tools.simulator import effects
from lotwatch_tools.simulator.camera import Floats
from lotwatch_tools.simulator.motion import Wobble
from lotwatch_tools.simulator.planes import NEUTRAL, Noise, Planes

# In the order that light meets them, from the sky to the sensor.
EFFECTS = {
    effect.__name__: effect
    for effect in (
        *(effects.cloud, effects.night, effects.headlights, effects.infrared),
        *(effects.rain, effects.snow, effects.web, effects.moths, effects.exposure),
    )
}
PICTURE_CONDITIONS = (*EFFECTS, "shake", "grey")
SCENE_CONDITIONS = ("sun", "wet", "wind")  # the renderer's; they last throughout
NIGHT_NOISE = 6.0  # grey levels
SHAKE = (1.0, 4.0)  # px, between gusts and in them


class Spell(NamedTuple):
    name: str
    start: float  # s
    end: float

    @classmethod
    def parse(cls, text: str) -> "Spell":
        """From NAME, NAME@START or NAME@START-END."""
        name, timed, times = text.lower().replace(" ", "").partition("@")
        if name not in (known := PICTURE_CONDITIONS + SCENE_CONDITIONS):
            raise InputError(f"no condition is called {name!r}: choose from {', '.join(known)}")
        if not timed:
            return cls(name, 0, math.inf)
        if name in SCENE_CONDITIONS:
            raise InputError(f"condition {text!r}: {name} lasts throughout, and takes no time")
        match = re.fullmatch(r"(\d+\.?\d*)s?(?:-(\d+\.?\d*)s?)?", times)
        if not match or float(match[1]) >= float(match[2] or math.inf):
            raise InputError(
                f"condition {text!r}: give a start or a rising span in seconds, like {name}@30 or {name}@30-60"
            )
        return cls(name, float(match[1]), float(match[2] or math.inf))


class Conditions:
    """Applies the picture's conditions to one run of frames. `noise` is the sensor's by day, in grey levels."""

    def __init__(self, spells: Sequence[Spell], size: Size, seed: int, noise: float = 0) -> None:
        def rng(name: str) -> np.random.Generator:
            return np.random.default_rng([seed, zlib.crc32(name.encode())])

        self._spells = spells
        self._effects = {
            name: make(size, rng(name)) for name, make in EFFECTS.items() if any(spell.name == name for spell in spells)
        }
        self._day_noise, self._noise = noise, Noise(size, rng("noise"))
        shaking = rng("shake")
        self._gust, self._bearing = Wobble(9, shaking), Wobble(0.7, shaking)

    def apply(self, yuv: Image, time: float) -> None:
        planes = Planes(yuv)
        active = {spell.name: time - spell.start for spell in self._spells if spell.start <= time < spell.end}
        for name, effect in self._effects.items():
            if name in active:
                effect(planes, active[name])
        if "shake" in active:
            planes.shift(*self.offsets(np.array([time]))[0])
        if deviation := NIGHT_NOISE if "night" in active else self._day_noise:
            self._noise.add(planes, deviation)
        if "grey" in active or "infrared" in active:
            planes.chroma.fill(NEUTRAL)

    def offsets(self, times: Floats) -> Floats:
        """Pixels to the right and down by which the picture is shaken at each time."""
        shaken = np.zeros(len(times), bool)
        for spell in self._spells:
            shaken |= (spell.name == "shake") & (spell.start <= times) & (times < spell.end)
        reach, bearing = shaken * np.interp(self._gust(times), (-0.3, 0.7), SHAKE), 6 * self._bearing(times)
        return np.column_stack([reach * np.cos(bearing), reach * np.sin(bearing)])


def overlay(frames: Iterable[Frame], conditions: Sequence[str], seed: int = 1) -> Iterator[Frame]:
    """Copies of any frames, with conditions laid over them."""
    spells = [Spell.parse(text) for text in conditions]
    for spell in spells:
        if spell.name in SCENE_CONDITIONS:
            raise InputError(f"condition {spell.name!r} needs the simulated scene, and cannot be laid over footage")

    def changed() -> Iterator[Frame]:
        applied = None
        for frame in frames:
            applied = applied or Conditions(spells, Size(*frame.luma.shape[::-1]), seed)
            yuv = frame.yuv.copy()
            applied.apply(yuv, frame.time)
            yield frame._replace(yuv=yuv)

    return changed()
