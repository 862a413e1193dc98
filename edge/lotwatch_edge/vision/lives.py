"""When an object becomes a track, which lost track it may be, and when it ends."""

from lotwatch_edge.kernels import Record, Records, step
from lotwatch_edge.vision.appearance import unlikeness
from lotwatch_edge.vision.kinds import PERSON, VEHICLE
from lotwatch_edge.vision.levels import Plane
from lotwatch_edge.vision.objects import is_transient
from lotwatch_edge.vision.shapes import ONE, length
from lotwatch_edge.vision.silhouettes import NONE

CONFIRMING_STEPS = 3
_CONFIRMING_MS = 200  # at high frame rates three steps are only a flicker
_CONFIRMING_TRAVEL = ONE // 8  # heights
_HIDING_MS = 8000  # how long an unseen track is waited for
_HAUNTING_MS = 2000
PARKING_MS = 4000  # anything but a person joins the background after resting this long
_STANDING_MS = 30 * 60 * 1000  # and a person after this


@step
def has_settled(thing: Record) -> bool:
    is_person = thing.kind == PERSON and not is_transient(thing)
    return bool(thing.resting > (_STANDING_MS if is_person else PARKING_MS))


@step
def has_ended(thing: Record, scene: Record) -> bool:
    if is_transient(thing):
        return bool(thing.unseen > 0)
    outside = not (0 <= thing.x < scene.width * 256 and 0 <= thing.y < scene.height * 256)
    return bool(thing.unseen > _HIDING_MS or (thing.unseen and outside) or thing.haunted > _HAUNTING_MS)


@step
def _former_self(objects: Records, row: int, templates: Plane) -> int:
    """The unseen track that a new object most likely continues, or NONE."""
    thing = objects[row]
    best, best_cost = NONE, 2 * ONE
    for other_row, other in enumerate(objects):
        if other.steps == 0 or is_transient(other) or other.unseen == 0:
            continue
        if thing.kind + other.kind == PERSON + VEHICLE:
            continue
        height = max(thing.height, other.height)
        from_seen = length(thing.born_x - other.seen_x, thing.born_y - other.seen_y)
        from_predicted = length(thing.x - other.x, thing.y - other.y)
        reach = height * (1000 + min(other.unseen, 5000) // 2) // 2000
        cost = ONE * min(from_seen, from_predicted) // reach
        cost += ONE * unlikeness(templates[row], templates[other_row]) // 40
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
    objects[former_row] = thing
    for channel in range(templates.shape[1]):
        for cell in range(templates.shape[2]):
            templates[former_row, channel, cell] = templates[row, channel, cell]
    thing.steps, thing.home = 0, NONE
    return former_row
