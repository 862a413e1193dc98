"""The steps that a model is fitted to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lotwatch_edge.detectors.motion import Steps


class Walks(NamedTuple):
    steps: Steps
    owners: NDArray[np.int32]  # each step's track

    def only(self, chosen: NDArray[np.bool_] | NDArray[np.intp]) -> "Walks":
        return Walks(self.steps[chosen], self.owners[chosen])

    def votes(self, places: NDArray[np.intp]) -> NDArray[np.float64]:
        """Weights for the steps that give each track one vote at each place, however long it stays."""
        _, visit, lengths = np.unique(
            self.owners.astype(np.int64) * (places.max() + 1) + places, return_inverse=True, return_counts=True
        )
        return np.asarray(1 / lengths[visit], np.float64)
