"""A camera with the real journal and uplink and no vision. As a program: FOLDER [URL ALARMS PAUSE_S]."""

import hashlib
import itertools
import os
import signal
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

from lotwatch_edge import clock
from lotwatch_edge.alarms.incident import Incident
from lotwatch_edge.alarms.journal import Journal, Part
from lotwatch_edge.link.messages import Health
from lotwatch_edge.link.settings import MqttSettings
from lotwatch_edge.link.uplink import Uplink


def health(**changes):
    counts = dict.fromkeys(["last_seq", "undelivered", "fps", "frames", "frames_dropped", "frames_over_budget"], 0)
    rest = {"version": "0", "model": None, "journal": "", "budget_ms": 100, "stage_ms": {}, "source_fault": None}
    return Health(time=datetime.now(UTC), **counts | rest | changes)


def picture(alarm, part):
    """What a snapshot or a clip of three chunks should hold."""
    return b"\xff\xd8" + hashlib.shake_128(alarm.encode()).digest(100_000 if part == Part.CLIP else 1000)


def raise_alarm(journal, on_entry=lambda *_: None):
    alarm = journal.add_alarm(Incident(1, 0.0, "speed", "ran", 2.0, None, None), clock.now(), None)
    on_entry(alarm, Part.ALARM)
    for part in (Part.SNAPSHOT, Part.CLIP):
        with journal.adding(alarm, part) as path:
            path.write_bytes(picture(alarm.id, part))
        on_entry(alarm, part)
    return alarm


def witness(folder):
    """Notes, apart from the journal, each part that the journal has accepted."""
    file = os.open(folder / "raised", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    return lambda alarm, part: os.write(file, f"{alarm.id} {int(part)} {alarm.time.isoformat()}\n".encode())


def witnessed(folder):
    lines = (folder / "raised").read_text().splitlines() if (folder / "raised").exists() else []
    return [(alarm, Part(int(part)), datetime.fromisoformat(when)) for alarm, part, when in map(str.split, lines)]


def die_before_write(step):
    steps = itertools.count()
    writes = {"executescript", "__exit__", "fsync", "replace", "unlink", "mkdir", "write", "utime"}

    def watch(_, event, function):
        if event == "c_call" and function.__name__ in writes and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)


def die_at_each_step(root):
    """A folder for each step of opening a new journal, raising an alarm and delivering it."""
    for step in itertools.count():
        (folder := root / str(step)).mkdir()
        if not (child := os.fork()):
            note = witness(folder)
            die_before_write(step)
            journal = Journal(folder, "north", 10**9)
            raise_alarm(journal, note)
            journal.mark(journal.next_undelivered(Part.ALARM), delivered=True)
            journal.close()
            os._exit(0)
        if not os.WIFSIGNALED(os.waitpid(child, 0)[1]):
            return


def run(folder, url, alarms, pause_s):
    journal, note = Journal(folder, "north", 10**9), witness(folder)
    uplink = Uplink(MqttSettings(url, health_seconds=1), journal, health, lambda _: None)
    for _ in range(alarms - sum(part == Part.ALARM for _, part, _ in witnessed(folder))):
        raise_alarm(journal, lambda *entry: (note(*entry), uplink.wake()))
        time.sleep(pause_s)
    signal.pause()


if __name__ == "__main__":
    if sys.argv[2:]:
        run(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), float(sys.argv[4]))
    else:
        die_at_each_step(Path(sys.argv[1]))
