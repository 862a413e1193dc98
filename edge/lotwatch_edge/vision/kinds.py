"""Person, vehicle or unknown, from shape and from size against the perspective."""

from lotwatch_edge.kernels import Record, Records, step
from lotwatch_edge.sightings import Kind
from lotwatch_edge.vision.matching import OUT_OF_REACH
from lotwatch_edge.vision.objects import bounds, is_transient, is_walker, touches_edge
from lotwatch_edge.vision.scene import person_area, stature
from lotwatch_edge.vision.shapes import ONE, PIXEL, centroid, extent
from lotwatch_edge.vision.silhouettes import NONE
from lotwatch_hw.frames import Image

UNKNOWN, PERSON, VEHICLE = int(Kind.UNKNOWN), int(Kind.PERSON), int(Kind.VEHICLE)

_DECIDED_MS = 300  # of votes one way
_MEMORY_MS = 3000


@step
def is_upright(shape: Record) -> bool:
    """Has the proportions of one whole person."""
    width, height = extent(shape)
    return height >= 8 and 2 * height < 10 * width < 7 * height and height**2 < 9 * shape.area < 3.5 * height**2


@step
def is_bulky(shape: Record, scene: Record) -> bool:
    """Is made of long unbroken rows, or lies down, as a vehicle does. A group's rows break at heads and legs."""
    width, height = extent(shape)
    run = shape.sum_run * PIXEL // shape.area
    person = stature(scene, centroid(shape)[1])
    if person == 0:
        return height >= 8 and 10 * run > 6 * height * PIXEL and 10 * shape.area > 6 * width * height
    if 10 * shape.tops > 13 * shape.runs and width * PIXEL > person and shape.area > person_area(scene, person):
        return True
    return bool(4 * run > 3 * person and shape.area > 2 * person_area(scene, person))


@step
def gather_vehicles(objects: Records, silhouettes: Records, matrix: Image, scene: Record) -> None:
    """A vehicle comes into view in pieces, which pass for people. Once they join up, one object takes them all."""
    for column, silhouette in enumerate(silhouettes):
        if stature(scene, 0) == 0 or not is_bulky(silhouette, scene):
            continue
        keeper, keeper_rank = NONE, 0
        for row, thing in enumerate(objects):
            rank = 1 + thing.age + ((thing.kind == VEHICLE) << 40)
            if thing.home == column and not is_walker(thing) and rank > keeper_rank:
                keeper, keeper_rank = row, rank
        for row, thing in enumerate(objects):
            if (
                thing.home != column
                or is_walker(thing)
                or (thing.kind == VEHICLE and not is_transient(thing) and thing.travelled > 2 * ONE)
            ):
                continue
            if row != keeper:
                thing.steps, thing.home, matrix[row, column] = 0, NONE, OUT_OF_REACH
            elif thing.kind != VEHICLE:
                thing.kind, thing.votes, thing.strides = UNKNOWN, min(thing.votes, 0), 0


@step
def classify(thing: Record, shape: Record, silhouette: Record, scene: Record) -> int:
    """Vote on what an object is, from the frames that can tell. Returns the vote, in ms for a person."""
    weight = 0
    if is_bulky(shape, scene) and not (is_walker(thing) and (thing.shared or not thing.clear)):
        weight = -scene.elapsed
    elif touches_edge(bounds(silhouette), scene.width, scene.height) or thing.resting > 1000:
        return 0
    elif thing.clear and is_upright(shape):
        person = stature(scene, thing.y)
        weight = scene.elapsed * (2 * extent(shape)[1] * PIXEL > person)
    elif thing.kind != VEHICLE and stature(scene, thing.y) and not is_bulky(silhouette, scene):
        weight = scene.elapsed * thing.support // ONE
    thing.votes = min(max(thing.votes + weight, -_MEMORY_MS), _MEMORY_MS)
    if abs(thing.votes) >= _DECIDED_MS:
        thing.kind = PERSON if thing.votes > 0 else VEHICLE
    return weight
