"""Whether the camera, and each zone, is armed."""

import math
from collections.abc import Sequence
from datetime import datetime

from lotwatch_edge.rules.settings import ScheduleSettings, ZoneSettings
from lotwatch_edge.rules.week import DAY, minutes_of

_ALWAYS = -1  # every minute's bit


class Arming:
    def __init__(self) -> None:
        self.camera = True
        self.zones = 0  # a bit for each zone whose rule is in force
        self._override: bool | None = None
        self._until_s = math.inf
        self._time_s = 0.0

    def configure(self, schedule: ScheduleSettings, zones: Sequence[ZoneSettings]) -> None:
        self._timezone = schedule.zone
        self._week = _ALWAYS if schedule.armed is None else minutes_of(schedule.armed)
        self._zones = [
            (zone.rule == "ignore", None if zone.armed is None else minutes_of(zone.armed)) for zone in zones
        ]
        self._decided: tuple[float | None, bool | None] | None = None

    def override(self, armed: bool | None, seconds: float = math.inf) -> None:
        """Arm or disarm everything, whatever the schedules say; None, or the end of `seconds`, undoes it."""
        self._override, self._until_s = armed, self._time_s + seconds

    def update(self, time_s: float, unix_time: float | None) -> None:
        """An override runs on the frames' time, which a jumping clock does not touch."""
        self._time_s = time_s
        state = (None if unix_time is None else unix_time // 60, self._override if time_s < self._until_s else None)
        if state != self._decided:
            self._decided = state
            self._decide(*state)

    def _decide(self, unix_minute: float | None, override: bool | None) -> None:
        now = None
        if unix_minute is not None:
            local = datetime.fromtimestamp(60 * unix_minute, self._timezone)
            now = 1 << (local.weekday() * DAY + local.hour * 60 + local.minute)

        def is_armed(week: int) -> bool:
            return (now is None or bool(week & now)) if override is None else override

        self.camera, self.zones = is_armed(self._week), 0
        for index, (ignores, week) in enumerate(self._zones):
            if ignores:  # when the time is in doubt, a zone that ignores only at some hours does not
                self.zones |= (week is None or bool(week & (now or 0))) << index
            else:
                self.zones |= is_armed(self._week if week is None else week) << index
