"""Who is in the car park, and when: what ordinary life, unusual walks and tests all write into."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lotwatch_tools.simulator.camera import Point
from lotwatch_tools.simulator.cars import Car
from lotwatch_tools.simulator.layout import Bay, Lane, Layout
from lotwatch_tools.simulator.motion import Manner, Motion, Pause, Waypoints, move
from lotwatch_tools.simulator.people import Person

OFF_STAGE = 10.0  # m beyond a lane's end: room for a car to line up for the first bay unseen


class Actor(NamedTuple):
    """One walk or one drive: one true track."""

    track: int
    look: Person | Car
    motion: Motion
    behaviour: str
    unusual: bool

    @property
    def kind(self) -> str:
        return "person" if isinstance(self.look, Person) else "vehicle"


@dataclass(eq=False)
class ParkedCar:
    """Part of the background from `start` to `end`."""

    car: Car
    bay: Bay
    pose: Motion  # of one instant
    start: float
    end: float = math.inf


class Script:
    def __init__(self, layout: Layout, seed: int) -> None:
        self.layout = layout
        self.rng = np.random.default_rng([seed, layout.number, 3])
        self.actors: list[Actor] = []
        self.parked: list[ParkedCar] = []

    def add(self, look: Person | Car, motion: Motion, behaviour: str, unusual: bool = False) -> Actor:
        self.actors.append(Actor(len(self.actors) + 1, look, motion, behaviour, unusual))
        return self.actors[-1]

    def walk(
        self, waypoints: Waypoints, start: float = 0, speed: float | None = None, look: Person | None = None
    ) -> Actor:
        """Add someone who appears at the first waypoint at `start` and is gone after the last."""
        return self.add(look or Person.random(self.rng), self.walking(waypoints, start, speed), "scripted")

    def park(self, bay: Bay, start: float | None = None) -> ParkedCar:
        """Add a car that drives in at `start` and parks, or that has always been there."""
        car = Car.random(self.rng)
        if start is None:
            return self.stand(car, bay, self.arriving(bay, 0).delayed(-1e9))
        return self.stand(car, bay, self.add(car, self.arriving(bay, start), "arriving").motion)

    def leave(self, parked: ParkedCar, start: float) -> Actor:
        """A parked car backs out at `start` and drives off."""
        parked.end = start
        return self.add(parked.car, self.leaving(parked, start), "leaving")

    def stand(self, car: Car, bay: Bay, arrival: Motion) -> ParkedCar:
        """A car stays where its arrival ends."""
        self.parked.append(ParkedCar(car, bay, arrival.at(arrival.time[-1:]), arrival.end))
        return self.parked[-1]

    def walking(self, waypoints: Waypoints, start: float, speed: float | None = None) -> Motion:
        speed = speed or float(np.clip(self.rng.normal(1.35, 0.12), 1.1, 1.6))
        return move(waypoints, start, Manner(speed, max(1.5, speed), 0.6, 0.28), self.rng)

    def driving(self, waypoints: Waypoints, start: float, speed: float | None = None) -> Motion:
        return move(waypoints, start, Manner(speed or self.rng.uniform(3, 4.5), 1.0, 1.3, 0), self.rng)

    def arriving(self, bay: Bay, start: float) -> Motion:
        spot = (bay.x + self.rng.uniform(-0.1, 0.1), bay.y + self.rng.uniform(-0.12, 0.12))
        return self.driving([entry_and_exit(bay.aisle)[0], *_turn_in(bay, spot), Pause(0.5)], start)

    def leaving(self, parked: ParkedCar, start: float) -> Motion:
        bay = parked.bay
        turn = _turn_in(bay, (parked.pose.x[0], parked.pose.y[0]))
        back = self.driving([Pause(0.2), *reversed(turn), Pause(1)], start, 1.4).backward()
        rejoin = (bay.x + 3 * bay.aisle.direction, bay.aisle.y)
        ahead = (bay.x - 2 * bay.aisle.direction, turn[0][1])
        return back.then(self.driving([Pause(0.2), turn[0], ahead, rejoin, entry_and_exit(bay.aisle)[1]], back.end))


def entry_and_exit(aisle: Lane) -> list[Point]:
    """Where cars enter an aisle and where they leave it."""
    return [(aisle.left - OFF_STAGE, aisle.y), (aisle.right + OFF_STAGE, aisle.y)][:: aisle.direction]


def _turn_in(bay: Bay, spot: Point) -> list[Point]:
    """Swing wide, so as to enter the bay straight."""
    wide = bay.aisle.y - 1.1 * bay.inward
    return [(spot[0] - 5.5 * bay.aisle.direction, wide), (spot[0], wide), spot]
