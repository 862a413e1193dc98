"""The plan of one car park: aisles and rows of bays across the view, footpaths through them, a building behind."""

import math
from typing import NamedTuple

import numpy as np

from lotwatch_hw.frames import Size
from lotwatch_tools.simulator.camera import Camera, Point

BAY_WIDTH = 2.6  # m; a footpath takes the place of one bay
BAY_DEPTH = 4.8
FAR = 120.0  # m; where the ground ends
# Bands from the pole to the building: aisle, row of bays, grass verge, pavement.
PLANS = ("ARRARP", "ARGRAP", "RARRAP", "ARRAGP")
BAND_DEPTHS = {"A": 6.2, "R": BAY_DEPTH, "G": 3.0, "P": 2.8}


class Area(NamedTuple):
    left: float
    near: float
    right: float
    far: float


class Lane(NamedTuple):
    """An aisle or the pavement: it crosses the whole view."""

    y: float  # of its middle
    width: float
    left: float  # x beyond which someone on it is out of the picture
    right: float
    direction: int  # of its one-way traffic along x; 0 on the pavement

    def ends(self, offset: float = 0) -> list[Point]:
        """Its left end and its right, `offset` metres beyond its middle."""
        return [(self.left, self.y + offset), (self.right, self.y + offset)]


class Place(NamedTuple):
    """Somewhere that walks begin and end."""

    lane: Lane
    x: float  # where its approach meets the lane
    approach: tuple[Point, ...] = ()  # from the place to the lane; empty for a place on the lane


class Bay(NamedTuple):
    x: float  # of its middle
    y: float
    aisle: Lane

    @property
    def inward(self) -> float:
        """The way along y that a car drives in."""
        return math.copysign(1, self.y - self.aisle.y)

    def beside(self, side: float = 1, depth: float = 0) -> Point:
        """On the line between this bay and the next, where no car stands; side 1 is toward greater x."""
        return self.x + side * BAY_WIDTH / 2, self.y + self.inward * depth

    @property
    def behind(self) -> Point:
        """Where a car in this bay hides most of a person from the camera."""
        along = min(2.7 / self.y, 1.3 / max(abs(self.x), 0.01))
        return self.x * (1 + along), self.y * (1 + along)


class Layout:
    def __init__(self, number: int, size: Size) -> None:
        rng = np.random.default_rng([number, 0])
        self.number = number
        self.side = int(rng.choice([-1, 1]))  # along x: the camera is turned this way, and the lawn lies this way
        zoom = rng.uniform(1.3, 1.42)
        tilt = math.atan(0.5 / zoom) + math.radians(rng.uniform(0.5, 3))  # the horizon is just above the picture
        self.camera = Camera(size, rng.uniform(6.3, 7.5), tilt, self.side * math.radians(rng.uniform(7, 22)), zoom)

        main_path = float(self.ahead(8) + rng.uniform(-2, 1) * self.side)
        lawn_slot = int(rng.integers(4, 6))
        while not self.camera.sees((main_path + self.side * (lawn_slot * BAY_WIDTH + 2.5), 22)):
            lawn_slot -= 1  # so that the lawn shows
        self.footpaths = (main_path, main_path + self.side * lawn_slot * BAY_WIDTH)  # x of each
        self.lawn_edge = self.footpaths[1] + self.side * BAY_WIDTH / 2

        plan = PLANS[number % len(PLANS)]
        self.near_edge = rng.uniform(9.6, 10.6) - 2.4 * (plan[0] == "R")
        edges = (self.near_edge + np.cumsum([0, *(BAND_DEPTHS[band] for band in plan)])).tolist()
        self.wall = edges[-1]  # y of the building's front
        direction = int(rng.choice([-1, 1]))
        lanes = {}
        for index, band in enumerate(plan):
            if band in "AP":
                direction = -direction
                lanes[index] = self._lane(edges[index], edges[index + 1], direction if band == "A" else 0)
        self.lanes = list(lanes.values())
        *self.aisles, self.pavement = self.lanes

        self.rows: list[Area] = []
        self.bays: list[Bay] = []
        left, right = sorted((self.lawn_edge, -self.side * FAR))
        for index in (index for index, band in enumerate(plan) if band == "R"):
            aisle = lanes[index - 1] if index and plan[index - 1] == "A" else lanes[index + 1]
            self.rows.append(Area(left, edges[index], right, edges[index + 1]))
            slots = sorted(main_path + self.side * slot * BAY_WIDTH for slot in range(-20, lawn_slot) if slot)
            row = [Bay(x, edges[index] + BAY_DEPTH / 2, aisle) for x in slots]
            self.bays += [bay for bay in row if self.camera.sees((bay.x, bay.y), -0.2)]
        self.bays_in_view = [bay for bay in self.bays if self.camera.sees((bay.x, bay.y), 0.06)]

        # Grass that nobody ordinarily walks on.
        left, right = sorted((self.lawn_edge + self.side * 0.7, self.lawn_edge + self.side * 14))
        first, second = self.aisles
        self.lawns = [Area(left, first.y + first.width / 2 + 0.7, right, second.y - second.width / 2 - 0.7)]
        if plan[0] == "A":
            self.lawns.append(Area(first.left, 5, first.right, self.near_edge - 0.7))

        door_x = float(self.ahead(self.wall) + rng.uniform(-7, 5))
        self.door = Place(self.pavement, door_x, ((door_x, self.wall + 0.8),))
        self.gate = Place(first, main_path, ((main_path, 3.0),))  # the footpath's end, below the picture
        ends = [Place(lane, x) for lane in self.lanes for x, _ in lane.ends()]
        self.entrances = [self.gate, *(ends[index] for index in rng.permutation(len(ends))[:4])]
        self.lamp_posts: list[Point] = [
            (main_path + self.side * (slot + 0.5) * BAY_WIDTH, row.far)
            for row, slot in zip(self.rows, rng.permutation([-3, -2, 1, 2]).tolist(), strict=False)
        ]

    def ahead(self, y: float) -> float:
        """The x that is straight ahead of the camera."""
        return math.tan(self.camera.yaw) * y

    def _lane(self, near: float, far: float, direction: int) -> Lane:
        xs = np.arange(-FAR, FAR, 0.5)
        seen = xs[sum(self.camera.sees(np.column_stack([xs, np.full_like(xs, y)])) for y in (near, far)) > 0]
        return Lane((near + far) / 2, far - near, float(seen[0]) - 2, float(seen[-1]) + 2, direction)

    def route(self, start: Place, end: Place, rng: np.random.Generator) -> list[Point]:
        """A usual way between two places, by lanes and footpaths. No two are quite alike."""
        if start.lane == end.lane:
            middle = _along(start.lane, start.x, end.x, rng)
        else:
            path = min(self.footpaths, key=lambda x: abs(start.x - x) + abs(end.x - x) + rng.uniform(0, 4))
            path += rng.uniform(-0.45, 0.45)
            middle = _along(start.lane, start.x, path, rng) + _along(end.lane, path, end.x, rng)
        return [*start.approach, *middle, *reversed(end.approach)]


def _along(lane: Lane, start: float, end: float, rng: np.random.Generator) -> list[Point]:
    """People keep to one side of an aisle, and sometimes cross it on the slant."""
    if abs(end - start) < 1.5:
        return [((start + end) / 2, lane.y)]
    reach = lane.width / 2 - 1.1
    first = rng.choice([-1, 1])
    last = -first if abs(end - start) > 6 and rng.random() < 0.3 else first
    return [(x, float(lane.y + side * reach * rng.uniform(0.55, 1))) for x, side in ((start, first), (end, last))]
