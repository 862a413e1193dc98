"""Finding the training tracks that show nothing normal: a job that the paper left to an operator."""

from typing import Literal, NamedTuple

import numpy as np

from lotwatch_edge.detectors.panel import DWELL
from lotwatch_edge.model.learned import DETECTORS
from lotwatch_tools.tracks.recorded import starts_of
from lotwatch_tools.training.calibration import WALKS_AN_ALARM, HeldOut, bulk_level
from lotwatch_tools.training.walks import Walks

COMMON = 0.2  # a fault that more of the tracks have is how this tracker works, and no reason to set them aside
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
    """Those far beyond the tail of the rest, and those beyond it that go from stop to stop."""
    owners, peaks, stops, *_ = held_out
    if not len(owners):
        return {}
    shares = peaks / bulk_level(peaks)[:, None]
    worst, stopping = shares.max(axis=0), stops >= PROWLING_STOPS
    # Where people linger in one place, some will linger in two, and are no prowlers.
    lingering = np.quantile(np.append(peaks[DWELL, ~stopping], 0), 1 - 1 / WALKS_AN_ALARM)
    prowling = stopping & (worst > 1) & (peaks[DWELL] > lingering)
    aside = {}
    for index in np.flatnonzero(prowling | (worst > FAR_BEYOND)):
        far = _FAR_BEYOND[DETECTORS[shares[:, index].argmax()]]
        reason = f"Stopped at {stops[index]} places, as a prowler does." if prowling[index] else far
        aside[int(owners[index])] = Aside("atypical", reason)
    return aside
