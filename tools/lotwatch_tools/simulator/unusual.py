"""The walks that a camera should report. Each plans waypoints, or gives None where it finds no room."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lotwatch_tools.simulator.camera import Point
from lotwatch_tools.simulator.layout import Bay, Lane, Place
from lotwatch_tools.simulator.life import Life
from lotwatch_tools.simulator.motion import Pause


class Plan(NamedTuple):
    waypoints: list[Point | Pause]
    speed: float | None = None  # m/s; None is an ordinary pace
    bays: tuple[Bay, ...] = ()  # whose cars must stay until it is over


def _prowler(life: Life, now: float) -> Plan | None:
    """From car to car along an aisle, stooping at a window of each."""
    rng, aisle = life.rng, _any_aisle(life)
    cars = [bay for bay in life.layout.bays_in_view if bay.aisle == aisle and bay in life.cars]
    cars = sorted((bay for bay in cars if life.cars[bay].start <= now), reverse=rng.random() < 0.5)
    if len(cars) < 3:
        return None
    count = min(len(cars), int(rng.integers(4, 6)))
    bays = cars[rng.integers(len(cars) - count + 1) :][:count]
    side = math.copysign(1, bays[0].x - bays[-1].x)
    visits: list[Point | Pause] = []
    for bay in bays:
        mouth = bay.beside(side, -3.3)
        visits += [mouth, bay.beside(side, rng.uniform(-1.3, -0.5)), Pause(rng.uniform(3, 6), crouch=0.3), mouth]
    first, last = (Place(aisle, bay.beside(side)[0]) for bay in (bays[0], bays[-1]))
    return Plan(_visit(life, first, visits, last), rng.uniform(1.0, 1.3), tuple(bays))


def _loiterer(life: Life, now: float) -> Plan:
    """Hangs about one spot for most of a minute, shifting a step now and then."""
    rng, aisle = life.rng, _any_aisle(life)
    y = aisle.y + rng.choice([-2.3, 2.3])
    x = rng.uniform(*_span_in_view(life, y))
    waiting: list[Point | Pause] = []
    for _ in range(4):
        waiting += [(x + rng.uniform(-0.8, 0.8), y + rng.uniform(-0.3, 0.3)), Pause(rng.uniform(9, 15))]
    return Plan(_visit(life, Place(aisle, x), waiting, Place(aisle, x)))


def _runner(life: Life, now: float) -> Plan:
    layout = life.layout
    ends = [layout.gate, layout.door][:: life.rng.choice([-1, 1])]
    if life.rng.random() < 0.5:
        ends = list(life.trip())
    return Plan([*layout.route(ends[0], ends[1], life.rng)], life.rng.uniform(3.2, 4.5))


def _off_path(life: Life, now: float) -> Plan | None:
    """A short cut at an ordinary pace: over the lawn at the side, or the grass below the pole."""
    rng, layout = life.rng, life.layout
    first, second = layout.aisles
    lawn = layout.lawns[rng.integers(len(layout.lawns))]
    if lawn.near > first.y:
        xs = layout.lawn_edge + layout.side * rng.uniform(1, 4, 2)
        grass = [(xs[0], lawn.near), (xs[1], lawn.far)]
        before, after = first.ends(1.5)[layout.side > 0], layout.route(Place(second, xs[1]), layout.door, rng)
    else:
        grass = [(x, lawn.far - rng.uniform(0, 1.2)) for x in _span_in_view(life, lawn.far, 0)]
        before, *after = first.ends(-2.5)
    crossing = np.linspace(grass[0], grass[1], 20)
    if layout.camera.sees(crossing).mean() * math.dist(*grass) < 5:
        return None
    way: list[Point | Pause] = [before, *grass, *after]
    return Plan(way[:: rng.choice([-1, 1])])


def _meandering(life: Life, now: float) -> Plan:
    """From side to side of an aisle, now and then doubling back."""
    rng, aisle = life.rng, _any_aisle(life)
    left, right = _span_in_view(life, aisle.y)
    left = rng.uniform(left, max(left, right - 14))
    xs = np.linspace(left, min(right, left + 14), 7)[:: rng.choice([-1, 1])] + rng.uniform(-1.5, 1.5, 7)
    way: list[Point | Pause] = [(x, aisle.y + (-1) ** i * rng.uniform(1.6, 2.7)) for i, x in enumerate(xs)]
    return Plan(_visit(life, Place(aisle, xs[0]), way, Place(aisle, xs[-1])), rng.uniform(0.9, 1.3))


def _turning_back(life: Life, now: float) -> Plan | None:
    """Well into a usual route, and back the same way."""
    usual = life.script.walking(life.layout.route(*life.trip(), life.rng), now)
    path = np.column_stack([usual.x, usual.y])[::10]  # a point a metre
    seen = np.flatnonzero(life.layout.camera.sees(path, 0.05))
    if len(seen) < 16:
        return None
    out = [(x, y) for x, y in path[: seen[round(len(seen) * life.rng.uniform(0.55, 0.8))]]]
    return Plan([*out, Pause(life.rng.uniform(0.6, 1.5)), *reversed(out)])


BEHAVIOURS: dict[str, Callable[[Life, float], Plan | None]] = {
    "prowler": _prowler,
    "loiterer": _loiterer,
    "runner": _runner,
    "off-path": _off_path,
    "meandering": _meandering,
    "turning-back": _turning_back,
}


def _any_aisle(life: Life) -> Lane:
    return life.layout.aisles[life.rng.integers(len(life.layout.aisles))]


def _span_in_view(life: Life, y: float, margin: float = 0.1) -> tuple[float, float]:
    xs = np.arange(-40, 40, 0.5)
    seen = xs[life.layout.camera.sees(np.column_stack([xs, np.full_like(xs, y)]), margin)]
    return seen[0], seen[-1]


def _visit(life: Life, first: Place, middle: list[Point | Pause], last: Place) -> list[Point | Pause]:
    """Come and go by usual routes from nearby entrances, so that only the middle is unusual."""

    def nearby(place: Place) -> Place:
        return min(
            life.layout.entrances,
            key=lambda end: abs(end.x - place.x) + abs(end.lane.y - place.lane.y) + life.rng.uniform(0, 12),
        )

    return [
        *life.layout.route(nearby(first), first, life.rng),
        *middle,
        *life.layout.route(last, nearby(last), life.rng),
    ]
