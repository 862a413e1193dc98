"""Ordinary life: people passing through, drivers arriving and leaving, and drop-offs."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lotwatch_tools.simulator.camera import Floats, Point
from lotwatch_tools.simulator.cars import HALF_WIDTH, Car
from lotwatch_tools.simulator.layout import Bay, Place
from lotwatch_tools.simulator.motion import Motion, Pause
from lotwatch_tools.simulator.people import Person
from lotwatch_tools.simulator.script import Actor, Script, entry_and_exit

OCCUPANCY = 0.5  # the share of bays that is taken, on average
SHORTEST_WALK = 5.0  # s in view
SEATED = Pause(0.3, crouch=1)


class Part(NamedTuple):
    look: Person | Car
    motion: Motion
    behaviour: str


class Life:
    """Adds events to a script, in order of time. Each returns whether it found room to happen."""

    def __init__(self, script: Script) -> None:
        self.script, self.layout, self.rng = script, script.layout, script.rng
        self._about: list[Actor] = list(script.actors)
        scripted = {parked.bay for parked in script.parked}
        self._bays = [bay for bay in self.layout.bays_in_view if bay not in scripted]
        free = [bay for bay in self.layout.bays if bay not in scripted]
        free = [free[i] for i in self.rng.permutation(len(free))]
        # A few cars along the longer aisle stay all day, so that a prowler always has some to try.
        aisle = max(self.layout.aisles, key=lambda aisle: sum(bay.aisle == aisle for bay in self._bays))
        all_day = [bay for bay in free if bay.aisle == aisle and bay in self._bays][:3]
        taken = sorted(free, key=lambda bay: bay not in all_day)[: round(OCCUPANCY * len(free))]
        self.cars = {bay: script.park(bay) for bay in taken}
        # No car comes to a bay or leaves it before then.
        self.busy_until = {bay: math.inf if bay in all_day else -math.inf for bay in free}

    def choose_event(self) -> tuple[Callable[[float], bool], int]:
        """An event, and the number of walks in it."""
        taken = sum(bay in self.cars for bay in self._bays) / max(len(self._bays), 1)
        driver = self._arrival if self.rng.random() < 0.5 + 2 * (OCCUPANCY - taken) else self._departure
        events = ((self.walker, 1), (self._pair, 2), (driver, 1), (self._drop_off, 1))
        return events[self.rng.choice(len(events), p=(0.53, 0.14, 0.28, 0.05))]

    def admit(self, now: float, *parts: Part, unusual: bool = False) -> bool:
        """Add the parts, unless one of them would run into somebody, or is a walk that is hardly seen."""
        if not all(self._one_stretch_in_view(part.motion) for part in parts if isinstance(part.look, Person)):
            return False
        self._about = [actor for actor in self._about if actor.motion.end > now]
        if any(_collide(part, actor) for part in parts for actor in self._about):
            return False
        self._about += [self.script.add(*part, unusual) for part in parts]
        return True

    def trip(self) -> tuple[Place, Place]:
        """The two ends of a usual walk."""
        entrances = self.layout.entrances
        if self.rng.random() < 0.65:
            ends = [self.entrance(), self.layout.door]
        else:
            ends = [entrances[0], entrances[self.rng.integers(1, len(entrances))]]
        return (ends[0], ends[1]) if self.rng.random() < 0.5 else (ends[1], ends[0])

    def entrance(self) -> Place:
        return self.layout.entrances[self.rng.choice(5, p=(0.4, 0.2, 0.16, 0.12, 0.12))]

    def walker(self, now: float) -> bool:
        motion = self.script.walking(self.layout.route(*self.trip(), self.rng), now)
        return self.admit(now, Part(Person.random(self.rng), motion, "walker"))

    def _pair(self, now: float) -> bool:
        motion = self.script.walking(self.layout.route(*self.trip(), self.rng), now, self.rng.uniform(1.1, 1.4))
        gap = self.rng.uniform(0.3, 0.4)
        both = (motion.beside(gap), motion.beside(-gap).delayed(self.rng.uniform(0, 0.3)))
        return self.admit(now, *(Part(Person.random(self.rng), each, "pair") for each in both))

    def _arrival(self, now: float) -> bool:
        bay = self._idle_bay(now, taken=False)
        if bay is None:
            return False
        car, drive = Car.random(self.rng), self.script.arriving(bay, now)
        seat, door = _driver_side(bay)
        way = self.layout.route(door, self._errand(), self.rng)
        walk = self.script.walking(
            [SEATED, seat, way[0], Pause(self.rng.uniform(1, 3)), *way[1:]], drive.end + self.rng.uniform(2, 6)
        )
        if not self.admit(now, Part(car, drive, "arriving"), Part(Person.random(self.rng), walk, "from-car")):
            return False
        self.cars[bay] = self.script.stand(car, bay, drive)
        self.busy_until[bay] = walk.end + 20
        return True

    def _departure(self, now: float) -> bool:
        bay = self._idle_bay(now, taken=True)
        if bay is None:
            return False
        parked = self.cars[bay]
        seat, door = _driver_side(bay)
        way = self.layout.route(self._errand(), door, self.rng)
        walk = self.script.walking([*way, Pause(self.rng.uniform(1, 3)), seat, SEATED], now)
        drive = self.script.leaving(parked, walk.end + self.rng.uniform(3, 8))
        if not self.admit(now, Part(Person.random(self.rng), walk, "to-car"), Part(parked.car, drive, "leaving")):
            return False
        parked.end = drive.start
        del self.cars[bay]
        self.busy_until[bay] = drive.end
        return True

    def _drop_off(self, now: float) -> bool:
        aisle = self.layout.aisles[-1]
        x = self.layout.footpaths[0] - aisle.direction * self.rng.uniform(4, 7)
        entry, way_out = entry_and_exit(aisle)
        drive = self.script.driving([entry, (x, aisle.y), Pause(self.rng.uniform(9, 13)), way_out], now)
        path, kerb = self.layout.footpaths[0], aisle.y + 1.9
        onward = self.layout.route(Place(self.layout.pavement, path), self.layout.door, self.rng)
        stopped = float(drive.time[np.argmin(drive.speed)])
        way = [
            SEATED,
            (x, aisle.y + 0.4),
            (x, aisle.y + 1.5),
            Pause(1.5),
            (x + aisle.direction, kerb),
            (path, kerb),
            *onward,
        ]
        passenger = Part(Person.random(self.rng), self.script.walking(way, stopped + 1.5), "passenger")
        return self.admit(now, Part(Car.random(self.rng), drive, "drop-off"), passenger)

    def _one_stretch_in_view(self, walk: Motion) -> bool:
        """Someone who left the picture and came back would rightly be two tracks."""
        seen = np.flatnonzero(self.layout.camera.sees(np.column_stack([walk.x, walk.y, np.full_like(walk.x, 0.9)])))
        return bool(len(seen) and np.ptp(seen) < len(seen) and np.ptp(walk.time[seen]) >= SHORTEST_WALK)

    def _errand(self) -> Place:
        return self.layout.door if self.rng.random() < 0.75 else self.layout.gate

    def _idle_bay(self, now: float, taken: bool) -> Bay | None:
        bays = [bay for bay in self._bays if (bay in self.cars) == taken and self.busy_until[bay] <= now]
        return bays[self.rng.integers(len(bays))] if bays else None


def _driver_side(bay: Bay) -> tuple[Point, Place]:
    """The driver's seat, and the place outside its door."""
    door = bay.beside(bay.inward)
    mouth = bay.beside(bay.inward, -3.2)
    return (bay.x + 0.4 * bay.inward, bay.y), Place(bay.aisle, door[0], (door, mouth))


def _collide(part: Part, actor: Actor) -> bool:
    times = np.arange(max(part.motion.start, actor.motion.start), min(part.motion.end, actor.motion.end), 0.2)
    if not len(times):
        return False
    (ours, our_radius), (theirs, their_radius) = (_discs(each.look, each.motion.at(times)) for each in (part, actor))
    return bool((np.abs(ours[:, None] - theirs[None]) < our_radius + their_radius).any())


def _discs(look: Person | Car, motion: Motion) -> tuple[Floats, float]:
    """The ground that someone takes up: middles as complex numbers (disc, instant), and their radius."""
    middle = motion.x + 1j * motion.y
    if isinstance(look, Person):
        return middle[None], 0.22
    return middle + np.array([[-1.6], [0], [1.6]]) * np.exp(1j * motion.heading), HALF_WIDTH + 0.25
