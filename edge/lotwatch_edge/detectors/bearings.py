"""Each step set against the habits of its place: what all the detectors start from.

Walking to or from a car is normal, even at a bay that nobody used in training. Parked cars are background, so such a
walk is known by its shape: a short detour, of turns and untrodden ground, with which a track begins or ends away from
the usual ways in and out. A detour is excused until it proves to be something else.
"""

import numpy as np
from numba import int32, uint8

from lotwatch_edge.detectors.fixed import ONE
from lotwatch_edge.detectors.motion import STEP, STEP_MS, STEPS_A_SECOND, Steps
from lotwatch_edge.detectors.places import STILL, Bytes, Grid, at_edge, cell, share_of_pace, unforeshortened
from lotwatch_edge.kernels import Record, Records, kernel, record, step
from lotwatch_edge.model.learned import REMOTE, Habits
from lotwatch_edge.sightings import MAX_TRACKS, PICTURE
from lotwatch_edge.vision.shapes import length

NO_EXCUSE, TO_A_CAR, FROM_A_CAR = range(3)

UNTRODDEN = ONE // 5  # heights from the training paths
STRAIGHT = 9 * ONE // 10  # the cosine between the velocity and the drift; under it the walk is turning
# Of walking, where a step on untrodden ground counts twice: across an aisle, to the far end of a bay and round a car.
LONGEST_DETOUR_STEPS = 22 * STEPS_A_SECOND
BACK_STEPS = 2 * STEPS_A_SECOND  # straight on along trodden ground, before a detour is over
OUT_OF_A_BAY_STEPS = 8 * STEPS_A_SECOND
HOME = 3 * ONE // 2  # heights from where the walk came in

_TRIP = np.dtype([(name, np.int32) for name in ("detour", "back", "from_car", "in_bay", "came_in", "x", "y")])


class Bearings:
    def __init__(self, habits: Habits) -> None:
        self._arrays = *habits, np.zeros(MAX_TRACKS, _TRIP)

    def take(self, steps: Steps) -> None:
        """Fills the fields of `steps` that depend on the model."""
        _take(steps, *self._arrays)


@step
def _is_turning(motion: Record) -> bool:
    along = motion.vx * motion.drift_x + motion.vy * motion.drift_y
    return bool(along * ONE < STRAIGHT * length(motion.vx, motion.vy) * length(motion.drift_x, motion.drift_y))


@step
def _set_out(trip: Record, motion: Record, came_in: bool) -> None:
    trip.came_in, trip.x, trip.y, trip.back = came_in, motion.x, motion.y, 0
    trip.from_car, trip.in_bay = not came_in, 0 if came_in else OUT_OF_A_BAY_STEPS
    trip.detour = LONGEST_DETOUR_STEPS + 1 if came_in and motion.remoteness > UNTRODDEN else 0  # by no usual way


@step
def _excuse(trip: Record, motion: Record, leaving: bool) -> int:
    untrodden = motion.remoteness > UNTRODDEN
    if untrodden or _is_turning(motion):
        trip.detour, trip.back = max(1, trip.detour + (motion.pace >= STILL) * (1 + untrodden)), 0
    else:
        trip.back += 1
        if trip.back == BACK_STEPS:
            trip.detour = trip.from_car = 0
    if not 0 < trip.detour <= LONGEST_DETOUR_STEPS or (leaving and not trip.from_car):
        return NO_EXCUSE
    return FROM_A_CAR if trip.from_car and not untrodden else TO_A_CAR


@kernel(record(STEP)[::1], int32[:, :, ::1], int32[:, ::1], uint8[:, ::1], uint8[:, ::1], record(_TRIP)[::1])
def _take(steps: Records, paces: Grid, impatience: Grid, remoteness: Bytes, gates: Bytes, trips: Records) -> None:
    bottom = PICTURE * remoteness.shape[0] // remoteness.shape[1]
    for motion in steps:
        motion.pace = share_of_pace(paces, motion, motion.vx, motion.vy)
        motion.trace_pace = share_of_pace(paces, motion, motion.trace_vx, motion.trace_vy)
        motion.drift_pace = share_of_pace(paces, motion, motion.drift_x, motion.drift_y)
        east, south = motion.trace_vx, unforeshortened(paces, motion, motion.trace_vy)
        speed = max(1, length(east, south))
        motion.east, motion.south = east * ONE // speed, south * ONE // speed
        motion.impatience = impatience[cell(impatience, motion)]
        motion.remoteness = remoteness[cell(remoteness, motion)] * ONE // REMOTE

        trip, at_gate = trips[motion.slot], gates[cell(gates, motion)] != 0
        motion.at_gate = at_gate
        if motion.age == 0:
            _set_out(trip, motion, at_gate or at_edge(motion, -1000, motion.height // 2, bottom))
        motion.excuse = _excuse(trip, motion, at_gate or at_edge(motion, STEP_MS, motion.height // 4, bottom))
        trip.in_bay = max(0, trip.in_bay - (motion.trace_pace >= STILL))
        away = length(motion.x - trip.x, unforeshortened(paces, motion, motion.y - trip.y))
        motion.in_bay, motion.home = trip.in_bay > 0, trip.came_in and away * ONE < HOME * motion.height
