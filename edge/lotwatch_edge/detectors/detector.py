"""What every trajectory detector offers."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from lotwatch_edge.detectors.motion import Steps

Evidence = NDArray[np.int32]


class Finding(NamedTuple):
    kind: str
    reason: str  # a sentence for an operator


class Detector(Protocol):
    def update(self, steps: Steps, evidence: Evidence) -> None:
        """Set `evidence[i]` to all that speaks against the track of `steps[i]` so far, on a scale of its own."""

    def explain(self, slot: int) -> Finding:
        """What the track in that slot has done, as of its last step."""
