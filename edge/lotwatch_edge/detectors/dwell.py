"""Getting nowhere: standing, wandering about, or stopping at one car after another."""

import numpy as np
from numba import int32

from lotwatch_edge.detectors.detector import Evidence, Finding
from lotwatch_edge.detectors.fixed import ONE
from lotwatch_edge.detectors.motion import STEP, STEP_MS, STEPS_A_SECOND, Steps
from lotwatch_edge.detectors.places import STILL, Grid, cell, share_of_pace
from lotwatch_edge.kernels import Record, Records, kernel, record, step
from lotwatch_edge.model.learned import Learned
from lotwatch_edge.sightings import MAX_TRACKS
from lotwatch_edge.vision.shapes import length

# Shares of the usual pace.
WALKING = 11 * ONE // 20
PURPOSEFUL = 3 * ONE // 4

STOP_STEPS = 6  # standing for this long is a stop
FORGIVING = 4  # walking on takes back lost time this many times more slowly
MOST_LOST_MS = 86_400_000

_DWELT = np.dtype([(name, np.int32) for name in ("lost_ms", "steps", "stood", "still", "stops", "stop_x", "stop_y")])


class Dwell:
    """Evidence is the time lost against walking on at the usual pace, in milliseconds."""

    def __init__(self, learned: Learned) -> None:
        self._paces = learned.paces
        self._impatience = learned.impatience
        self._dwelt = np.zeros(MAX_TRACKS, _DWELT)

    def update(self, steps: Steps, evidence: Evidence) -> None:
        _weigh(steps, self._paces, self._impatience, self._dwelt, evidence)

    def explain(self, slot: int) -> Finding:
        dwelt = self._dwelt[slot]
        seconds, stood = round(dwelt["steps"] / STEPS_A_SECOND), round(dwelt["stood"] / STEPS_A_SECOND)
        if dwelt["stops"] >= 2:
            return Finding("prowling", f"Stopped at {dwelt['stops']} places in {seconds} s.")
        if 2 * stood >= seconds:
            return Finding("loitering", f"Stood about for {stood} s where people do not usually wait so long.")
        return Finding("wandering", f"Moved about for {seconds} s without getting far.")


@step
def _note_stops(dwelt: Record, motion: Record, speed: int) -> None:
    if speed > WALKING:
        dwelt.still = 0
    elif speed < STILL:
        dwelt.stood += 1
        dwelt.still += 1
        elsewhere = length(motion.x - dwelt.stop_x, motion.y - dwelt.stop_y) > motion.height
        if dwelt.still == STOP_STEPS and (elsewhere or dwelt.stops == 0):
            dwelt.stops += 1
            dwelt.stop_x, dwelt.stop_y = motion.x, motion.y


@kernel(record(STEP)[::1], int32[:, :, ::1], int32[:, ::1], record(_DWELT)[::1], int32[::1])
def _weigh(steps: Records, paces: Grid, impatience: Grid, slots: Records, evidence: Evidence) -> None:
    for index, motion in enumerate(steps):
        dwelt = slots[motion.slot]
        if motion.age == 0 or dwelt.lost_ms == 0:
            dwelt.lost_ms = dwelt.steps = dwelt.stood = dwelt.still = dwelt.stops = 0
        dwelt.steps += 1
        speed = share_of_pace(paces, motion, motion.vx, motion.vy)
        drift = share_of_pace(paces, motion, motion.drift_x, motion.drift_y)
        _note_stops(dwelt, motion, speed)
        lost_ms = STEP_MS * (PURPOSEFUL - min(ONE, speed, drift)) // PURPOSEFUL
        if lost_ms > 0:
            lost_ms = lost_ms * impatience[cell(impatience, motion)] // (ONE * motion.doubt * motion.doubt)
        else:
            lost_ms //= FORGIVING
        dwelt.lost_ms = max(0, min(MOST_LOST_MS, dwelt.lost_ms + lost_ms))
        evidence[index] = dwelt.lost_ms
