import logging
from types import SimpleNamespace

import pytest

from lotwatch_edge import clock, logs


@pytest.fixture
def times(monkeypatch):
    times = SimpleNamespace(up=0.0, boot=0.0, monotonic=lambda: times.up, time=lambda: times.boot + times.up)
    monkeypatch.setattr(clock, "time", times)
    monkeypatch.setattr(logs, "time", times)
    return times


def test_1970_a_jump_and_no_time_server_are_unsure(times, monkeypatch):
    monkeypatch.setattr(clock, "synchronised", lambda: True)
    watch, verdicts = clock.Clock(), []
    for times.up, times.boot in [(100, 0), (101, 1.8e9), (160, 1.8e9), (162, 1.8e9 + 0.5), (163, 1.8e9 - 60)]:
        verdicts.append(watch.now().sure)
    assert verdicts == [False, False, False, True, False]
    times.up += 100
    assert watch.now() == (times.time(), True)
    monkeypatch.setattr(clock, "synchronised", lambda: False)
    assert not watch.now().sure


def test_a_day_of_errors_is_a_few_lines_and_every_alarm_is_logged(times):
    rationing, passed = logs.Rationing(), {logging.ERROR: [], logging.INFO: []}
    for times.up in range(0, 86_400, 10):
        for level, text in ((logging.ERROR, "error %d"), (logging.INFO, "alarm %d")):
            if rationing.filter(record := logging.LogRecord("camera", level, "", 0, text, (times.up,), None)):
                passed[level].append(record.getMessage())
    assert len(passed[logging.INFO]) == 8640
    assert 144 < len(passed[logging.ERROR]) <= 144 + logs.BURST
    assert passed[logging.ERROR][-1].endswith("more like it)")
