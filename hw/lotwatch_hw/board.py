"""Facts about the board."""

import hashlib
import socket
from contextlib import suppress
from pathlib import Path

SERIAL_NUMBER = Path("/sys/firmware/devicetree/base/serial-number")
MACHINE_ID = Path("/etc/machine-id")


def board_id() -> str:
    """Eight characters that stay with this board: the end of its serial number, where it has one."""
    if serial := _letters_and_digits(SERIAL_NUMBER):
        return serial[-8:]
    # A PC. Its machine id is meant to stay private, so only a hash of it is shown.
    return hashlib.sha256(f"lotwatch {_letters_and_digits(MACHINE_ID) or socket.gethostname()}".encode()).hexdigest()[
        :8
    ]


def _letters_and_digits(path: Path) -> str:
    with suppress(OSError):
        return "".join(filter(str.isalnum, path.read_text("ascii", errors="ignore")))
    return ""
