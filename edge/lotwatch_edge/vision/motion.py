"""How objects move from frame to frame: prediction, and correction by where they were found."""

from lotwatch_edge.kernels import Record, step
from lotwatch_edge.vision.kinds import PERSON
from lotwatch_edge.vision.matching import COAST_MS
from lotwatch_edge.vision.objects import PROVING_MS, approach, box_of, is_standing
from lotwatch_edge.vision.scene import stature, touches_edge
from lotwatch_edge.vision.shapes import ONE, length
from lotwatch_edge.vision.silhouettes import NONE

_SUPPORTED = ONE // 8  # with less of it in view than this, an object is unseen
_DOUBTED_MS = 400  # as it is after this long as a phantom
_POSITION_MS = 40  # time constants
_VELOCITY_MS = 300
_SIZE_MS = 800
_HALTING_MS = 5000  # of an unseen object


@step
def predict(thing: Record, scene: Record) -> None:
    before = stature(scene, thing.y)
    thing.x += thing.velocity_x * scene.elapsed // 1000
    thing.y += thing.velocity_y * scene.elapsed // 1000
    thing.found_x, thing.found_y = thing.x, thing.y
    thing.age += scene.elapsed
    if before == 0:
        return
    person = stature(scene, thing.y)
    thing.width, thing.height = thing.width * person // before, thing.height * person // before
    if thing.kind == PERSON and not (thing.clear or is_standing(thing)) and not touches_edge(box_of(thing), scene):
        height = min(max(thing.height, person * 7 // 8), person * 5 // 4)
        width = min(max(thing.width, person // 3), person // 2)
        thing.height = approach(thing.height, height, scene.elapsed, _SIZE_MS)
        thing.width = approach(thing.width, width, scene.elapsed, _SIZE_MS)


@step
def _follow(thing: Record, elapsed: int) -> None:
    """An alpha-beta filter, which trusts a position less when little of the object is in view."""
    miss_x, miss_y = thing.found_x - thing.x, thing.found_y - thing.y
    gain = min(ONE // 4 + 2 * thing.support, ONE) * elapsed // (elapsed + _POSITION_MS) if thing.steps > 1 else ONE
    thing.x += miss_x * gain // ONE
    thing.y += miss_y * gain // ONE
    gain = gain * min(2 * thing.support, ONE) * 1000 // min(thing.age, elapsed + _VELOCITY_MS)
    thing.velocity_x += miss_x * gain // (ONE * ONE)
    thing.velocity_y += miss_y * gain // (ONE * ONE)


@step
def correct(thing: Record, scene: Record) -> None:
    elapsed = scene.elapsed
    if thing.home == NONE:
        thing.lost += elapsed
        thing.support = thing.clear = 0
        if thing.lost > COAST_MS:  # gone behind or into something in the background
            thing.resting = 0
    else:
        _follow(thing, elapsed)
        thing.lost, thing.steps = 0, thing.steps + 1
    if thing.support < _SUPPORTED or thing.haunted > _DOUBTED_MS:
        thing.unseen += elapsed
        thing.unproven = PROVING_MS if thing.lost > _DOUBTED_MS else thing.unproven
        if is_standing(thing):
            thing.velocity_x = thing.velocity_y = 0
        thing.velocity_x = approach(thing.velocity_x, 0, elapsed, _HALTING_MS)
        thing.velocity_y = approach(thing.velocity_y, 0, elapsed, _HALTING_MS)
        return
    thing.unseen, thing.seen_x, thing.seen_y = 0, thing.x, thing.y
    if 2 * thing.support > ONE:
        thing.seen_velocity_x, thing.seen_velocity_y = thing.velocity_x, thing.velocity_y
    thing.resting, thing.unproven = thing.resting + elapsed, max(0, thing.unproven - elapsed * thing.clear)
    stride = min(thing.height, stature(scene, thing.y) or thing.height) // 5
    if length(thing.x - thing.rest_x, thing.y - thing.rest_y) > stride:
        thing.rest_x, thing.rest_y, thing.resting = thing.x, thing.y, 0
