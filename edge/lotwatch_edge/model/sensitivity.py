"""From the false alarms that a user will put up with to each detector's threshold."""

from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from lotwatch_edge.model.learned import DETECTORS

RUNGS = (5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 100_000, 1_000_000)  # walks for each false alarm

Positive = Annotated[int, Meta(ge=1, lt=1 << 31)]


class Sensitivity(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    walks_a_day: Positive
    walks_an_alarm: Positive  # unless the camera's configuration says otherwise
    ladder: dict[str, list[Positive]]  # each detector's threshold at each of RUNGS, in ms of evidence
    # For ranking the tracks that raise no alarm.
    notable: dict[str, Positive]  # the evidence that few normal tracks pass
    idlers: Annotated[float, Meta(ge=0, le=1)]  # the share of them that get nowhere

    def __post_init__(self) -> None:
        named = self.ladder.keys() == self.notable.keys() == set(DETECTORS)
        if not named or {len(rungs) for rungs in self.ladder.values()} != {len(RUNGS)}:
            raise ValueError(f"it does not have {len(RUNGS)} thresholds for each of {', '.join(DETECTORS)}")

    def walks_for(self, false_alarms_a_day: float | None) -> int:
        """How many normal walks there may be for each false alarm."""
        if false_alarms_a_day is None:
            return self.walks_an_alarm
        return min(max(round(self.walks_a_day / false_alarms_a_day), RUNGS[0]), RUNGS[-1])

    def thresholds_at(self, walks_an_alarm: int) -> NDArray[np.int64]:
        """Between two rungs it leans to the higher, since thresholds rise ever more slowly."""
        above = min(max(int(np.searchsorted(RUNGS, walks_an_alarm)), 1), len(RUNGS) - 1)
        low, high = np.array([self.ladder[name][above - 1 : above + 1] for name in DETECTORS], np.int64).T
        walks = min(max(walks_an_alarm, RUNGS[0]), RUNGS[-1])
        rise, span = (walks - RUNGS[above - 1]) * RUNGS[above], (RUNGS[above] - RUNGS[above - 1]) * walks
        return np.asarray(low + (high - low) * (1000 * rise // span) // 1000)
