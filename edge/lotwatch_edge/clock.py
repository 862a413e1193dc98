"""The time of day, and whether to believe it. Most Pis have no clock of their own, and boot into the past.

Only labels and schedules use it. Every interval, order and expiry is counted without it.
"""

import ctypes
import math
import time
from pathlib import Path
from typing import NamedTuple

EARLIEST_S = 1_735_689_600  # 2025, before this program was written
JUMP_S = 2.0
SETTLING_S = 60.0  # of doubt after a jump
TIMESYNCD_MARK = Path("/run/systemd/timesync/synchronized")
TIME_ERROR = 5  # adjtimex(2): not synchronised

_libc = ctypes.CDLL(None)


class Reading(NamedTuple):
    unix_s: float
    sure: bool


class Clock:
    def __init__(self) -> None:
        self._offset_s = time.time() - time.monotonic()
        self._settled_at = -math.inf

    def now(self) -> Reading:
        """Sure if it is plausible, was set from the network, and has not just jumped."""
        before, unix_s, after = time.monotonic(), time.time(), time.monotonic()
        if after - before < JUMP_S / 2:  # or the process was held up between the readings
            if abs(unix_s - after - self._offset_s) > JUMP_S:
                self._settled_at = after + SETTLING_S
            self._offset_s = unix_s - after
        return Reading(unix_s, unix_s >= EARLIEST_S and after >= self._settled_at and synchronised())


def synchronised() -> bool:
    """timesyncd's mark outlasts a network outage and shows inside a sandbox; the kernel answers for chrony and ntpd."""
    query = ctypes.create_string_buffer(512)  # a struct timex of zeros changes nothing
    return TIMESYNCD_MARK.exists() or 0 <= _libc.adjtimex(query) < TIME_ERROR


now = Clock().now
