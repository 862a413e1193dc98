"""All the trajectory detectors, side by side."""

from collections.abc import Callable

from lotwatch_edge.detectors.detector import Detector
from lotwatch_edge.detectors.dwell import Dwell
from lotwatch_edge.detectors.fixed import ONE
from lotwatch_edge.detectors.ground import Ground
from lotwatch_edge.detectors.sofm import Sofm
from lotwatch_edge.detectors.speed import Speed
from lotwatch_edge.model.learned import DETECTORS, Learned

_MAKERS: dict[str, Callable[[Learned], Detector]] = {"sofm": Sofm, "ground": Ground, "speed": Speed, "dwell": Dwell}

# Every walk is somewhat novel and has some speed, so those say little until they near their thresholds,
# while time lost says something from the start. Scores under 1 are bent to rank alike.
_BENDS = tuple({"sofm": 4.0, "ground": 1.0, "speed": 8.0, "dwell": 0.5}[name] for name in DETECTORS)


def make_detectors(learned: Learned) -> list[Detector]:
    """In the order of DETECTORS."""
    return [_MAKERS[name](learned) for name in DETECTORS]


def scores_of(shares: list[int]) -> tuple[float, ...]:
    """From each detector's evidence as a share of its threshold, in 1/ONE. A score of 1 is the threshold."""
    return tuple([(share / ONE) ** (bend if share < ONE else 1) for share, bend in zip(shares, _BENDS, strict=True)])
