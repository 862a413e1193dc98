"""What never leaves a layout: ground, markings, building, lamp posts and trees."""

import math

import cv2
import numpy as np

from lotwatch_tools.simulator.camera import Floats, Point
from lotwatch_tools.simulator.canvas import GRASS, PAVED, Canvas, brush
from lotwatch_tools.simulator.layout import BAY_DEPTH, BAY_WIDTH, FAR, Area, Layout
from lotwatch_tools.simulator.shapes import Capsule, Quad, Shapes, block, level

PAINT = (214, 214, 206)
KERB = (176, 174, 166)
STEEL = (112, 118, 122)
WALLS = ((188, 122, 96), (226, 212, 184), (196, 200, 206), (206, 170, 130))
SIGNS = ((30, 92, 170), (190, 48, 44), (30, 128, 92))


class Scenery:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        rng = np.random.default_rng([layout.number, 1])
        bearing, elevation = rng.choice([-1, 1]) * rng.uniform(0.8, 1.9), rng.uniform(0.6, 0.9)
        self.sun: Floats = np.array([math.sin(bearing), -math.cos(bearing), math.tan(elevation)]) * math.cos(elevation)
        left, right = sorted((layout.door.x - layout.side * 40, layout.door.x + layout.side * rng.uniform(7, 13)))
        trees = self._tree_sites(right if layout.side > 0 else left, rng)
        self.fixtures = [
            Shapes.of_quads(_building(layout, left, right, rng)).lit(layout.camera, self.sun),
            Shapes.of_capsules([*self._posts(trees), *self._hedge(rng)]),
        ]
        self.foliage = Shapes.of_capsules([leaves for site in trees for leaves in _crown(site, rng)])

    def paint_ground(self, canvas: Canvas, wet: bool) -> None:
        rng = np.random.default_rng([self._layout.number, 2])
        grass = (rng.uniform(96, 108), rng.uniform(118, 128), rng.uniform(70, 80))
        canvas.draw(Shapes.of_quads([(level(-9 * FAR, -FAR, 9 * FAR, 9 * FAR), grass)]), brush(GRASS))
        canvas.draw(Shapes.of_quads(self._paving(rng)), brush(PAVED))

        rows, columns = canvas.grid.shape
        pixels = (np.dstack(np.meshgrid(np.arange(columns), np.arange(rows))) + 0.5) / canvas.samples
        ground = self._layout.camera.ground_at(pixels).astype(np.float32)
        noise = rng.standard_normal((256, 256), np.float32)
        broad, patchy, blotchy, grain = (
            cv2.remap(noise, (ground / metres) % 256, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
            for metres in (4.3, 1.1, 0.27, 0.045)
        )
        paved = canvas.grid["label"] == PAVED
        tarmac = 1 + 0.04 * broad + 0.022 * patchy + 0.018 * blotchy + 0.05 * grain
        tarmac -= 0.12 * np.clip(patchy + 0.5 * blotchy - 1.5, 0, 1)  # oil stains
        if wet:
            tarmac *= 0.72 + 0.3 * np.clip(broad + 0.4 * patchy - 0.6, 0, 1)  # puddles show the sky
        turf = 1 + 0.04 * patchy + 0.06 * blotchy + 0.13 * grain
        for channel, dryness in (("red", 0.09), ("green", 0.03), ("blue", 0.03)):
            shade = np.where(paved, tarmac, turf + dryness * broad)
            canvas.grid[channel] = np.clip(canvas.grid[channel] * shade, 0, 255)

    def _paving(self, rng: np.random.Generator) -> list[Quad]:
        layout = self._layout
        tarmac = np.array([1, 1.01, 1.05]) * rng.uniform(98, 128)
        slabs = np.array([1.04, 1, 0.93]) * rng.uniform(146, 166)
        aisles = [Area(-FAR, lane.y - lane.width / 2, FAR, lane.y + lane.width / 2) for lane in layout.aisles]
        quads: list[Quad] = [(level(*np.add(area, (-0.2, -0.2, 0.2, 0.2))), KERB) for area in layout.rows + aisles]
        quads += [(level(*row), tarmac * 0.95) for row in layout.rows]
        for x, near in zip(layout.footpaths, (0, layout.near_edge), strict=True):
            for y in np.arange(near, layout.wall - 1, 1.0):
                quads.append((level(x - 1.2, y, x + 1.2, y + 1), slabs * rng.uniform(0.96, 1.04)))
        for x in np.arange(layout.pavement.left - 10, layout.pavement.right + 10, 1.5):
            quads.append(
                (level(x, layout.wall - layout.pavement.width, x + 1.5, layout.wall), slabs * rng.uniform(0.96, 1.04))
            )
        quads += [(level(*aisle), tarmac) for aisle in aisles]
        for lane in layout.aisles:
            x, y = rng.uniform(lane.left, lane.right), lane.y + rng.uniform(-2.5, 1)
            quads.append((level(x, y, x + rng.uniform(1.5, 4), y + 1.3), tarmac * 0.88))  # a repair
            for y in lane.y + np.arange(-2.75, 2.7, 1.0):
                quads.append(
                    (
                        level(layout.footpaths[0] - 1.1, y, layout.footpaths[0] + 1.1, y + 0.5),
                        np.multiply(PAINT, rng.uniform(0.85, 1)),
                    )
                )
            for x in layout.footpaths[0] + np.array([-16, -4.5, 5.5, 17]):
                tip = [
                    (x + lane.direction * ahead, lane.y + left, 0)
                    for ahead, left in ((0, -0.35), (1, 0), (1, 0), (0, 0.35))
                ]
                quads += [(tip, PAINT), (level(x - lane.direction * 1.3, lane.y - 0.08, x, lane.y + 0.08), PAINT)]
        for bay in layout.bays:
            for x in (bay.x - BAY_WIDTH / 2, bay.x + BAY_WIDTH / 2):
                line = level(x - 0.055, bay.y - BAY_DEPTH / 2, x + 0.055, bay.y + BAY_DEPTH / 2)
                quads.append((line, np.multiply(PAINT, rng.uniform(0.85, 1))))
            end = bay.y + bay.inward * BAY_DEPTH / 2
            quads.append((level(bay.x - BAY_WIDTH / 2, end - 0.055, bay.x + BAY_WIDTH / 2, end + 0.055), PAINT))
        return quads

    def _tree_sites(self, building_end: float, rng: np.random.Generator) -> list[Point]:
        layout = self._layout
        behind = [(building_end + layout.side * (3 + 5 * i), layout.wall + rng.uniform(2, 6)) for i in range(7)]
        lawn = layout.lawns[0]
        return [*behind, (layout.lawn_edge + layout.side * rng.uniform(4.8, 7), lawn.far)]

    def _posts(self, trees: list[Point]) -> list[Capsule]:
        capsules: list[Capsule] = [((x, y, 0), (x, y, 3), 0.15, (78, 62, 48)) for x, y in trees]
        for x, y in self._layout.lamp_posts:
            capsules += [
                ((x, y, 0), (x, y, 0.9), 0.11, STEEL),
                ((x, y, 0), (x, y, 4.8), 0.07, STEEL),
                ((x - 0.6, y, 4.8), (x + 0.6, y, 4.8), 0.04, STEEL),
                *(((x + 0.4 * side, y, 4.8), (x + 0.8 * side, y, 4.8), 0.11, (206, 210, 212)) for side in (-1, 1)),
            ]
        return capsules

    def _hedge(self, rng: np.random.Generator) -> list[Capsule]:
        """A wood that closes the view behind the building."""
        middles = rng.uniform((-70, 11, 0), (70, 14, 8), (2500, 3)) + np.array([0, self._layout.wall, 0])
        return [
            (middle, middle, rng.uniform(0.6, 1.1), np.multiply((58, 84, 58), rng.uniform(0.7, 1.2)))
            for middle in middles
        ]


def _crown(site: Point, rng: np.random.Generator) -> list[Capsule]:
    radius = rng.uniform(1.6, 2.2)
    green = np.array([rng.uniform(78, 100), rng.uniform(108, 122), 62])
    outward = rng.standard_normal((260, 3))
    outward *= rng.uniform(0.6, 1, (260, 1)) / np.linalg.norm(outward, axis=1, keepdims=True)
    middles = outward * radius + np.array([*site, 2.1 + radius])
    lights = 0.9 + 0.3 * outward[:, 2] + rng.uniform(-0.18, 0.18, 260)
    return [
        (middle, middle, rng.uniform(0.18, 0.4), green * light) for middle, light in zip(middles, lights, strict=True)
    ]


def _building(layout: Layout, left: float, right: float, rng: np.random.Generator) -> list[Quad]:
    wall, door, colour, sign = layout.wall, layout.door.x, rng.choice(WALLS), rng.choice(SIGNS)

    def front(left: float, bottom: float, right: float, top: float) -> Floats:
        return np.array([(left, wall, bottom), (right, wall, bottom), (right, wall, top), (left, wall, top)])

    quads = block(level(left, wall, right, wall + 10), 9, colour)
    quads += [(front(left, z, right, z + 0.3), colour * rng.uniform(0.95, 1.05)) for z in np.arange(0, 8.5, 0.3)]
    quads += [(front(left, 0, right, 0.45), colour * 0.6), (front(left, 3.2, right, 3.45), (222, 220, 214))]
    for x in np.arange(left + 1, right - 2.5, 3.1):
        for sill in (4.2, 1.0) if abs(x + 1 - door) > 2.8 else (4.2,):
            quads.append((front(x - 0.08, sill - 0.1, x + 2.08, sill + 1.58), (232, 232, 228)))
            glass = np.multiply((66, 88, 108), rng.uniform(0.7, 1.4))
            quads += [(front(pane, sill, pane + 0.96, sill + 1.5), glass) for pane in (x, x + 1.04)]
    quads += [
        (front(door - 1.35, 0, door + 1.35, 2.45), (222, 222, 220)),
        (front(door - 1.2, 0, door + 1.2, 2.3), (44, 48, 56)),
    ]
    return quads + block(level(door - 2, wall - 0.9, door + 2, wall, 2.7), 0.55, sign)
