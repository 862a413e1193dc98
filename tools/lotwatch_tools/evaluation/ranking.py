"""How well verdicts on whole tracks tell the unusual from the normal."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from lotwatch_edge.model.learned import DETECTORS
from lotwatch_tools.tracks.scoring import Verdict


class Rate(msgspec.Struct, frozen=True):
    tracks: int
    alarmed: int
    share: float | None

    @classmethod
    def of(cls, verdicts: Sequence[Verdict]) -> "Rate":
        alarmed = sum(verdict.alarm_time is not None for verdict in verdicts)
        return cls(len(verdicts), alarmed, alarmed / len(verdicts) if verdicts else None)


class Ranking(msgspec.Struct, frozen=True):
    """The AUCs need tracks of both sorts."""

    normal: Rate
    unusual: Rate
    auc: float | None
    detector_aucs: dict[str, float] | None


def rank(normal: Sequence[Verdict], unusual: Sequence[Verdict]) -> Ranking:
    if not (normal and unusual):
        return Ranking(Rate.of(normal), Rate.of(unusual), None, None)
    low, high = (np.array([(own.score, *own.scores) for own in verdicts]).T for verdicts in (normal, unusual))
    together, *each = map(auc_of, low, high)
    return Ranking(Rate.of(normal), Rate.of(unusual), together, dict(zip(DETECTORS, each, strict=True)))


def auc_of(normal: NDArray[np.float64], unusual: NDArray[np.float64]) -> float:
    """The chance that an unusual track or frame outscores a normal one; a tie counts half."""
    ranked = np.sort(normal)
    below, not_above = np.searchsorted(ranked, unusual, "left"), np.searchsorted(ranked, unusual, "right")
    return float((below + not_above).mean() / (2 * len(normal)))
