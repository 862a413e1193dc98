"""The paper's clustering and labelling (its sections 3.2 and 3.3), on feature values that may come in batches."""

import math
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

BINS = 10
MOST_ROUNDS = 100  # of k-means; ten points settle in a few

Floats = NDArray[np.float64]


class Label(IntEnum):
    NORMAL = 0
    AMBIGUOUS = 1
    ABNORMAL = 2


class Bins:
    """Equal intervals from `low` to `high`, which must be positive. A value beyond either end counts as that end."""

    def __init__(self, low: float, high: float, *, circular: bool = False) -> None:
        self.low, self.high, self.circular = low, high, circular
        self.counts, self.sums = np.zeros(BINS), np.zeros(BINS)

    @classmethod
    def of_directions(cls) -> "Bins":
        """For angles in radians, in any turn. A circle has no least or greatest value, so all of it is divided."""
        return cls(0, math.tau, circular=True)

    @property
    def edges(self) -> Floats:
        return np.linspace(self.low, self.high, BINS + 1)

    @property
    def centres(self) -> Floats:
        """The mean value in each bin; the middle of an empty one."""
        middles = (self.edges[:-1] + self.edges[1:]) / 2
        return np.divide(self.sums, self.counts, out=middles, where=self.counts > 0)

    def index(self, values: ArrayLike) -> NDArray[np.intp]:
        return np.searchsorted(self.edges[1:-1], self._within(values), "right")

    def add(self, values: ArrayLike, weights: Floats | None = None) -> None:
        index, within = self.index(values), self._within(values)
        self.counts += np.bincount(index, weights, BINS)
        self.sums += np.bincount(index, within if weights is None else within * weights, BINS)

    def remoteness(self, values: ArrayLike) -> Floats:
        """From the dominant bin's centre, as a share of `high`: up to 1, or to a half on a circle."""
        return np.abs(self._shorter_way((self._within(values) - self.centres[self.counts.argmax()]) / self.high))

    def labels(self, ambiguous: bool = True) -> NDArray[np.int8]:
        """A Label for each bin. An empty bin is no cluster: it takes no part, and comes out normal."""
        labels, filled = np.full(BINS, Label.NORMAL, np.int8), self.counts > 0
        if filled.sum() > 1:
            vectors = np.column_stack((self.counts / self.counts.max(), self.centres / self.high))[filled]
            labels[filled] = self._grouped(vectors, ambiguous)
        return labels

    def _grouped(self, vectors: Floats, ambiguous: bool) -> NDArray[np.int8]:
        """`vectors` are rows of normalised size and normalised centre."""
        dominant = int(vectors[:, 0].argmax())
        farthest = int(np.abs(self._shorter_way(vectors[:, 1] - vectors[dominant, 1])).argmax())
        starts = [dominant, farthest]
        if ambiguous and len(vectors) > 2:
            lopsided = np.abs(np.subtract(*self._distances(vectors, vectors[starts]).T))
            lopsided[starts] = np.inf
            starts.append(int(lopsided.argmin()))
        groups, means = self._k_means(vectors, vectors[starts])
        labels = np.array([Label.NORMAL, Label.ABNORMAL, Label.AMBIGUOUS], np.int8)[groups]
        abnormal = np.flatnonzero(labels == Label.ABNORMAL)
        if ambiguous and len(abnormal):
            labels[abnormal[self._distances(vectors[abnormal], means[:1]).argmin()]] = Label.AMBIGUOUS
        return labels

    def _k_means(self, vectors: Floats, means: Floats) -> tuple[NDArray[np.intp], Floats]:
        groups = np.full(len(vectors), -1, np.intp)
        for _ in range(MOST_ROUNDS):
            nearest = self._distances(vectors, means).argmin(axis=1)
            if np.array_equal(nearest, groups):
                break
            groups = nearest
            for group in set(groups.tolist()):  # moving by the mean offset is what holds on a circle too
                means[group] += self._offsets(vectors[groups == group], means[group]).mean(axis=0)
        return groups, means

    def _distances(self, vectors: Floats, means: Floats) -> Floats:
        return np.asarray(np.linalg.norm(self._offsets(vectors[:, None], means), axis=-1))

    def _offsets(self, vectors: Floats, origins: Floats) -> Floats:
        offsets = vectors - origins
        offsets[..., 1] = self._shorter_way(offsets[..., 1])
        return offsets

    def _shorter_way(self, turns: Floats) -> Floats:
        return (turns + 0.5) % 1 - 0.5 if self.circular else turns

    def _within(self, values: ArrayLike) -> Floats:
        numbers = np.asarray(values, np.float64)
        return numbers % self.high if self.circular else numbers.clip(self.low, self.high)
