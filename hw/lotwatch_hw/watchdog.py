"""What a service tells systemd, by the sd_notify(3) protocol."""

import os
import socket
import time
from contextlib import suppress

PING_EVERY_S = 1.0  # or more often, if the unit's WatchdogSec is short


class Watchdog:
    """Does nothing outside systemd. It never waits and never raises."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        limit_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6
        self._interval_s = min(PING_EVERY_S, limit_s / 4) if limit_s else PING_EVERY_S
        self._next_ping = 0.0

    def ready(self) -> None:
        self._tell("READY=1")

    def ping(self) -> None:
        """Cheap enough for every frame."""
        if (now := time.monotonic()) >= self._next_ping:
            self._next_ping = now + self._interval_s
            self._tell("WATCHDOG=1")

    def status(self, text: str) -> None:
        """The line that `systemctl status` shows."""
        self._tell(f"STATUS={' '.join(text.split())[:500]}")  # a second line would be read as a command

    def stopping(self) -> None:
        self._tell("STOPPING=1")

    def _tell(self, message: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(message.encode(errors="replace"), socket.MSG_DONTWAIT, self._address)
