"""How well verdicts on frames agree with their labels."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from lotwatch_tools.evaluation.ranking import auc_of

ROC_GRID = 200  # of the curve's corners, those that enter a new cell of this grid are kept


class Judged(NamedTuple):
    """One video's frames."""

    truth: NDArray[np.bool_]
    abnormal: NDArray[np.bool_]
    scores: NDArray[np.floating]


class FrameRates(msgspec.Struct, frozen=True):
    """A figure is None where there are no frames of a sort that it needs."""

    abnormal_frames: int
    normal_frames: int
    tpr: float | None
    fpr: float | None
    accuracy: float
    auc: float | None
    roc: list[tuple[float, float]]  # FPR and TPR

    @classmethod
    def pooled(cls, videos: Iterable[Judged]) -> "FrameRates":
        truth, abnormal, scores = (np.concatenate(part) for part in zip(*videos, strict=True))
        normal, unusual = scores[~truth], scores[truth]
        has_both = len(normal) and len(unusual)
        return cls(
            abnormal_frames=len(unusual),
            normal_frames=len(normal),
            tpr=float(abnormal[truth].mean()) if len(unusual) else None,
            fpr=float(abnormal[~truth].mean()) if len(normal) else None,
            accuracy=float((abnormal == truth).mean()),
            auc=auc_of(normal, unusual) if has_both else None,
            roc=_roc(normal, unusual) if has_both else [],
        )


def _roc(normal: NDArray[np.float64], unusual: NDArray[np.float64]) -> list[tuple[float, float]]:
    thresholds = np.r_[np.unique(np.r_[normal, unusual]), np.inf][::-1]
    corners = np.column_stack([1 - np.searchsorted(np.sort(own), thresholds) / len(own) for own in (normal, unusual)])
    kept = np.diff(np.floor(corners * ROC_GRID), axis=0, prepend=-1).any(axis=1)
    kept[:-1] |= kept[1:]  # both ends of a long stride, which tied scores make
    return [(fpr, tpr) for fpr, tpr in corners[kept].round(5).tolist()]
