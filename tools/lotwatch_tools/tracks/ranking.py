"""Scores for whole tracks that raise no alarm, so that a list of them can still be read from the top."""

import numpy as np
from numpy.typing import NDArray

from lotwatch_edge.detectors.fixed import ONE
from lotwatch_edge.detectors.motion import STEPS_A_SECOND, Steps
from lotwatch_edge.detectors.panel import DWELL
from lotwatch_edge.model.learned import DETECTORS
from lotwatch_edge.model.sensitivity import Sensitivity
from lotwatch_tools.tracks.cells import Floats

HALF_WAY = 3  # times the notable evidence scores a half
BEND = 3  # a little evidence says next to nothing
DAWDLING = 0.3  # of the usual pace
LAG_S = 20  # behind a dawdler or ahead, by which the ranking is half done
MANY_IDLERS = 0.125  # of the tracks
HIGHEST = 0.999999


def rank(steps: Steps, starts: NDArray[np.intp], unexcused: NDArray[np.int32], sensitivity: Sensitivity) -> Floats:
    """Under 1, for each detector and track. What was excused as a walk to a car counts here, since it is still rare."""
    notable = np.array([[sensitivity.notable[name]] for name in DETECTORS])
    odds = (np.maximum.reduceat(unexcused, starts, axis=1) / (HALF_WAY * notable)) ** BEND
    # Where many linger, no wait is far out of the ordinary, and how little a track got on says most about it.
    seconds, headway_s = _progress(steps, starts)
    lag_s = seconds - headway_s / DAWDLING
    idleness = (sensitivity.idlers / MANY_IDLERS) ** BEND * (1 + lag_s / (np.abs(lag_s) + LAG_S))
    odds[DWELL] = np.maximum(odds[DWELL], idleness)
    return np.asarray(np.minimum(odds / (1 + odds), HIGHEST))


def are_idle(steps: Steps, starts: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Behind a dawdler, and not just late: a car that waits at the lights goes as far as the rest."""
    seconds, headway_s = _progress(steps, starts)
    return np.asarray(headway_s < np.minimum(DAWDLING * seconds, np.median(headway_s) / 2))


def _progress(steps: Steps, starts: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """How long each track took, and how long the straight line between its ends takes at the usual pace."""
    east, south = (np.add.reduceat(steps[way] / ONE * steps["trace_pace"] / ONE, starts) for way in ("east", "south"))
    return np.diff(starts, append=len(steps)) / STEPS_A_SECOND, np.hypot(east, south) / STEPS_A_SECOND
