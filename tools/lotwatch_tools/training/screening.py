"""Finding the training tracks that show nothing normal: a job that the paper left to an operator."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lotwatch_edge.model.learned import DETECTORS
from lotwatch_tools.tracks.recorded import starts_of
from lotwatch_tools.training.calibration import LEAST, WALKS_AN_ALARM, Peaks
from lotwatch_tools.training.walks import Walks

COMMON = 0.2  # a fault that more of the tracks have is how this tracker works, and no reason to set them aside
WIDE_TAIL, NARROW_TAIL = 0.2, 0.07  # shares of the tracks
FAR_BEYOND = 2.5  # times what one track in a hundred would reach
PROWLING_STOPS = 2

_FAR_BEYOND = {
    "sofm": "Moved very unlike the others.",
    "hierarchy": "Went back over its own ground, or took a route far from any other.",
    "ground": "Walked far from all the other paths.",
    "speed": "Went far faster than the others.",
    "dwell": "Lingered far longer than the others.",
    "wander": "Wandered far more than the others.",
}


class HeldOut(NamedTuple):
    """How tracks looked to a model that was fitted without them."""

    owners: NDArray[np.int32]
    peaks: Peaks
    stops: NDArray[np.int32]


class Aside(NamedTuple):
    kind: Literal["broken", "atypical", "dropped"]
    reason: str


def find_broken(walks: Walks) -> dict[int, Aside]:
    starts = starts_of(walks.owners)
    steps = np.diff(starts, append=len(walks.owners))
    jumps, bridged, clear = (
        np.add.reduceat(walks.steps[name], starts, dtype=np.int64) for name in ("jumped", "bridged", "clear")
    )
    faults = {
        "Never seen alone and whole.": clear == 0,
        "Out of sight for over a third of its time.": 3 * bridged > steps,
        "Jumped farther than anyone can move.": jumps > 0,
    }
    return {
        owner: Aside("broken", reason)
        for reason, faulty in faults.items()
        if faulty.mean() <= COMMON
        for owner in walks.owners[starts[faulty]].tolist()
    }


def find_atypical(held_out: HeldOut) -> dict[int, Aside]:
    """Those far beyond the tail of the rest, as fitted to ranks that a few intruders cannot move."""
    owners, peaks, stops = held_out
    if not len(owners):
        return {}
    high, higher = np.quantile(peaks, (1 - WIDE_TAIL, 1 - NARROW_TAIL), axis=1, method="lower")
    level = higher + (higher - high) * math.log(NARROW_TAIL * WALKS_AN_ALARM) / math.log(WIDE_TAIL / NARROW_TAIL)
    shares = peaks / np.maximum(level, [LEAST[name] for name in DETECTORS])[:, None]
    prowling = (stops >= PROWLING_STOPS) & (shares.max(axis=0) > 1)
    aside = {}
    for index in np.flatnonzero(prowling | (shares.max(axis=0) > FAR_BEYOND)):
        worst = _FAR_BEYOND[DETECTORS[shares[:, index].argmax()]]
        reason = f"Stopped at {stops[index]} places, as a prowler does." if prowling[index] else worst
        aside[int(owners[index])] = Aside("atypical", reason)
    return aside
