# ruff: noqa: F811 (fixtures are imported)
"""kill -9, for camera, broker and receiver. LOTWATCH_FULL=1 runs the full size."""

import json
import os
import random
import sys
import time
from contextlib import closing
from datetime import datetime

from lotwatch_edge.alarms.journal import Entry, Journal, Part
from lotwatch_edge.link.messages import SUFFIXES
from tests import light_camera
from tests.broker import broker, launch, until  # noqa: F401
from tests.light_camera import picture, raise_alarm, witnessed

ALARMS, FAULTS = (1000, 50) if os.environ.get("LOTWATCH_FULL") else (60, 6)


def test_a_kill_at_any_write_loses_nothing_that_was_accepted(launch, tmp_path):
    launch(sys.executable, light_camera.__file__, tmp_path).ends()
    progress = set()
    for folder in tmp_path.iterdir():
        accepted = witnessed(folder)
        progress.add(len(accepted))
        with closing(Journal(folder, "north", 10**9)) as journal:
            for alarm, part, _ in accepted:
                content = journal.content(Entry(alarm, part, "north"))
                assert json.loads(content)["id"] == alarm if part == Part.ALARM else content == picture(alarm, part)
            held = journal.last_seq
            assert raise_alarm(journal).seq == held + 1 > bool(accepted)
        assert not list(folder.glob("media/.*")) and not list(folder.glob("*.damaged"))
    assert progress == {0, 1, 2, 3}


def test_no_alarm_is_lost_through_random_kills_and_outages(broker, launch, tmp_path):
    """The broker keeps nothing across a kill. Outages overlap, since each lasts until a later fault or the end."""
    chance = random.Random(6)
    (state := tmp_path / "state").mkdir()
    out = tmp_path / "out"
    starters = {
        "camera": lambda: launch(sys.executable, light_camera.__file__, state, broker.url, ALARMS, 0.03).process,
        "broker": broker.start,
        "receiver": lambda: launch("lotwatch", "receive", "--broker", broker.url, "--out", out).process,
    }
    running = {name: start() for name, start in starters.items()}
    victims = (list(starters) * FAULTS)[:FAULTS]
    chance.shuffle(victims)
    for fault, victim in enumerate(victims):
        share = (fault + chance.random()) * ALARMS / FAULTS
        until(lambda share=share: sum(part == Part.ALARM for _, part, _ in witnessed(state)) >= min(share, ALARMS - 1))
        time.sleep(chance.uniform(0, 0.05))
        if victim not in running:
            running[victim] = starters[victim]()
        running[victim].kill()
        if victim != "broker":
            running[victim].wait()
        del running[victim]
        for name in starters:
            if name not in running and (name == "camera" or chance.random() < 0.6):
                running[name] = starters[name]()
    for name in starters.keys() - running.keys():
        starters[name]()

    until(lambda: sum(part == Part.ALARM for _, part, _ in witnessed(state)) == ALARMS)
    files = {out / "north" / f"{alarm}{SUFFIXES[part]}": (alarm, part, when) for alarm, part, when in witnessed(state)}
    until(lambda: all(file.exists() for file in files), timeout=300)
    for file, (alarm, part, when) in files.items():
        if part == Part.ALARM:
            assert datetime.fromisoformat(json.loads(file.read_bytes())["time"]) == when
        else:
            assert file.read_bytes() == picture(alarm, part)
    assert sum(part == Part.ALARM for _, part, _ in files.values()) == ALARMS
    numbers = sorted(json.loads(file.read_bytes())["seq"] for file in out.glob("north/*.json"))
    assert numbers == list(range(1, len(numbers) + 1))
