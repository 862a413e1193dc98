"""Scores for whole tracks that raise no alarm, so that a list of them can still be read from the top."""

import numpy as np
from numpy.typing import NDArray

from lotwatch_edge.detectors.fixed import ONE
from lotwatch_edge.detectors.motion import STEPS_A_SECOND, Steps
from lotwatch_edge.detectors.panel import DWELL
from lotwatch_edge.model.learned import DETECTORS
from lotwatch_edge.model.sensitivity import Sensitivity
from lotwatch_tools.tracks.cells import Floats

# Where a track goes says more than how long it takes: people and cars wait and hurry for many ordinary reasons.
WEIGHTS = {"sofm": 1.5, "hierarchy": 1.0, "ground": 1.0, "speed": 0.5, "dwell": 0.3, "wander": 0.5}
HALF_WAY = 8  # times the notable evidence scores a half
DAWDLING = 0.3  # of the usual pace
LAG_S = 20  # behind a dawdler or ahead, by which the ranking is half done
NOTABLE_IDLERS = 1 / 24  # of the tracks
HIGHEST = 0.999999


def rank(steps: Steps, starts: NDArray[np.intp], unexcused: NDArray[np.int32], sensitivity: Sensitivity) -> Floats:
    """Under 1: a row for each detector, then one for all together. What was excused as a walk to a car counts here."""
    scales = np.array([[WEIGHTS[name] / sensitivity.notable[name]] for name in DETECTORS])
    rarity = np.maximum.reduceat(unexcused, starts, axis=1) * scales
    # Where many linger, no wait is far out of the ordinary, and how little a track got on says most about it.
    seconds, headway_s = _progress(steps, starts)
    lag_s = seconds - headway_s / DAWDLING
    rarity[DWELL] += (sensitivity.idlers / NOTABLE_IDLERS * (1 + lag_s / (np.abs(lag_s) + LAG_S))) ** 2
    rarity = np.vstack([rarity, rarity.sum(axis=0)])
    return np.asarray(np.minimum(rarity / (rarity + HALF_WAY), HIGHEST))


def are_idle(steps: Steps, starts: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Behind a dawdler, and not just late: a car that waits at the lights goes as far as the rest."""
    seconds, headway_s = _progress(steps, starts)
    return np.asarray(headway_s < np.minimum(DAWDLING * seconds, np.median(headway_s) / 2))


def _progress(steps: Steps, starts: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """How long each track took, and how long the straight line between its ends takes at the usual pace."""
    east, south = (np.add.reduceat(steps[way] / ONE * steps["trace_pace"] / ONE, starts) for way in ("east", "south"))
    return np.diff(starts, append=len(steps)) / STEPS_A_SECOND, np.hypot(east, south) / STEPS_A_SECOND
