"""Person, vehicle or unknown, from shape and from size against the perspective."""

from lotwatch_edge.kernels import Record, Records, step
from lotwatch_edge.sightings import Kind
from lotwatch_edge.vision.matching import OUT_OF_REACH
from lotwatch_edge.vision.objects import is_transient, is_walker
from lotwatch_edge.vision.scene import person_area, stature, touches_edge
from lotwatch_edge.vision.shapes import ONE, PIXEL, bounds, centroid, extent, length
from lotwatch_edge.vision.silhouettes import NONE
from lotwatch_hw.frames import Image

UNKNOWN, PERSON, VEHICLE = int(Kind.UNKNOWN), int(Kind.PERSON), int(Kind.VEHICLE)

_DECIDED_MS = 300  # of votes one way
_MOVING_MS = 1000  # since its last stride
_FLURRY = 4  # specks at once
_MEMORY_MS = 3000


@step
def is_upright(shape: Record) -> bool:
    """Has the proportions of one whole person."""
    width, height = extent(shape)
    return height >= 8 and 3 * height < 20 * width < 14 * height and height**2 < 11 * shape.area < 4 * height**2


@step
def is_bulky(shape: Record, scene: Record) -> bool:
    """Is made of long unbroken rows, or lies down, as a vehicle does. A group's rows break at heads and legs."""
    width, height = extent(shape)
    run = shape.sum_run * PIXEL // shape.area
    person = stature(scene, centroid(shape)[1])
    if 10 * width < 6 * height or 3 * shape.area < width * height:
        return False
    if person == 0:
        return height >= 8 and 10 * run > 6 * height * PIXEL and 10 * shape.area > 6 * width * height
    if 10 * shape.tops > 13 * shape.runs and width * PIXEL > person and shape.area > 2 * person_area(scene, person):
        return True
    return bool(4 * run > 3 * person and shape.area > 3 * person_area(scene, person))


@step
def is_speck(silhouette: Record, scene: Record) -> bool:
    """Is bright all over, and too small or too round for a person: a flake, a drop or a moth."""
    if not silhouette.bright:
        return False
    person = stature(scene, centroid(silhouette)[1])
    width, height = extent(silhouette)
    if is_upright(silhouette) and 2 * width <= height:
        return bool(4 * height * PIXEL < 3 * person or height < 12 or 7 * silhouette.area < height**2)
    return bool(silhouette.area < max(person_area(scene, person), scene.width * scene.height // 400))


@step
def mark_specks(silhouettes: Records, scene: Record) -> None:
    """Where there are many specks it is raining or snowing. A lone one may be a white shirt behind a car."""
    count = 0
    for silhouette in silhouettes:
        count += is_speck(silhouette, scene)
    for silhouette in silhouettes:
        silhouette.speck |= count >= _FLURRY and is_speck(silhouette, scene)


@step
def gather_vehicles(objects: Records, silhouettes: Records, matrix: Image, scene: Record) -> None:
    """A vehicle comes into view in pieces, which pass for people. Once they join up, one object takes them all."""
    for column, silhouette in enumerate(silhouettes):
        people, person = 0, stature(scene, centroid(silhouette)[1])
        for thing in objects:
            people += thing.home == column and thing.kind == PERSON and not is_transient(thing)
        silhouette.bulky = is_bulky(silhouette, scene) and 2 * silhouette.area > 3 * people * person_area(scene, person)
        if person == 0 or not silhouette.bulky:
            continue
        keeper, keeper_rank = NONE, 0
        for row, thing in enumerate(objects):
            rank = 1 + thing.age + ((thing.kind == VEHICLE) << 40)
            if thing.home == column and thing.kind != PERSON and rank > keeper_rank:
                keeper, keeper_rank = row, rank
        for row, thing in enumerate(objects):
            is_known = (is_walker(thing) and not thing.unproven) or _has_driven(thing)
            if thing.home != column or row == keeper or is_known:
                continue
            thing.home, matrix[row, column] = NONE, OUT_OF_REACH
            if is_transient(thing) or thing.votes < 0:  # any other may be a passenger, and is waited for
                thing.steps = 0


@step
def _has_driven(thing: Record) -> bool:
    return bool(thing.kind == VEHICLE and length(thing.x - thing.born_x, thing.y - thing.born_y) > 2 * thing.height)


@step
def _likeness_to_person(thing: Record, shape: Record, silhouette: Record, scene: Record) -> int:
    """What this frame says: from ONE for surely a person to minus ONE for surely a vehicle."""
    person = stature(scene, thing.y)
    if is_bulky(shape, scene) and (silhouette.bulky or not thing.shared):
        return 0 if is_walker(thing) and not thing.clear else -ONE
    if thing.clear and is_upright(shape) and 3 * extent(shape)[1] * PIXEL > 2 * person:
        return ONE
    if silhouette.bulky or touches_edge(bounds(silhouette), scene):
        return 0
    if person == 0:
        return ONE // 2 * (extent(shape)[0] < extent(shape)[1])
    if thing.kind == VEHICLE:  # perhaps it was a crowd
        return ONE // 2
    return int(min(thing.support, 2 * ONE * shape.area // person_area(scene, person)) * 3 // 4)


@step
def classify(thing: Record, shape: Record, silhouette: Record, scene: Record) -> None:
    """Vote on what an object is, from the frames in which it moves."""
    if (silhouette.still and not silhouette.bulky) or thing.resting > _MOVING_MS:
        return
    weight = scene.elapsed * _likeness_to_person(thing, shape, silhouette, scene) // ONE
    thing.votes = min(max(thing.votes + weight, -_MEMORY_MS), _MEMORY_MS)
    if abs(thing.votes) >= _DECIDED_MS:
        thing.kind = PERSON if thing.votes > 0 else VEHICLE
    thing.walked = 0 if thing.kind == VEHICLE else thing.walked + max(weight, 0) * (thing.track != 0)
