"""What the tracker remembers about each object, and its box."""

import numpy as np

from lotwatch_edge.kernels import Record, record, step
from lotwatch_edge.vision.shapes import PIXEL, SHAPE_FIELDS, Box

_WALKED_MS = _STANDING_MS = 1000
PROVING_MS = 700
BANDS = 4  # of a signature, from head to feet

# An object is a shape, as last seen clearly, with these. Lengths are in PIXELs and times in ms.
_STATE = [
    "steps",  # frames in which it was matched; 0 marks a free slot
    "track",  # 0 until it is confirmed
    "x",  # the centre of its box
    "y",
    "width",
    "height",
    "velocity_x",  # a second
    "velocity_y",
    "drop",  # of its centroid below the centre of its box
    "age",
    "lost",  # since it was in any silhouette
    "unseen",  # since anything in the picture looked like it
    "haunted",  # for how long it has been a phantom
    "seen_x",  # where it was last seen, and how it was moving
    "seen_y",
    "seen_velocity_x",
    "seen_velocity_y",
    "born_x",
    "born_y",
    "rest_x",  # where it last came to rest
    "rest_y",
    "resting",  # for how long
    "walked",  # for how long it has moved while looking like a person
    "unproven",  # how much longer it must be seen whole since it was lost; till then it may be on a piece of a car
    "looks",  # frames that its template was learned from
    "votes",  # for a person above 0, for a vehicle below
    "kind",
    # About this frame only.
    "home",  # the silhouette that it is matched to first, or NONE
    "shared",  # 1: with other objects
    "surplus",  # 1: who explain it as well without this one
    "clear",  # 1: seen alone and whole
    "support",  # how much of it is in view, in ONEs
    "found_x",
    "found_y",
]
OBJECT = np.dtype(
    [
        *SHAPE_FIELDS,
        *((name, np.int64) for name in _STATE),
        ("signature", np.int32, (BANDS * 3,)),  # Y, U and V of each band
        ("signed", np.int32, (BANDS,)),  # frames that each band was learned from
    ],
    align=True,
)
OBJECTS = record(OBJECT)[::1]


@step
def is_transient(thing: Record) -> bool:
    return bool(thing.track == 0)


@step
def is_walker(thing: Record) -> bool:
    """Has been seen walking, which pieces of cars, ghosts and swaying branches have not."""
    return bool(thing.walked >= _WALKED_MS)


@step
def is_standing(thing: Record) -> bool:
    """A walker at rest, in view or covered by something else in the foreground."""
    return is_walker(thing) and bool(thing.resting > _STANDING_MS)


@step
def box_of(thing: Record) -> Box:
    x, y = thing.x + PIXEL // 2, thing.y + PIXEL // 2
    half_width, half_height = thing.width // 2, thing.height // 2
    return (x - half_width) // PIXEL, (y - half_height) // PIXEL, (x + half_width) // PIXEL, (y + half_height) // PIXEL


@step
def approach(value: int, target: int, elapsed: int, constant: int) -> int:
    """One step of a first-order filter with this time constant."""
    return value + ((target - value) * elapsed + (elapsed + constant) // 2) // (elapsed + constant)
