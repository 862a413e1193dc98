"""What the tracker remembers about each object, and its box."""

import numpy as np

from lotwatch_edge.kernels import Record, step
from lotwatch_edge.vision.shapes import ONE, PIXEL, SHAPE_FIELDS, add_shape, empty

# An object is a shape, as last seen alone, with these. Lengths are in PIXELs and times in ms.
_STATE = [
    "steps",  # frames in which it was seen; 0 marks a free slot
    "track",  # 0 until it is confirmed
    "x",  # the centre of its box
    "y",
    "width",
    "height",
    "velocity_x",  # a second
    "velocity_y",
    "drop",  # of its centroid below the centre of its box
    "age",
    "unseen",  # since anything in the picture was its own
    "lost",  # since it was in any silhouette
    "seen_x",  # where it was last seen
    "seen_y",
    "seen_velocity_x",
    "seen_velocity_y",
    "born_x",
    "born_y",
    "travelled",  # its furthest from there, in ONEs of its height
    "rest_x",  # where it last came to rest
    "rest_y",
    "resting",  # for how long
    "strides",  # fifths of its height that it has moved while looking like a person
    "haunted",  # for how long it has been a phantom
    "alone",  # frames in which it was clear
    "looks",  # frames that its appearance was learned from
    "votes",  # for a person above 0, for a vehicle below
    "kind",
    # About this frame only.
    "home",  # the silhouette that it is matched to first, or NONE
    "surplus",  # 1: its silhouette is explained as well without it
    "shared",  # 1: with other objects
    "clear",  # 1: seen alone and whole
    "support",  # how much of it is in view, in ONEs
    "found_x",
    "found_y",
]
OBJECT = np.dtype([*SHAPE_FIELDS, *((name, np.int64) for name in _STATE)], align=True)

Box = tuple[int, int, int, int]  # left, top, right, bottom


@step
def is_transient(thing: Record) -> bool:
    return bool(thing.track == 0)


@step
def box_of(thing: Record) -> Box:
    """In whole pixels."""
    x, y = thing.x + PIXEL // 2, thing.y + PIXEL // 2
    half_width, half_height = thing.width // 2, thing.height // 2
    return (x - half_width) // PIXEL, (y - half_height) // PIXEL, (x + half_width) // PIXEL, (y + half_height) // PIXEL


@step
def bounds(shape: Record) -> Box:
    return shape.left, shape.top, shape.right, shape.bottom


@step
def gap(one: Box, other: Box) -> tuple[int, int]:
    """Across and down; negative where the boxes overlap."""
    return max(one[0], other[0]) - min(one[2], other[2]), max(one[1], other[1]) - min(one[3], other[3])


@step
def share_inside(inner: Box, outer: Box) -> int:
    across, down = gap(inner, outer)
    return ONE * min(across, 0) * min(down, 0) // max((inner[2] - inner[0]) * (inner[3] - inner[1]), 1)


@step
def touches_edge(box: Box, width: int, height: int) -> bool:
    return box[0] <= 0 or box[1] <= 0 or box[2] >= width or box[3] >= height


@step
def approach(value: int, target: int, elapsed: int, constant: int) -> int:
    """One step of a first-order filter with this time constant."""
    return value + ((target - value) * elapsed + (elapsed + constant) // 2) // (elapsed + constant)


@step
def take_shape(thing: Record, shape: Record) -> None:
    empty(thing)
    add_shape(thing, shape)


@step
def is_walker(thing: Record) -> bool:
    """Has walked its own height, which pieces of cars, ghosts and swaying branches do not."""
    return bool(thing.strides >= 5)
