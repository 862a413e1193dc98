"""When an object becomes a track, which lost track it may be, and when it ends."""

from lotwatch_edge.kernels import Record, Records, step
from lotwatch_edge.vision.appearance import unlikeness
from lotwatch_edge.vision.kinds import VEHICLE
from lotwatch_edge.vision.levels import Plane
from lotwatch_edge.vision.objects import box_of, is_transient, is_walker, touches_edge
from lotwatch_edge.vision.shapes import ONE, PIXEL, length
from lotwatch_edge.vision.silhouettes import NONE

CONFIRMING_STEPS = 3
_CONFIRMING_MS = 200  # at high frame rates three steps are only a flicker
_CONFIRMING_TRAVEL = ONE // 8  # heights
_HIDING_MS = 8000  # how long an unseen track is waited for
_UNLIKE = 24  # levels of difference in colour that count as much as being out of reach
_HAUNTING_MS = 2000
_LEAVING_MS = 500  # and one last seen at the picture's edge
_PARKING_MS = 2000  # a vehicle joins the background after resting this long
_SETTLING_MS = 5000  # anything else
_STANDING_MS = 30 * 60 * 1000  # but someone who walked there


@step
def has_settled(thing: Record) -> bool:
    if thing.kind == VEHICLE:
        return bool(thing.resting > _PARKING_MS)
    return bool(thing.resting > (_STANDING_MS if is_walker(thing) else _SETTLING_MS))


@step
def has_ended(thing: Record, scene: Record) -> bool:
    if is_transient(thing):
        return bool(thing.unseen > 0)
    if thing.unseen and not (0 <= thing.x < scene.width * PIXEL and 0 <= thing.y < scene.height * PIXEL):
        return True
    if thing.surplus and thing.alone == 0 and thing.unseen > _LEAVING_MS:
        return True
    if thing.lost > _LEAVING_MS and touches_edge(box_of(thing), scene.width, scene.height):
        return True
    return bool(thing.unseen > (_HIDING_MS if is_walker(thing) else _HIDING_MS // 4) or thing.haunted > _HAUNTING_MS)


@step
def _off_course(thing: Record, x: int, y: int) -> int:
    """How far a point is from the line that an unseen object would have walked, had it not stopped."""
    course_x, course_y = thing.seen_velocity_x * thing.unseen // 1000, thing.seen_velocity_y * thing.unseen // 1000
    x, y = x - thing.seen_x, y - thing.seen_y
    along = min(max(ONE * (x * course_x + y * course_y) // (course_x**2 + course_y**2 + 1), 0), ONE)
    return length(x - course_x * along // ONE, y - course_y * along // ONE)


@step
def _former_self(objects: Records, row: int, templates: Plane) -> int:
    """The unseen track that a new object most likely continues, or NONE."""
    thing = objects[row]
    best, best_cost = NONE, 3 * ONE // 2
    for other_row, other in enumerate(objects):
        if other.steps == 0 or is_transient(other) or other.unseen == 0:
            continue
        if (thing.votes < 0) != (other.kind == VEHICLE):
            continue
        reach = max(thing.height, other.height) * (4000 + other.unseen) // 5000
        cost = ONE * _off_course(other, thing.born_x, thing.born_y) // reach
        cost += ONE * unlikeness(templates[row], templates[other_row]) // _UNLIKE
        if cost < best_cost:
            best, best_cost = other_row, cost
    return best


@step
def confirm(objects: Records, row: int, templates: Plane, scene: Record) -> int:
    """Make a track of an object that has lasted and moved. Returns its row, which is the old one if it is back."""
    thing = objects[row]
    if thing.steps < CONFIRMING_STEPS or thing.age < _CONFIRMING_MS:
        return row
    former_row = _former_self(objects, row, templates)
    if former_row == NONE:
        if thing.travelled >= _CONFIRMING_TRAVEL:
            scene.last_track += 1
            thing.track = scene.last_track
        return row
    former = objects[former_row]
    thing.track, thing.votes, thing.kind = former.track, former.votes, former.kind
    thing.born_x, thing.born_y, thing.travelled = former.born_x, former.born_y, former.travelled
    thing.strides, thing.alone = former.strides, former.alone
    objects[former_row] = thing
    for channel in range(templates.shape[1]):
        for cell in range(templates.shape[2]):
            templates[former_row, channel, cell] = templates[row, channel, cell]
    thing.steps, thing.home = 0, NONE
    return former_row
