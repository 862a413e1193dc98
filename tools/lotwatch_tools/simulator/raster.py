"""Kernels that draw shapes into a depth-buffered grid with several samples to a pixel."""

import math

import numpy as np
from numba import types
from numpy.typing import NDArray

from lotwatch_edge.kernels import Record, Records, kernel, record, step
from lotwatch_hw.frames import Image
from lotwatch_tools.simulator.camera import Floats

SAMPLE = np.dtype(
    [
        ("red", np.uint8),
        ("green", np.uint8),
        ("blue", np.uint8),
        ("tints", np.uint8),  # those laid on it so far, as bits
        ("label", np.int16),  # of what is seen here
        ("covered_by", np.int16),  # the label last drawn here, seen or not
        ("nearness", np.float32),  # 1 / depth
    ]
)
BRUSH = np.dtype(
    [
        ("tint", np.int32),  # 0 draws a solid thing; SHADOW or REFLECTION blends with what is there, once
        ("label", np.int32),  # of the solid thing, or the highest that the tint shows on
        ("lowest", np.int32),  # the lowest label that the tint shows on
        ("strength", np.float32),  # of the tint
        ("squash", np.float32),  # a capsule's height over its width: under 1 where it lies on the ground
    ]
)
SHADOW, REFLECTION = 1, 2
FIRST_MOVER = 1000  # labels from here on are the foreground
MOVING, SHADED = 255, 50  # in masks
COPLANAR = 0.9999  # of two faces in one plane, the later shows

_GRID = record(SAMPLE)[:, ::1]
_PLANE = types.uint8[:, ::1]
_TABLE = types.float64[:, ::1]

Vector = tuple[float, float, float]


@step
def _seen(matrix: Floats, point: Floats) -> Vector:
    """Homogeneous grid coordinates: column and row times depth, and depth."""
    x, y, z = point[0], point[1], point[2]
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3],
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3],
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3],
    )


@step
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@step
def _between(low: float, high: float, count: int) -> tuple[int, int]:
    """The range of samples whose middles lie between two coordinates."""
    return int(min(max(low + 0.5, 0.0), count)), int(min(max(high + 0.5, 0.0), count))


@step
def _paint(sample: Record, brush: Record, nearness: float, red: float, green: float, blue: float) -> int:
    """Returns 1 if this is the first of a solid thing's shapes to cover the sample."""
    if brush.tint:
        if brush.lowest <= sample.label <= brush.label and not sample.tints & brush.tint:
            sample.tints |= brush.tint
            source = 0.0 if brush.tint == SHADOW else 0.8
            sample.red += brush.strength * (source * red - sample.red)
            sample.green += brush.strength * (source * green - sample.green)
            sample.blue += brush.strength * (source * blue - sample.blue)
        return 0
    if nearness >= sample.nearness * COPLANAR:
        sample.red, sample.green, sample.blue = min(red, 255.0), min(green, 255.0), min(blue, 255.0)
        sample.tints, sample.label, sample.nearness = 0, brush.label, nearness
    first = sample.covered_by != brush.label
    sample.covered_by = brush.label
    return 1 if first else 0


