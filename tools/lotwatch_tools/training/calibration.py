"""Alarm thresholds for every sensitivity, from the evidence against tracks that were held out from fitting."""

import math

import numpy as np
from numpy.typing import NDArray

from lotwatch_edge.detectors.panel import MOST_MS
from lotwatch_edge.model.learned import DETECTORS
from lotwatch_edge.model.sensitivity import RUNGS, Sensitivity

WALKS_AN_ALARM = 100  # by default, at the fewest
CHECKED_ALARMS = 3  # a rate is supported by as many tracks as would give this many
TAIL = 0.1  # the share of tracks whose evidence shows how fast the tail falls
FEWEST_IN_TAIL = 5
SPENT = 0.7  # of the allowance, on held-out tracks: thresholds fitted to them flatter them

# In ms of evidence. However uniform the training walks were, less is not worth an operator's attention by default.
LEAST = {"sofm": 10_000, "hierarchy": 1500, "ground": 2000, "speed": 1500, "dwell": 12_000, "wander": 2500}

Peaks = NDArray[np.int32]  # the most evidence against each track; a row for each detector
Levels = NDArray[np.int64]  # one for each detector


def calibrate(peaks: Peaks, wild: int, walks_a_day: int, false_alarms_a_day: float | None) -> Sensitivity:
    """`wild` more tracks will raise alarms whatever the thresholds, and so use up some of the allowance."""
    ladder = np.maximum.accumulate([thresholds_for(peaks, wild, walks) for walks in RUNGS]).clip(1, MOST_MS)
    default = max(WALKS_AN_ALARM, min(walks_a_day, supported(peaks.shape[1])))
    sensitivity = Sensitivity(walks_a_day, default, dict(zip(DETECTORS, ladder.T.tolist(), strict=True)))
    return Sensitivity(walks_a_day, sensitivity.walks_for(false_alarms_a_day), sensitivity.ladder)


def supported(tracks: int) -> int:
    """The most walks for each false alarm that so many held-out tracks can vouch for."""
    return tracks // CHECKED_ALARMS


def alarmed(peaks: Peaks, thresholds: Levels) -> int:
    return int((peaks >= thresholds[:, None]).any(axis=0).sum())


def thresholds_for(peaks: Peaks, wild: int, walks_an_alarm: int) -> Levels:
    """Each detector gets an equal share of the false alarms; then they rise until all stay within the whole."""
    tracks = peaks.shape[1]
    eagerness = math.log(walks_an_alarm) / math.log(WALKS_AN_ALARM)
    least = np.array([LEAST[name] for name in DETECTORS]) * eagerness
    rate = 1 / (walks_an_alarm * len(DETECTORS))
    thresholds = np.maximum(least, [_rare_level(row, rate) for row in peaks])
    allowed = max(0, int(SPENT * tracks / walks_an_alarm) - wild)
    must_pass = np.argsort(-(peaks / thresholds[:, None]).max(axis=0), kind="stable")[allowed:]
    return np.array(np.maximum(thresholds, peaks[:, must_pass].max(axis=1, initial=0) + 1), np.int64)


def _rare_level(peaks: NDArray[np.int32], rate: float) -> float:
    """What that share of tracks reaches, if the tail is exponential."""
    ranked = np.sort(peaks)[::-1]
    count = min(len(ranked) - 1, max(FEWEST_IN_TAIL, round(TAIL * len(ranked))))
    if count < 1:
        return 0
    return float(ranked[count] + np.mean(ranked[:count] - ranked[count]) * math.log(count / len(ranked) / rate))
