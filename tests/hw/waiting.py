"""Waiting on live sources."""

import gc
import threading
import time
from itertools import pairwise
from pathlib import Path

from lotwatch_hw.live import Patience

BRISK = Patience(silence_s=0.7, pause_s=0.02, stuck_s=30, closing_s=30)


def until(condition):
    deadline = time.monotonic() + 30
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return outcome


def frames(source, count):
    return [until(lambda: source.read(0.1)) for _ in range(count)]


def rising(frames):
    return all(one.number < later.number and one.time < later.time for one, later in pairwise(frames))


def held():
    """Threads and open files."""
    gc.collect()
    return threading.active_count() + len(list(Path("/proc/self/fd").iterdir()))
