"""Person, vehicle or unknown, from shape and from size against the perspective."""

from lotwatch_edge.kernels import Record, step
from lotwatch_edge.sightings import Kind
from lotwatch_edge.vision.scene import stature
from lotwatch_edge.vision.shapes import PIXEL, centroid, extent

UNKNOWN, PERSON, VEHICLE = int(Kind.UNKNOWN), int(Kind.PERSON), int(Kind.VEHICLE)

_DECIDED_MS = 300  # of votes one way
_MEMORY_MS = 3000


@step
def person_area(height: int) -> int:
    """In pixels, for a height in PIXELs."""
    return height * height // (5 * PIXEL * PIXEL)


@step
def is_upright(shape: Record) -> bool:
    """Has the proportions of one whole person."""
    width, height = extent(shape)
    return height >= 8 and 2 * height < 10 * width < 7 * height and 9 * shape.area > height * height


@step
def is_bulky(shape: Record, scene: Record) -> bool:
    """Is made of long unbroken rows, as a vehicle is. A group's rows break up at heads and legs."""
    width, height = extent(shape)
    run = shape.sum_run * PIXEL // shape.area
    person = stature(scene, centroid(shape)[1])
    if person == 0:
        return height >= 8 and 10 * run > 7 * height * PIXEL and 10 * shape.area > 6 * width * height
    return bool(4 * run > 3 * person and shape.area > 2 * person_area(person))


@step
def vote(thing: Record, weight_ms: int) -> None:
    thing.votes = min(max(thing.votes + weight_ms, -_MEMORY_MS), _MEMORY_MS)
    if abs(thing.votes) >= _DECIDED_MS:
        thing.kind = PERSON if thing.votes > 0 else VEHICLE
