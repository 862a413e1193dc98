"""Ending a long-running command cleanly."""

import signal
import time
from collections.abc import Callable


class Stop:
    """A request to stop. It takes no lock, unlike threading.Event, so a signal handler can safely make it."""

    def __init__(self) -> None:
        self.requested = False

    def request(self) -> None:
        self.requested = True

    def sleep(self, seconds: float) -> None:
        """Sleep, but wake soon after a request."""
        deadline = time.monotonic() + seconds
        while not self.requested and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, 0.1))


def on_stop_signal(action: Callable[[], object]) -> None:
    """Do this on Ctrl-C or SIGTERM."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: action())
