"""Four plain measures of a step, each sharper than the map at one thing.

Each gives a gain: ONE counts the step's whole time against the track, and what is below zero takes time back.
"""

from lotwatch_edge.detectors.fixed import ONE
from lotwatch_edge.detectors.places import STILL
from lotwatch_edge.kernels import Record, step

# Shares of the usual pace.
BRISK = 3 * ONE // 2
PURPOSEFUL = 3 * ONE // 4

STEADY = 9 * ONE // 10  # of a walk's own pace

TRODDEN = 3 * ONE // 20  # heights from the training paths
OFF, FAR_OFF = ONE // 2, 6 * ONE // 5
FORGIVEN = ONE // 12  # walking on takes back lost time slowly, so that one stop after another adds up


@step
def off_ground(motion: Record) -> int:
    """Walking where the training paths do not go."""
    if motion.pace < STILL:
        return 0
    return int(ONE * (min(motion.remoteness, FAR_OFF) - TRODDEN) // (OFF - TRODDEN))


@step
def hurry(motion: Record) -> int:
    """Going faster than people do here. It is capped, so that a short slide of the tracker is no run."""
    return int(min(motion.pace - BRISK, ONE))


@step
def delay(motion: Record) -> int:
    """Getting nowhere, which counts for less where people often wait."""
    lost = ONE - ONE * min(motion.pace, motion.drift_pace) // PURPOSEFUL
    return int(lost * motion.impatience // ONE if lost > 0 else max(lost // 4, -FORGIVEN))


@step
def weaving(motion: Record) -> int:
    """Moving, yet not getting on: from side to side, or to and fro."""
    if motion.pace < STILL:
        return 0
    lost = ONE - ONE * motion.trace_pace // PURPOSEFUL
    steady = min(motion.trace_pace, motion.drift_pace) * ONE > STEADY * motion.pace  # a slow walk may be a straight one
    return int(max(min(lost, 0) if steady else lost, -FORGIVEN))
