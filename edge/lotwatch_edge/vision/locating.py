"""Where each matched object is in this frame, and what that teaches about it."""

from lotwatch_edge.kernels import Record, step
from lotwatch_edge.vision.kinds import PERSON, VEHICLE, is_bulky, is_upright
from lotwatch_edge.vision.objects import approach, bounds, box_of, is_walker, take_shape, touches_edge
from lotwatch_edge.vision.scene import person_area, stature
from lotwatch_edge.vision.shapes import ONE, PIXEL, centroid, extent, length
from lotwatch_edge.vision.silhouettes import NONE

_SUPPORTED = ONE // 8  # with less of it in view than this, an object is unseen
_KNOWN_LOOKS = 2  # frames of appearance that make a template worth searching with
_POSITION_MS = 40  # time constants
_VELOCITY_MS = 500
_SIZE_MS = 400
_DOUBTED_MS = 400  # as a phantom
_HALTING_MS = 2500  # of an unseen object


@step
def predict(thing: Record, scene: Record) -> None:
    before = stature(scene, thing.y)
    thing.x += thing.velocity_x * scene.elapsed // 1000
    thing.y += thing.velocity_y * scene.elapsed // 1000
    if before:
        after = stature(scene, thing.y)
        thing.width, thing.height = thing.width * after // before, thing.height * after // before
        if (
            thing.kind == PERSON
            and not thing.clear
            and thing.height < after * 7 // 8
            and not touches_edge(box_of(thing), scene.width, scene.height)
        ):
            growth = approach(thing.height, after * 7 // 8, scene.elapsed, _SIZE_MS) - thing.height
            thing.height, thing.y, thing.drop = thing.height + growth, thing.y + growth // 2, 0
    thing.found_x, thing.found_y = thing.x, thing.y
    thing.age += scene.elapsed


@step
def is_whole(thing: Record, shape: Record, scene: Record) -> bool:
    """Whether a shape that is an object's alone can be taken for all of it and nothing more."""
    width, height = extent(shape)
    person = stature(scene, thing.y)
    if thing.kind == VEHICLE or (not is_walker(thing) and (person == 0 or is_bulky(shape, scene))):
        return True
    if touches_edge(bounds(shape), scene.width, scene.height):
        return person == 0 or (width * PIXEL < person * 3 // 4 and height * PIXEL < person * 3 // 2)
    if person and (not is_upright(shape) or 2 * shape.area > 3 * person_area(scene, max(person, thing.height))):
        return False
    if abs(height * PIXEL - thing.height) <= thing.height // 6 + PIXEL:
        return True
    return person == 0 or abs(height * PIXEL - person) < abs(thing.height - person)


@step
def measure(thing: Record, shape: Record, scene: Record) -> bool:
    """Take an object's position from its shape if that can be trusted; otherwise it must be searched for."""
    thing.clear = not thing.shared and not (thing.unseen and is_walker(thing)) and is_whole(thing, shape, scene)
    if shape.area == 0 or not (thing.clear or thing.looks < _KNOWN_LOOKS):
        return False
    x, y = centroid(shape)
    thing.found_x, thing.support = x, ONE
    if not thing.clear and not (thing.kind != PERSON and is_bulky(shape, scene)):
        thing.found_y = shape.top * PIXEL + thing.height // 2
        return True
    take_shape(thing, shape)
    thing.alone += 1
    width, height = extent(shape)
    quick = thing.kind != PERSON or touches_edge(bounds(shape), scene.width, scene.height)
    constant = _SIZE_MS // 4 if quick else _SIZE_MS
    thing.width = approach(thing.width, width * PIXEL, scene.elapsed, constant)
    thing.height = approach(thing.height, height * PIXEL, scene.elapsed, constant)
    thing.drop = approach(thing.drop, y - (shape.top + shape.bottom) * PIXEL // 2, scene.elapsed, constant)
    thing.found_y = y - thing.drop
    return True


@step
def correct(thing: Record, scene: Record) -> None:
    """Move the object toward where it was found, as far as that can be trusted."""
    elapsed = scene.elapsed
    if thing.home == NONE:
        thing.lost += elapsed
        thing.support = thing.clear = 0
    else:
        thing.lost = 0
        trust = min(ONE // 4 + 2 * thing.support, ONE)
        miss_x, miss_y = thing.found_x - thing.x, thing.found_y - thing.y
        gain = trust * elapsed // (elapsed + _POSITION_MS) if thing.steps > 1 else ONE
        thing.x += miss_x * gain // ONE
        thing.y += miss_y * gain // ONE
        span = elapsed + min(thing.age - elapsed, _VELOCITY_MS)
        trust = min(2 * thing.support, ONE)
        thing.velocity_x += miss_x * 1000 * trust * gain // (span * ONE * ONE)
        thing.velocity_y += miss_y * 1000 * trust * gain // (span * ONE * ONE)
        thing.steps += 1
    if thing.support < _SUPPORTED or thing.haunted > _DOUBTED_MS:
        thing.unseen += elapsed
        thing.velocity_x = approach(thing.velocity_x, 0, elapsed, _HALTING_MS)
        thing.velocity_y = approach(thing.velocity_y, 0, elapsed, _HALTING_MS)
        return
    thing.unseen, thing.seen_x, thing.seen_y = 0, thing.x, thing.y
    if 2 * thing.support > ONE:
        thing.seen_velocity_x, thing.seen_velocity_y = thing.velocity_x, thing.velocity_y
    thing.travelled = max(thing.travelled, ONE * length(thing.x - thing.born_x, thing.y - thing.born_y) // thing.height)
    thing.resting += elapsed
    if (
        length(thing.x - thing.rest_x, thing.y - thing.rest_y)
        > min(thing.height, stature(scene, thing.y) or thing.height) // 5
    ):
        thing.rest_x, thing.rest_y, thing.resting = thing.x, thing.y, 0
