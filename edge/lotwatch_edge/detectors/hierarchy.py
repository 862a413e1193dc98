"""The hierarchical network: has anyone walked these stretches in this order?

The input is a grid over the picture, with four directions in each cell. Each layer's units have overlapping receptive
fields on the layer below, and compete; the winner names the *chunk* being walked, and higher chunks are longer. Every
chunk has a novelty accumulator, which is excited by its chunk and inhibited by those that came before it in training.
"""

import numpy as np
from numba import int32, int64, uint8
from numpy.typing import NDArray

from lotwatch_edge.detectors.fixed import ONE
from lotwatch_edge.detectors.motion import STEP, STEP_MS, STRANGER_MS, Steps
from lotwatch_edge.detectors.places import STILL, Bytes, cell
from lotwatch_edge.kernels import Record, Records, kernel, record, step
from lotwatch_edge.model.learned import FULL, LAYERS, Network
from lotwatch_edge.sightings import MAX_TRACKS

KEPT = (ONE // 2, 7 * ONE // 10, 4 * ONE // 5)  # of each layer's traces, from one stride to the next
LONGEST_STEP = 3 * ONE // 2  # of the usual pace
LEAK = ONE // 5
HOMING = 3  # times the novelty, where a walk is about to leave the way it came in
UNHEARD_OF = FULL // 2  # the most that a new order excites; only going back over the same ground excites more

Integers = NDArray[np.int32]

_WALK = np.dtype([(name, np.int32) for name in ("walked", "went_back", "hidden")])


class Hierarchy:
    def __init__(self, network: Network) -> None:
        units = network.lateral.shape[1]
        self._walks = np.zeros(MAX_TRACKS, _WALK)
        traces, active = (np.zeros((MAX_TRACKS, LAYERS, units), dtype) for dtype in (np.int32, np.uint8))
        stride = int(network.stride[0])
        self._arrays = network.fields, network.synapses, network.lateral, stride, self._walks, traces, active

    def update(self, steps: Steps, gains: Integers) -> None:
        _weigh(steps, *self._arrays, gains)

    def went_back(self, slot: int) -> bool:
        """Whether most of that track's novelty is from covering its own ground again."""
        return bool(self._walks["went_back"][slot] > 0)


@step
def _completes_stride(walk: Record, motion: Record, stride: int) -> bool:
    """The network is clocked by distance, so that neither speed nor stops change a walk's chunks."""
    if motion.age == 0:
        walk.walked = stride * ONE
    if motion.trace_pace > STILL:
        walk.walked += min(motion.trace_pace, LONGEST_STEP)
    if walk.walked < stride * ONE:
        return False
    walk.walked = min(walk.walked - stride * ONE, stride * ONE // 2)
    return True


@step
def _stimulate(traces: Integers, weights: Bytes, activity: int) -> None:
    """The trace rule is linear, so a unit's own trace equals its weights times the traces of all its inputs."""
    for unit in range(len(traces)):
        traces[unit] += weights[unit] * activity


@step
def _winner(traces: Integers) -> int:
    """Or -1, outside all the fields."""
    best, strongest = -1, 0
    for unit in range(len(traces)):
        if traces[unit] > strongest:
            best, strongest = unit, traces[unit]
    return best


@step
def _novelty(lateral: Bytes, active: Bytes) -> int:
    """A chunk's excitation, less its inhibition, against the least likely of the chunks that came before it."""
    most = np.uint8(0)
    for earlier in range(len(active)):
        most = max(most, np.uint8(lateral[earlier] * active[earlier]))
    return int(most)


@step
def _stride(motion: Record, fields: Bytes, synapses: Bytes, lateral: Bytes, traces: Integers, active: Bytes) -> int:
    """The mean novelty of the layers' winners, up to FULL."""
    row, column = cell(fields, motion)
    total = below = 0
    for layer in range(LAYERS):
        own = traces[layer]
        for unit in range(len(own)):
            own[unit] = own[unit] * KEPT[layer] // ONE
        if layer == 0:
            _stimulate(own, fields[row, column, int(motion.east < 0)], abs(motion.east))
            _stimulate(own, fields[row, column, 2 + int(motion.south < 0)], abs(motion.south))
        elif below >= 0:
            _stimulate(own, synapses[layer - 1, below], ONE)
        below = _winner(own)
        if below >= 0:
            total += _novelty(lateral[layer, below], active[layer])
            active[layer, below] |= not motion.in_bay  # the way out of a bay often doubles back
    return total // LAYERS


@kernel(record(STEP)[::1], int64, record(_WALK)[::1], uint8[::1])
def _mark_strides(steps: Records, stride: int, walks: Records, marks: Bytes) -> None:
    for index, motion in enumerate(steps):
        marks[index] = _completes_stride(walks[0], motion, stride)


def strides_of(steps: Steps, stride: int) -> NDArray[np.intp]:
    """Which steps of whole tracks the network is shown; for training."""
    marks = np.zeros(len(steps), np.uint8)
    _mark_strides(steps, stride, np.zeros(1, _WALK), marks)
    return np.flatnonzero(marks)


@kernel(
    *(record(STEP)[::1], uint8[:, :, :, ::1], uint8[:, :, ::1], uint8[:, :, ::1], int64),
    *(record(_WALK)[::1], int32[:, :, ::1], uint8[:, :, ::1], int32[::1]),
)
def _weigh(
    steps: Records,
    fields: Bytes,
    synapses: Bytes,
    lateral: Bytes,
    stride: int,
    walks: Records,
    traces: Integers,
    active: Bytes,
    gains: Integers,
) -> None:
    for index, motion in enumerate(steps):
        walk, gains[index] = walks[motion.slot], 0
        if motion.age == 0:
            traces[motion.slot], active[motion.slot], walk.went_back, walk.hidden = 0, 0, 0, 0
        walk.hidden = (walk.hidden + 1) * motion.bridged
        if walk.hidden * STEP_MS > STRANGER_MS:  # the track may have passed to someone going the other way
            active[motion.slot] = 0
        if _completes_stride(walk, motion, stride):
            novelty = _stride(motion, fields, synapses, lateral, traces[motion.slot], active[motion.slot])
            gain = novelty * ONE // FULL - LEAK
            if gain > 0:
                walk.went_back = max(0, walk.went_back + (1 if novelty > UNHEARD_OF else 0))
                gain *= HOMING if motion.home else 1
            gains[index] = gain * stride
