"""The self-organising feature map: is this place, with this motion and this recent past, like any that it knows?"""

import numpy as np
from numba import int16, int32
from numpy.typing import NDArray

from lotwatch_edge.detectors.fixed import ONE, clamp
from lotwatch_edge.detectors.motion import STEP, Steps
from lotwatch_edge.detectors.places import STILL
from lotwatch_edge.kernels import Record, Records, kernel, record, step
from lotwatch_edge.model.learned import INPUT_LIMIT, INPUTS, SCALE_BITS, SPREAD, FeatureMap
from lotwatch_edge.sightings import MAX_TRACKS
from lotwatch_edge.vision.shapes import root

SHARPNESS_BITS = 8
FARTHEST = 32 * SPREAD  # along one input
MOST_GAIN = 4 * ONE  # limits what one wild step can add
LONGEST_REST_STEPS = 32
RESTING = 6  # times less gain during a stop and after it: tying a shoelace is no alarm, though staying on is

Vectors = NDArray[np.int16]
Integers = NDArray[np.int32]


class Sofm:
    """A step's gain is how much farther it is from the best unit than steps usually are, in that unit's spreads."""

    def __init__(self, learned: FeatureMap) -> None:
        scratch = np.zeros(INPUTS, np.int16), np.zeros(len(learned.rarity), np.int32)
        self._arrays = *learned, *scratch, np.zeros(MAX_TRACKS, np.int32)

    def update(self, steps: Steps, gains: Integers) -> None:
        _weigh(steps, *self._arrays, gains)


@step
def _fill_vector(motion: Record, scales: Integers, vector: Vectors) -> None:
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
        vector[index] = clamp(values[index] * scales[index] >> SCALE_BITS, INPUT_LIMIT)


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
def fill_vectors(steps: Records, scales: Integers, vectors: Vectors) -> None:
    """What the map is shown for each step; for training."""
    for index, motion in enumerate(steps):
        _fill_vector(motion, scales, vectors[index])


@kernel(record(STEP)[::1], int32[::1], int16[:, ::1], int16[:, ::1], *(int32[::1],) * 2, int16[::1], *(int32[::1],) * 3)
def _weigh(
    steps: Records,
    scales: Integers,
    weights: Vectors,
    sharpness: Vectors,
    rarity: Integers,
    usual: Integers,
    vector: Vectors,
    costs: Integers,
    rests: Integers,
    gains: Integers,
) -> None:
    for index, motion in enumerate(steps):
        rest = rests[motion.slot] if motion.age else 0  # a stop upsets the traces for a while afterwards
        rests[motion.slot] = rest = min(LONGEST_REST_STEPS, rest + 2) if motion.pace < STILL else max(0, rest - 1)
        _fill_vector(motion, scales, vector)
        distance = root(_least_cost(vector, weights, sharpness, rarity, costs)) * ONE // SPREAD
        gains[index] = min(MOST_GAIN, distance - usual[0]) // (RESTING if rest else 1)
