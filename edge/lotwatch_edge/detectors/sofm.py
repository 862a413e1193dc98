"""The self-organising feature map: is this place, with this motion and this recent past, like any that it knows?"""

import numpy as np
from numba import int16, int32
from numpy.typing import NDArray

from lotwatch_edge.detectors.bays import TRIP, shown_evidence
from lotwatch_edge.detectors.detector import Evidence, Finding
from lotwatch_edge.detectors.fixed import ONE, clamp, remember
from lotwatch_edge.detectors.ground import OFF_GROUND
from lotwatch_edge.detectors.motion import STEP, Steps
from lotwatch_edge.detectors.places import STILL, Grid, cell, share_of_pace
from lotwatch_edge.detectors.speed import running
from lotwatch_edge.kernels import Record, Records, kernel, record, step
from lotwatch_edge.model.learned import INPUT_LIMIT, INPUTS, SPREAD, Learned
from lotwatch_edge.sightings import MAX_TRACKS
from lotwatch_edge.vision.shapes import root

GAIN_BITS = 16
SHARPNESS_BITS = 8
FARTHEST = 32 * SPREAD  # along one input
MOST_NOVEL = 16 * ONE  # limits what one wild step can add
MEMORY_STEPS = 12
LONGEST_REST_STEPS = 32
RUNNING = 8 * ONE // 5  # of the usual pace

Vectors = NDArray[np.int16]
Integers = NDArray[np.int32]

_KNOWN = np.dtype(TRIP.descr + [(name, np.int32) for name in ("rest", "off_ground", "turned", "speed")])


class Sofm:
    """Evidence is the recent distance from the best unit: ONE is that unit's own spread."""

    def __init__(self, learned: Learned) -> None:
        self._known = np.zeros(MAX_TRACKS, _KNOWN)
        self._arrays = (
            *(learned.gains, learned.weights, learned.sharpness, learned.rarity, learned.paces, learned.remoteness),
            *(np.zeros(INPUTS, np.int16), np.zeros(len(learned.rarity), np.int32), self._known),
        )

    def update(self, steps: Steps, evidence: Evidence) -> None:
        _weigh(steps, *self._arrays, evidence)

    def explain(self, slot: int) -> Finding:
        known = self._known[slot]
        if known["speed"] >= RUNNING:
            return running(known["speed"])
        if known["off_ground"]:
            return OFF_GROUND
        if known["turned"]:
            return Finding("unusual_route", "Turned sharply where people do not usually turn.")
        return Finding("unusual_route", "Moving in a direction or at a speed that is unusual here.")


@step
def _fill_vector(motion: Record, gains: Integers, vector: Vectors) -> None:
    values = (
        motion.x,
        motion.y,
        motion.vx,
        motion.vy,
        motion.trace_vx,
        motion.trace_vy,
        motion.drift_x,
        motion.drift_y,
    )
    for index in range(INPUTS):
        vector[index] = clamp(values[index] * gains[index] >> GAIN_BITS, INPUT_LIMIT)


@step
def _squared_spreads(value: np.int16, weight: np.int16, sharpness: np.int16) -> np.int32:
    # The casts keep the lanes narrow.
    spreads = np.int32(abs(np.int16(value - weight)) * sharpness) >> SHARPNESS_BITS
    near = min(np.int32(spreads), np.int32(FARTHEST))
    return np.int32(near * near)


@step
def _least_cost(vector: Vectors, weights: Vectors, sharpness: Vectors, rarity: Integers, costs: Integers) -> int:
    for unit in range(len(costs)):
        costs[unit] = rarity[unit]
    for index in range(INPUTS):
        value = vector[index]
        for unit in range(len(costs)):
            costs[unit] += _squared_spreads(value, weights[index, unit], sharpness[index, unit])
    least = costs[0]
    for unit in range(len(costs)):
        least = min(least, costs[unit])
    return int(least)


@kernel(record(STEP)[::1], int32[::1], int16[:, ::1])
def fill_vectors(steps: Records, gains: Integers, vectors: Vectors) -> None:
    """What the map is shown for each step; for training."""
    for index, motion in enumerate(steps):
        _fill_vector(motion, gains, vectors[index])


@kernel(
    record(STEP)[::1],
    *(int32[::1], int16[:, ::1], int16[:, ::1], int32[::1], int32[:, :, ::1], int32[:, ::1]),
    *(int16[::1], int32[::1], record(_KNOWN)[::1], int32[::1]),
)
def _weigh(
    steps: Records,
    gains: Integers,
    weights: Vectors,
    sharpness: Vectors,
    rarity: Integers,
    paces: Grid,
    remoteness: Grid,
    vector: Vectors,
    costs: Integers,
    slots: Records,
    evidence: Evidence,
) -> None:
    for index, motion in enumerate(steps):
        known = slots[motion.slot]
        if motion.age == 0:
            known.evidence = known.rest = 0
        # A stop is the dwell detector's to judge, and it upsets the traces for a while afterwards.
        still = share_of_pace(paces, motion, motion.vx, motion.vy) < STILL
        known.rest = min(LONGEST_REST_STEPS, known.rest + 2) if still else max(0, known.rest - 1)
        if not known.rest:
            _fill_vector(motion, gains, vector)
            novelty = min(MOST_NOVEL, root(_least_cost(vector, weights, sharpness, rarity, costs)) * ONE // SPREAD)
            known.evidence = remember(known.evidence, novelty // motion.doubt, MEMORY_STEPS, motion.clear)
            if known.evidence >= known.held:  # evidence that was held back is explained as it was at its peak
                known.off_ground = remoteness[cell(remoteness, motion)] > ONE // 2
                known.speed = share_of_pace(paces, motion, motion.trace_vx, motion.trace_vy)
                known.turned = motion.vx * motion.drift_x + motion.vy * motion.drift_y < 0
        evidence[index] = shown_evidence(known, motion, paces, remoteness)
