"""Waypoints become smooth movement over time."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from lotwatch_tools.simulator.camera import Floats, Point

STEP = 0.1  # m between the points of a path


class Pause(NamedTuple):
    seconds: float
    crouch: float = 0.0  # 1 is seated in a car


Waypoints = Sequence[Point | Pause]


class Manner(NamedTuple):
    speed: float  # m/s
    acceleration: float  # m/s², also sideways in bends
    rounding: float  # m over which corners are smoothed
    sway: float  # m of drift to either side


class Motion(NamedTuple):
    """Equally long arrays, one entry for each instant."""

    time: Floats
    x: Floats
    y: Floats
    heading: Floats  # radians from the x axis, without jumps
    distance: Floats  # m covered so far
    speed: Floats
    crouch: Floats

    @property
    def start(self) -> float:
        return float(self.time[0])

    @property
    def end(self) -> float:
        return float(self.time[-1])

    def at(self, times: Floats) -> "Motion":
        return Motion(times, *(np.interp(times, self.time, values) for values in self[1:]))

    def delayed(self, seconds: float) -> "Motion":
        return self._replace(time=self.time + seconds)

    def beside(self, left: float) -> "Motion":
        return self._replace(x=self.x - left * np.sin(self.heading), y=self.y + left * np.cos(self.heading))

    def backward(self) -> "Motion":
        return self._replace(heading=self.heading + math.pi)

    def then(self, other: "Motion") -> "Motion":
        """This motion, standing still until `other` starts, and then that."""
        joined = Motion(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))
        return joined._replace(heading=np.unwrap(joined.heading))


def move(waypoints: Waypoints, start: float, manner: Manner, rng: np.random.Generator) -> Motion:
    """Follow the waypoints, slowing for bends and stopping exactly at the point before each pause."""
    here = next(point for point in waypoints if not isinstance(point, Pause))
    groups = [list(group) for _, group in groupby(waypoints, lambda point: isinstance(point, Pause))]
    keys = [np.array([[start, *here, np.nan, 0, 0, 0]])]
    crouches = []
    for index, group in enumerate(groups):
        last = keys[-1][-1]
        for pause in (point for point in group if isinstance(point, Pause)):
            # The heading is held, and turns toward the next leg only at the end.
            held = np.tile(keys[-1][-1], (2, 1))
            held[:, 0] += max(pause.seconds - 0.6, 0), pause.seconds
            held[:, 5] = 0
            held[1, 3] = np.nan
            keys.append(held)
            crouches.append((last[4], pause.crouch))
        corners = np.array([last[1:3], *(point for point in group if not isinstance(point, Pause))])
        if np.ptp(corners, axis=0).any():
            leg = _leg(corners, manner, (keys[-1][-1, 0] > start, index < len(groups) - 1), rng)
            leg[:, [0, 4]] += last[[0, 4]]
            keys.append(leg)
    motion = Motion(*np.concatenate(keys).T.copy())
    known = np.flatnonzero(~np.isnan(motion.heading))
    headings = np.append(np.unwrap(motion.heading[known]), 0)
    following = np.minimum(np.searchsorted(known, np.arange(len(motion.time))), len(known) - 1)
    for distance, crouch in crouches:
        np.maximum(motion.crouch, crouch * (1 - np.abs(motion.distance - distance) / 0.9), out=motion.crouch)
    return motion._replace(heading=headings[following])


class Wobble:
    """A smooth, irregular wave between -1 and 1."""

    def __init__(self, wavelength: float, rng: np.random.Generator) -> None:
        self._rates = 2 * math.pi / (wavelength * rng.uniform(0.6, 1.7, 3))
        self._phases = rng.uniform(0, 2 * math.pi, 3)

    def __call__(self, along: Floats | float) -> Floats:
        return np.asarray(np.sin(np.multiply.outer(along, self._rates) + self._phases).mean(axis=-1))


def _leg(corners: Floats, manner: Manner, stops: tuple[bool, bool], rng: np.random.Generator) -> Floats:
    """Rows of Motion's fields, from time and distance 0. `stops` says whether it begins and ends at rest."""
    path = _rounded(corners, manner.rounding)
    distance = _distances(path)
    freedom = np.clip(np.minimum(distance, distance[-1] - distance) / 4 - 0.5, 0, 1)  # none between parked cars
    heading = _headings(path)
    path += (manner.sway * freedom * Wobble(9, rng)(distance) * [-np.sin(heading), np.cos(heading)]).T
    distance, heading = _distances(path), _headings(path)

    bend = np.abs(np.gradient(heading)) / np.maximum(np.gradient(distance), 1e-6)
    cruise = manner.speed * (1 + 0.1 * Wobble(12, rng)(distance))
    squared = np.clip(manner.acceleration / np.maximum(bend, 1e-6), (0.4 * cruise) ** 2, cruise**2)
    squared[[0, -1]] = np.where(stops, 0, squared[[0, -1]])
    gain = 2 * manner.acceleration * distance  # v² changes by at most this much along the path
    squared = np.minimum.accumulate(squared - gain) + gain
    squared = np.minimum.accumulate((squared + gain)[::-1])[::-1] - gain
    speed = np.sqrt(np.maximum(squared, 0))
    time = np.append(0, np.cumsum(2 * np.diff(distance) / (speed[1:] + speed[:-1])))
    return np.column_stack([time, path, heading, distance, speed, np.zeros_like(time)])


def _rounded(corners: Floats, rounding: float) -> Floats:
    lengths = _distances(corners)
    along = np.linspace(0, lengths[-1], max(3, round(lengths[-1] / STEP)))
    reach = round(3 * rounding / STEP)
    weights = np.exp(-0.5 * np.linspace(-3, 3, 2 * reach + 1) ** 2)
    # Odd reflection keeps both ends where they are.
    padded = (np.pad(np.interp(along, lengths, axis), reach, "reflect", reflect_type="odd") for axis in corners.T)
    return np.column_stack([np.convolve(axis, weights / weights.sum(), "valid") for axis in padded])


def _distances(path: Floats) -> Floats:
    return np.append(0.0, np.cumsum(np.hypot(*np.diff(path, axis=0).T)))


def _headings(path: Floats) -> Floats:
    return np.unwrap(np.arctan2(np.gradient(path[:, 1]), np.gradient(path[:, 0])))
