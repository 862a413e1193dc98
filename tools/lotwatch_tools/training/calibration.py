"""Alarm thresholds, from the evidence against tracks that were held out from fitting."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lotwatch_edge.detectors.fixed import ONE
from lotwatch_edge.model.learned import DETECTORS

WALKS_AN_ALARM = 100
TAIL = 0.2  # the share of tracks whose evidence shows how fast the tail falls
FEWEST_IN_TAIL = 3
MOST_MARGIN = 0.12  # over the worst track, each time that there are e times too few; a guess from few is wild
BULK_PERCENT = 85
WILD_OVER_BULK = 6
WILD_OVER_LEAST = 3

# However uniform the training walks were, less than this is never worth an operator's attention.
LEAST = {"sofm": 7 * ONE // 2, "ground": 4 * ONE // 5, "speed": ONE // 2, "dwell": 12_000}


class Calibration(NamedTuple):
    thresholds: dict[str, int]
    peaks: NDArray[np.int32]  # the most evidence against each held-out track; a row for each detector
    wild: int  # tracks

    @property
    def tracks(self) -> int:
        return int(self.peaks.shape[1])

    @property
    def alarmed(self) -> int:
        return int((self.peaks >= np.array([[self.thresholds[name]] for name in DETECTORS])).any(axis=0).sum())


def calibrate(peaks: NDArray[np.int32]) -> Calibration:
    """Each detector gets an equal share of the false alarms; all together stay within the whole.

    Wild tracks, which are broken or were not normal, use up that allowance but never raise a threshold.
    """
    least = np.array([LEAST[name] for name in DETECTORS])
    if not peaks.size:
        return Calibration(LEAST, peaks, 0)
    bulk = np.percentile(peaks, BULK_PERCENT, axis=1, method="lower")
    wild = peaks > np.maximum(WILD_OVER_LEAST * least, WILD_OVER_BULK * bulk)[:, None]
    thresholds = np.maximum(least, [_rare_level(row[~out]) for row, out in zip(peaks, wild, strict=True)])
    shares = np.where(wild, np.inf, peaks / thresholds[:, None]).max(axis=0)
    wild_tracks = int(wild.any(axis=0).sum())
    must_pass = np.argsort(-shares, kind="stable")[max(wild_tracks, len(shares) // WALKS_AN_ALARM) :]
    thresholds = np.maximum(thresholds, peaks[:, must_pass].max(axis=1, initial=0) + 1)
    return Calibration(dict(zip(DETECTORS, thresholds.tolist(), strict=True)), peaks, wild_tracks)


def _rare_level(peaks: NDArray[np.int32]) -> int:
    """What one track in some hundreds reaches. With fewer tracks than that, the tail is taken to be exponential."""
    rate = 1 / (WALKS_AN_ALARM * len(DETECTORS))
    ranked = np.sort(peaks)[::-1]
    count = min(len(ranked) - 1, max(FEWEST_IN_TAIL, round(TAIL * len(ranked))))
    if not count:
        return int(ranked[0])
    falls_by = np.median(ranked[:count] - ranked[count]) / math.log(2)  # a median, so that broken tracks do not set it
    guessed = ranked[count] + falls_by * math.log(count / len(ranked) / rate)
    expected = rate * (len(ranked) + 1)  # tracks above the level
    seen = ranked[int(expected) - 1] if expected >= 1 else ranked[0] * (1 - MOST_MARGIN * math.log(expected))
    return int(min(guessed, seen + 1))
