"""Which optional work to leave out, so that a busy or hot board need not drop frames."""

import logging

# In the order in which they go.
EARLY_CLIPS, SMOOTH_CLIPS, UNUSUAL_MOTION = OPTIONAL = ("early_clips", "smooth_clips", "unusual_motion")

BUSY, EASY = 0.7, 0.35  # of the frame budget
SMOOTHING_FRAMES = 8
SHED_S, RESTORE_S = 1.0, 30.0

log = logging.getLogger(__name__)


class Shedder:
    def __init__(self) -> None:
        self.shedding: tuple[str, ...] = ()
        self._load = 0.0
        self._not_busy_s = self._not_easy_s = 0.0  # when it last was

    def note(self, share_of_budget: float, time_s: float) -> bool:
        """Whether `shedding` has changed. One slow frame sheds nothing."""
        self._load += (min(share_of_budget, 2) - self._load) / SMOOTHING_FRAMES
        if self._load < BUSY:
            self._not_busy_s = time_s
        if self._load > EASY:
            self._not_easy_s = time_s
        count = len(self.shedding)
        if time_s - self._not_busy_s >= SHED_S and count < len(OPTIONAL):
            count += 1
        elif time_s - self._not_easy_s >= RESTORE_S and count:
            count -= 1
        else:
            return False
        self.shedding, self._not_busy_s, self._not_easy_s = OPTIONAL[:count], time_s, time_s
        log.info(
            "frames take %.0f%% of their budget; left out: %s", 100 * self._load, ", ".join(self.shedding) or "nothing"
        )
        return True
