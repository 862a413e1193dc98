"""The log of a command that runs for months. An error that repeats must not wear out a card."""

import logging
import threading
import time
from dataclasses import dataclass

BURST = 20  # lines of one kind, before they are rationed
RATION_S = 600.0  # and then one this often
MAX_KINDS = 1000


@dataclass
class Allowance:
    lines: float
    counted_at: float
    withheld: int = 0


class Rationing(logging.Filter):
    """Warnings are of one kind if they share a template; other lines only if they are the same, so alarms all pass."""

    def __init__(self) -> None:
        super().__init__()
        self._kinds: dict[tuple[str, str], Allowance] = {}
        self._lock = threading.Lock()

    def filter(self, record: logging.LogRecord) -> bool:
        with self._lock:
            return self._admit(record)

    def _admit(self, record: logging.LogRecord) -> bool:
        now = time.monotonic()
        kind = record.name, str(record.msg) if record.levelno >= logging.WARNING else record.getMessage()
        allowance = self._kinds[kind] = self._kinds.pop(kind, Allowance(BURST, now))
        if len(self._kinds) > MAX_KINDS:
            del self._kinds[next(iter(self._kinds))]
        allowance.lines = min(BURST, allowance.lines + (now - allowance.counted_at) / RATION_S)
        allowance.counted_at = now
        if allowance.lines < 1:
            allowance.withheld += 1
            return False
        allowance.lines -= 1
        if allowance.withheld:
            record.msg, record.args = f"{record.getMessage()} (and {allowance.withheld:,} more like it)", None
            allowance.withheld = 0
        return True


def start_logging(program: str, level: int = logging.WARNING) -> None:
    handler = logging.StreamHandler()
    handler.addFilter(Rationing())
    logging.basicConfig(format=f"{program}: %(message)s", level=level, handlers=[handler])
