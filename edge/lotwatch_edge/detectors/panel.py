"""All the trajectory detectors, side by side."""

from collections.abc import Callable

from lotwatch_edge.detectors.detector import Detector
from lotwatch_edge.detectors.dwell import Dwell
from lotwatch_edge.detectors.sofm import Sofm
from lotwatch_edge.detectors.speed import Speed
from lotwatch_edge.model.learned import DETECTORS, Learned

_MAKERS: dict[str, Callable[[Learned], Detector]] = {"sofm": Sofm, "speed": Speed, "dwell": Dwell}


def make_detectors(learned: Learned) -> list[Detector]:
    """In the order of DETECTORS."""
    return [_MAKERS[name](learned) for name in DETECTORS]
