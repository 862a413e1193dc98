"""What a track has done, in words for an operator. Several detectors see each kind, so the first does not name it."""

from typing import NamedTuple

import numpy as np

from lotwatch_edge.detectors.fixed import ONE, towards
from lotwatch_edge.detectors.manner import BRISK
from lotwatch_edge.detectors.motion import STEPS_A_SECOND
from lotwatch_edge.detectors.places import STILL
from lotwatch_edge.kernels import Record, step
from lotwatch_edge.vision.shapes import length

WALKING = 11 * ONE // 20  # of the usual pace
STOP_STEPS = 6  # standing for this long is a stop
PACE_STEPS = 8
TELLING = 0.5  # of a detector's threshold
LATELY_STEPS = 10 * STEPS_A_SECOND

# All but `pace` and `turned` count from when the track began to lose time.
STORY = np.dtype([(name, np.int32) for name in ("pace", "turned", "steps", "stood", "still", "stops", "x", "y")])


class Finding(NamedTuple):
    kind: str
    reason: str


@step
def note_step(story: Record, motion: Record, delayed: bool) -> None:
    if motion.age == 0:
        story.pace, story.turned = motion.pace, 0
    if motion.age == 0 or not delayed:
        story.steps = story.stood = story.still = story.stops = 0
    story.pace = towards(story.pace, motion.pace, PACE_STEPS)
    turning = motion.pace > STILL and 2 * (motion.vx * motion.drift_x + motion.vy * motion.drift_y) < length(
        motion.vx, motion.vy
    ) * length(motion.drift_x, motion.drift_y)
    story.turned = LATELY_STEPS if turning else max(0, story.turned - 1)
    story.steps += 1
    if motion.pace > WALKING:
        story.still = 0
    elif motion.pace < STILL:
        story.stood += 1
        story.still += 1
        elsewhere = length(motion.x - story.x, motion.y - story.y) > motion.height
        if story.still == STOP_STEPS and (elsewhere or story.stops == 0):
            story.stops += 1
            story.x, story.y = motion.x, motion.y
    motion.stops = story.stops


def explain(story: np.void, shares: dict[str, float], went_back: bool, tempo: int) -> Finding:
    """`shares` are of each detector's threshold."""
    first = max(shares, key=shares.__getitem__)
    seconds, stood = (round(story[name] / STEPS_A_SECOND / tempo) for name in ("steps", "stood"))
    if first == "speed" or (shares["speed"] > TELLING and story["pace"] > BRISK):
        return Finding("running", f"Moving {story['pace'] / ONE:.1f} times as fast as is usual here.")
    if story["stops"] >= 2:
        return Finding("prowling", f"Stopped at {story['stops']} places in {seconds} s, as if going from car to car.")
    if 2 * stood >= seconds > 0 and (first == "dwell" or shares["dwell"] > TELLING):
        return Finding("loitering", f"Stood about for {stood} s where people do not usually wait so long.")
    off_ground = first == "ground" or (first == "sofm" and shares["ground"] > TELLING)
    if off_ground and story["stops"]:
        return Finding("prowling", f"Left the usual paths, stopped for {stood} s and went on, as if to look at a car.")
    if first == "dwell" and shares["wander"] < TELLING:
        return Finding("loitering", f"Crept along for {seconds} s, at {story['pace'] / ONE:.1f} times the usual pace.")
    if first in ("dwell", "wander") or (shares["wander"] > TELLING and (off_ground or not went_back)):
        return Finding("wandering", f"Wandered about for {seconds} s without getting far.")
    if off_ground:
        return Finding("unusual_place", "Walking where people do not usually go.")
    if went_back:
        stop = "Stopped, then went" if story["stops"] else "Turned and went"
        return Finding("turning_back", f"{stop} back over the same ground, which people here do not.")
    if first == "hierarchy":
        return Finding("unusual_route", "Joined usual paths into a route that people here do not take.")
    if story["turned"]:
        return Finding("unusual_route", "Turned sharply where people do not usually turn.")
    return Finding("unusual_route", "Moving in a direction or at a speed that is unusual here.")
