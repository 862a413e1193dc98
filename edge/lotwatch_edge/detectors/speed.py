"""Moving faster than people do at that place."""

import numpy as np
from numba import int32

from lotwatch_edge.detectors.detector import Evidence, Finding
from lotwatch_edge.detectors.fixed import ONE, remember
from lotwatch_edge.detectors.motion import STEP, Steps
from lotwatch_edge.detectors.places import Grid, share_of_pace
from lotwatch_edge.kernels import Records, kernel, record
from lotwatch_edge.model.learned import Learned
from lotwatch_edge.sightings import MAX_TRACKS

MEMORY_STEPS = 12  # so that a short slide of the tracker counts for less than a steady run
MOST_EXCESS = 7 * ONE  # limits what one wild step can add


class Speed:
    """Evidence is the recent excess over the usual pace: ONE is twice as fast."""

    def __init__(self, learned: Learned) -> None:
        self._paces = learned.paces
        self._excess = np.zeros(MAX_TRACKS, np.int32)

    def update(self, steps: Steps, evidence: Evidence) -> None:
        _weigh(steps, self._paces, self._excess, evidence)

    def explain(self, slot: int) -> Finding:
        return running(ONE + self._excess[slot])


def running(share_of_usual: int) -> Finding:
    return Finding("running", f"Moving at least {share_of_usual / ONE:.1f} times as fast as is usual here.")


@kernel(record(STEP)[::1], int32[:, :, ::1], int32[::1], int32[::1])
def _weigh(steps: Records, paces: Grid, excess: Evidence, evidence: Evidence) -> None:
    for index, motion in enumerate(steps):
        before = excess[motion.slot] if motion.age else 0
        now = min(MOST_EXCESS, share_of_pace(paces, motion, motion.vx, motion.vy) - ONE) // motion.doubt
        excess[motion.slot] = max(0, remember(before, now, MEMORY_STEPS, motion.clear))
        evidence[index] = excess[motion.slot]