@step
def _touch(touched: Image, samples: int, row: int, start: int, stop: int) -> None:
    for column in range(start // samples, (stop + samples - 1) // samples):
        touched[row // samples, column] = 1


@kernel(_GRID, _PLANE, record(BRUSH), _TABLE, types.float64[:, :, ::1], _TABLE)
def draw_quads(grid: Records, touched: Image, brush: Record, matrix: Floats, points: Floats, colours: Floats) -> int:
    """Returns the samples covered, hidden or not. Homogeneous edges need no clipping behind the lens."""
    rows, columns = grid.shape
    covered = 0
    for index in range(len(points)):
        a, b = _seen(matrix, points[index, 0]), _seen(matrix, points[index, 1])
        c, d = _seen(matrix, points[index, 2]), _seen(matrix, points[index, 3])
        normal = _cross((c[0] - a[0], c[1] - a[1], c[2] - a[2]), (d[0] - b[0], d[1] - b[1], d[2] - b[2]))
        volume = normal[0] * a[0] + normal[1] * a[1] + normal[2] * a[2]
        if abs(volume) < 1e-6:
            continue
        edges = (_cross(a, b), _cross(b, c), _cross(c, d), _cross(d, a))
        top, bottom = 0, rows
        if min(a[2], b[2], c[2], d[2]) > 0:
            heights = (a[1] / a[2], b[1] / b[2], c[1] / c[2], d[1] / d[2])
            top, bottom = _between(min(heights), max(heights), rows)
        red, green, blue = colours[index, 0], colours[index, 1], colours[index, 2]
        slope = normal[0] / volume
        for row in range(top, bottom):
            low, high = 0.0, float(columns)
            for edge in edges:
                rest = edge[1] * (row + 0.5) + edge[2]
                if edge[0] * volume > 0:
                    low = max(low, -rest / edge[0])
                elif edge[0] * volume < 0:
                    high = min(high, -rest / edge[0])
                elif rest * volume < 0:
                    high = 0.0
            start, stop = _between(low, high, columns)
            _touch(touched, rows // len(touched), row, start, stop)
            nearness = (normal[0] * 0.5 + normal[1] * (row + 0.5) + normal[2]) / volume
            for column in range(start, stop):
                covered += _paint(grid[row, column], brush, nearness + slope * column, red, green, blue)
    return covered


@kernel(_GRID, _PLANE, record(BRUSH), _TABLE, types.float64[:, :, ::1], _TABLE, types.float64[::1])
def draw_capsules(
    grid: Records, touched: Image, brush: Record, matrix: Floats, points: Floats, colours: Floats, radii: Floats
) -> int:
    """Returns the samples covered, hidden or not. Radii are in samples at a depth of 1 m."""
    rows, columns = grid.shape
    covered = 0
    for index in range(len(points)):
        a, b = _seen(matrix, points[index, 0]), _seen(matrix, points[index, 1])
        if min(a[2], b[2]) < 1:
            continue
        radius = 2 * radii[index] / (a[2] + b[2])
        tall = radius * brush.squash
        ax, ay, bx, by = a[0] / a[2], a[1] / a[2], b[0] / b[2], b[1] / b[2]
        top, bottom = _between(min(ay, by) - tall, max(ay, by) + tall, rows)
        start, stop = _between(min(ax, bx) - radius, max(ax, bx) + radius, columns)
        # From here on, lengths are in radii.
        across, down = (bx - ax) / radius, (by - ay) / tall
        per_length, per_radius = 1 / (across * across + down * down + 1e-9), 1 / radius
        thickness = radii[index] / math.hypot(matrix[0, 0], matrix[0, 1])  # m, roughly
        for row in range(top, bottom):
            _touch(touched, rows // len(touched), row, start, stop)
            y = (row + 0.5 - ay) / tall
            for column in range(start, stop):
                x = (column + 0.5 - ax) * per_radius
                along = min(max((x * across + y * down) * per_length, 0.0), 1.0)
                dx, dy = x - along * across, y - along * down
                bulge = 1 - dx * dx - dy * dy
                if bulge > 0:
                    light = 0.82 + 0.16 * bulge - 0.16 * dy - 0.08 * dx
                    red, green, blue = colours[index, 0] * light, colours[index, 1] * light, colours[index, 2] * light
                    depth = a[2] + along * (b[2] - a[2]) - bulge * thickness
                    covered += _paint(grid[row, column], brush, 1 / depth, red, green, blue)
    return covered


@kernel(_GRID, _GRID, _PLANE, types.uint8[:, :, ::1], _PLANE, types.int64[::1])
def develop(
    grid: Records, backdrop: Records, touched: Image, picture: Image, mask: Image, seen: NDArray[np.int64]
) -> None:
    """Average the touched pixels into a BGR picture, count each mover's samples, and put the backdrop back."""
    samples = len(grid) // len(touched)
    area = samples * samples
    for y in range(touched.shape[0]):
        for x in range(touched.shape[1]):
            if not touched[y, x]:
                continue
            touched[y, x] = 0
            red = green = blue = moving = tinted = 0
            for row in range(y * samples, (y + 1) * samples):
                for column in range(x * samples, (x + 1) * samples):
                    sample = grid[row, column]
                    red, green, blue = red + sample.red, green + sample.green, blue + sample.blue
                    if sample.label >= FIRST_MOVER:
                        seen[sample.label - FIRST_MOVER] += 1
                        moving += 1
                    elif sample.tints & ~backdrop[row, column].tints:
                        tinted += 1
                    grid[row, column] = backdrop[row, column]
            picture[y, x, 0], picture[y, x, 1], picture[y, x, 2] = blue / area, green / area, red / area
            mask[y, x] = MOVING if 2 * moving >= area else SHADED if tinted and 2 * (moving + tinted) >= area else 0
