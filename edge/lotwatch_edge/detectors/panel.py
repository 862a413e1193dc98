"""All the trajectory detectors, side by side, and the evidence that they gather against each track.

A detector gives a gain for each step. Evidence is the sum of the gains, which never falls below zero (Page's CUSUM),
in milliseconds: so a moment's oddity counts for little, and what goes on counts for much.
"""

import numpy as np
from numba import int32
from numpy.typing import NDArray

from lotwatch_edge.detectors.bearings import FROM_A_CAR, NO_EXCUSE, Bearings
from lotwatch_edge.detectors.findings import STORY, Finding, explain, note_step
from lotwatch_edge.detectors.fixed import ONE
from lotwatch_edge.detectors.hierarchy import Hierarchy
from lotwatch_edge.detectors.manner import delay, hurry, off_ground, weaving
from lotwatch_edge.detectors.motion import STEP, STEP_MS, Steps
from lotwatch_edge.detectors.sofm import Sofm
from lotwatch_edge.kernels import Record, Records, kernel, record, step
from lotwatch_edge.model.learned import DETECTORS, Learned
from lotwatch_edge.sightings import MAX_TRACKS

SOFM, HIERARCHY, GROUND, SPEED, DWELL, WANDER = range(len(DETECTORS))
COUNTED, UNEXCUSED = range(2)  # the first index of Evidence: what may raise an alarm, and all that there is
MOST_MS = 86_400_000

Evidence = NDArray[np.int32]  # then by detector, then by step

_ACCOUNT = np.dtype([(name, np.int32) for name in ("unexcused", "owed", "counted", "held")])


class Panel:
    def __init__(self, learned: Learned) -> None:
        self._bearings = Bearings(learned.habits)
        self._sofm = Sofm(learned.sofm)
        self._hierarchy = Hierarchy(learned.network)
        self._accounts = np.zeros((MAX_TRACKS, len(DETECTORS)), _ACCOUNT)
        self._stories = np.zeros(MAX_TRACKS, STORY)

    @staticmethod
    def room_for(steps: int) -> Evidence:
        return np.zeros((2, len(DETECTORS), steps), np.int32)

    def update(self, steps: Steps, evidence: Evidence) -> None:
        """Fills `evidence` with all that speaks against each step's track so far."""
        self._bearings.take(steps)
        self._sofm.update(steps, evidence[UNEXCUSED, SOFM])
        self._hierarchy.update(steps, evidence[UNEXCUSED, HIERARCHY])
        _gather(steps, self._accounts, self._stories, evidence)

    def explain(self, slot: int, thresholds: NDArray[np.int64], tempo: int) -> Finding:
        """What the track in that slot has done, as of its last step."""
        shares = dict(zip(DETECTORS, (self._accounts["counted"][slot] / thresholds).tolist(), strict=True))
        return explain(self._stories[slot], shares, self._hierarchy.went_back(slot), tempo)


def scores_of(shares: list[int]) -> tuple[float, ...]:
    """From each detector's evidence as a share of its threshold, in 1/ONE. A score of 1 is the threshold."""
    return tuple([share / ONE for share in shares])


@step
def _trusted(gain: int, motion: Record, detector: int) -> int:
    """Where a track was not seen, only its waiting is known. What is seen badly counts for less."""
    if gain <= 0:
        return gain
    doubt = min(motion.doubt, 3) if detector == SPEED else motion.doubt  # a runner is a blur, and soon gone
    return int(0 if motion.bridged and detector != DWELL else gain // doubt)


@step
def _enter(account: Record, gain_ms: int, excuse: int) -> None:
    account.unexcused = max(0, min(MOST_MS, account.unexcused + gain_ms))
    account.owed = max(0, min(MOST_MS, account.owed + gain_ms))
    if excuse == FROM_A_CAR:
        account.owed = account.held = 0
    if excuse == NO_EXCUSE:
        account.counted, account.held = max(account.held, account.owed), 0
    else:
        account.counted, account.held = min(account.counted, account.owed), max(account.held, account.owed)


@kernel(record(STEP)[::1], record(_ACCOUNT)[:, ::1], record(STORY)[::1], int32[:, :, ::1])
def _gather(steps: Records, accounts: Records, stories: Records, evidence: Evidence) -> None:
    """The rows of the two networks come holding their gains."""
    gains = evidence[UNEXCUSED]
    for index, motion in enumerate(steps):
        gains[GROUND, index], gains[SPEED, index] = off_ground(motion), hurry(motion)
        gains[DWELL, index], gains[WANDER, index] = delay(motion), weaving(motion)
        for detector, account in enumerate(accounts[motion.slot]):
            if motion.age == 0:
                account.unexcused = account.owed = account.counted = account.held = 0
            gain_ms = _trusted(gains[detector, index], motion, detector) * STEP_MS // ONE
            _enter(account, gain_ms, NO_EXCUSE if detector in (SPEED, DWELL) else motion.excuse)
            evidence[COUNTED, detector, index], evidence[UNEXCUSED, detector, index] = (
                account.counted,
                account.unexcused,
            )
        note_step(stories[motion.slot], motion, accounts[motion.slot, DWELL].counted > 0)
