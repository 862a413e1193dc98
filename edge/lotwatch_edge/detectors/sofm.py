"""The self-organising feature map: is this place, with this motion and this recent past, like any that it knows?"""

import numpy as np
from numba import int16, int32
from numpy.typing import NDArray

from lotwatch_edge.detectors.detector import Evidence, Finding
from lotwatch_edge.detectors.fixed import ONE, clamp, root, towards
from lotwatch_edge.detectors.motion import STEP, Steps
from lotwatch_edge.kernels import Record, Records, kernel, record, step
from lotwatch_edge.model.learned import INPUT_LIMIT, INPUTS, SPREAD, Learned
from lotwatch_edge.sightings import MAX_TRACKS

GAIN_BITS = 16
SHARPNESS_BITS = 8
FARTHEST = 32 * SPREAD  # along one input
MOST_NOVEL = 16 * ONE  # limits what one wild step can add
MEMORY_STEPS = 12

Vectors = NDArray[np.int16]
Integers = NDArray[np.int32]

# One for each pair of inputs.
_FINDINGS = (
    Finding("unusual_place", "Walking where people do not usually go."),
    Finding("unusual_route", "Moving in a direction or at a speed that is unusual here."),
    Finding("unusual_route", "Turning in a way that is unusual here."),
    Finding("unusual_route", "Taking a route that people do not usually take."),
)


class Sofm:
    """Evidence is the recent distance from the best unit: ONE is that unit's own spread."""

    def __init__(self, learned: Learned) -> None:
        self._map = (learned.gains, learned.weights, learned.sharpness, learned.rarity)
        self._costs = np.zeros(len(learned.rarity), np.int32)
        self._vector = np.zeros(INPUTS, np.int16)
        self._traces = np.zeros((MAX_TRACKS, 1 + INPUTS), np.int32)  # of the novelty, then of each input's part in it

    def update(self, steps: Steps, evidence: Evidence) -> None:
        _weigh(steps, *self._map, self._vector, self._costs, self._traces, evidence)

    def explain(self, slot: int) -> Finding:
        pairs = self._traces[slot, 1:].reshape(-1, 2).sum(axis=1)
        return _FINDINGS[int(pairs.argmax())]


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
def _best_unit(vector: Vectors, weights: Vectors, sharpness: Vectors, rarity: Integers, costs: Integers) -> int:
    for unit in range(len(costs)):
        costs[unit] = rarity[unit]
    for index in range(INPUTS):
        value = vector[index]
        for unit in range(len(costs)):
            costs[unit] += _squared_spreads(value, weights[index, unit], sharpness[index, unit])
    best, least = 0, costs[0]
    for unit in range(len(costs)):
        if costs[unit] < least:
            best, least = unit, costs[unit]
    return best


@kernel(record(STEP)[::1], int32[::1], int16[:, ::1])
def fill_vectors(steps: Records, gains: Integers, vectors: Vectors) -> None:
    """What the map is shown for each step; for training."""
    for index, motion in enumerate(steps):
        _fill_vector(motion, gains, vectors[index])


@kernel(
    record(STEP)[::1],
    *(int32[::1], int16[:, ::1], int16[:, ::1], int32[::1]),
    *(int16[::1], int32[::1], int32[:, ::1], int32[::1]),
)
def _weigh(
    steps: Records,
    gains: Integers,
    weights: Vectors,
    sharpness: Vectors,
    rarity: Integers,
    vector: Vectors,
    costs: Integers,
    traces: Integers,
    evidence: Evidence,
) -> None:
    for index, motion in enumerate(steps):
        trace = traces[motion.slot]
        if motion.age == 0:
            trace[:] = 0
        _fill_vector(motion, gains, vector)
        unit = _best_unit(vector, weights, sharpness, rarity, costs)
        memory = MEMORY_STEPS if motion.clear else 2 * MEMORY_STEPS
        trace[0] = towards(trace[0], min(MOST_NOVEL, root(costs[unit]) * ONE // SPREAD), memory)
        for part in range(INPUTS):
            share = _squared_spreads(vector[part], weights[part, unit], sharpness[part, unit])
            trace[1 + part] = towards(trace[1 + part], int(share), memory)
        evidence[index] = trace[0]
