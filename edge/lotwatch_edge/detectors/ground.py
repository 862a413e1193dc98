"""Straying from the ground that people use."""

import numpy as np
from numba import int32

from lotwatch_edge.detectors.bays import TRIP, shown_evidence
from lotwatch_edge.detectors.detector import Evidence, Finding
from lotwatch_edge.detectors.fixed import remember
from lotwatch_edge.detectors.motion import STEP, Steps
from lotwatch_edge.detectors.places import Grid, cell
from lotwatch_edge.kernels import Records, kernel, record
from lotwatch_edge.model.learned import Learned
from lotwatch_edge.sightings import MAX_TRACKS

MEMORY_STEPS = 16
OFF_GROUND = Finding("unusual_place", "Walking where people do not usually go.")


class Ground:
    """Evidence is the recent distance from the nearest training path: ONE is a person's height."""

    def __init__(self, learned: Learned) -> None:
        self._arrays = learned.paces, learned.remoteness, np.zeros(MAX_TRACKS, TRIP)

    def update(self, steps: Steps, evidence: Evidence) -> None:
        _weigh(steps, *self._arrays, evidence)

    def explain(self, slot: int) -> Finding:
        return OFF_GROUND


@kernel(record(STEP)[::1], int32[:, :, ::1], int32[:, ::1], record(TRIP)[::1], int32[::1])
def _weigh(steps: Records, paces: Grid, remoteness: Grid, trips: Records, evidence: Evidence) -> None:
    for index, motion in enumerate(steps):
        trip = trips[motion.slot]
        now = remoteness[cell(remoteness, motion)] // motion.doubt
        trip.evidence = remember(trip.evidence if motion.age else 0, now, MEMORY_STEPS, motion.clear)
        evidence[index] = shown_evidence(trip, motion, paces, remoteness)
