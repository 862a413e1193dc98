"""Walking to or from a car is normal, even at a bay that nobody used in training.

Parked cars are background, so such a walk is known by its shape: a short detour, of turns and untrodden ground, with
which a track begins or ends inside the picture. A detour's evidence is held back until it proves to be something else.
"""

import numpy as np

from lotwatch_edge.detectors.fixed import ONE
from lotwatch_edge.detectors.motion import STEPS_A_SECOND
from lotwatch_edge.detectors.places import STILL, Grid, at_edge, cell, share_of_pace
from lotwatch_edge.kernels import Record, step
from lotwatch_edge.sightings import PICTURE
from lotwatch_edge.vision.shapes import length

UNTRODDEN = ONE // 5  # heights from the nearest training path
STRAIGHT = 9 * ONE // 10  # the cosine between the velocity and the drift; under it the walk is turning
# Of walking, where a step on untrodden ground counts twice: across an aisle, to the far end of a bay and round a car.
LONGEST_STEPS = 22 * STEPS_A_SECOND
BACK_STEPS = 2 * STEPS_A_SECOND  # straight on along trodden ground, before a detour is over

# A detector keeps its own account of a track in `evidence`.
TRIP = np.dtype([(name, np.int32) for name in ("evidence", "shown", "held", "detour", "back", "from_car")])


@step
def _is_turning(motion: Record) -> bool:
    along = motion.vx * motion.drift_x + motion.vy * motion.drift_y
    return bool(along * ONE < STRAIGHT * length(motion.vx, motion.vy) * length(motion.drift_x, motion.drift_y))


@step
def shown_evidence(trip: Record, motion: Record, paces: Grid, remoteness: Grid) -> int:
    """What may count against the track at this step."""
    bottom = PICTURE * remoteness.shape[0] // remoteness.shape[1]
    untrodden = remoteness[cell(remoteness, motion)] > UNTRODDEN
    if motion.age == 0:
        trip.shown = trip.held = trip.back = 0
        trip.from_car = untrodden and not at_edge(motion, -1, motion.height // 2, bottom)
        trip.detour = LONGEST_STEPS + 1 if untrodden and not trip.from_car else 0  # came in by no usual way
    if untrodden or _is_turning(motion):
        walking = share_of_pace(paces, motion, motion.vx, motion.vy) >= STILL
        trip.detour, trip.back = max(1, trip.detour + walking * (1 + untrodden)), 0
    else:
        trip.back += 1
        if trip.back == BACK_STEPS:
            trip.detour = trip.from_car = 0
    if 0 < trip.detour <= LONGEST_STEPS and (trip.from_car or not at_edge(motion, 1, 0, bottom)):
        if trip.from_car and not untrodden:
            trip.evidence = trip.held = 0
        trip.shown, trip.held = min(trip.shown, trip.evidence), max(trip.held, trip.evidence)
    else:
        trip.shown, trip.held = max(trip.held, trip.evidence), 0
    return int(trip.shown)
