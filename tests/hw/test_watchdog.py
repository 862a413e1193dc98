import socket
from contextlib import suppress

import pytest

from lotwatch_hw import watchdog
from lotwatch_hw.watchdog import Watchdog


@pytest.fixture(params=["file", "abstract"])
def told(request, tmp_path, monkeypatch):
    """Stands where systemd would, and returns what has arrived since it was last called."""
    monkeypatch.chdir(tmp_path)
    address = "notify" if request.param == "file" else f"@{str(tmp_path)[-100:]}"
    monkeypatch.setenv("NOTIFY_SOCKET", address)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address.replace("@", "\0", 1))

        def messages():
            arrived = []
            with suppress(BlockingIOError):
                while True:
                    arrived.append(systemd.recv(4096, socket.MSG_DONTWAIT).decode())
            return arrived

        yield messages


def test_systemd_hears_each_stage_and_a_status_stays_text(told):
    dog = Watchdog()
    dog.ready()
    dog.status("no camera\nREADY=1")
    dog.stopping()
    assert told() == ["READY=1", "STATUS=no camera READY=1", "STOPPING=1"]


@pytest.mark.parametrize(("limit_us", "pings"), [(30_000_000, 2), (1_000_000, 8)])
def test_pings_are_thinned_to_suit_the_unit(told, monkeypatch, limit_us, pings):
    monkeypatch.setenv("WATCHDOG_USEC", str(limit_us))
    dog = Watchdog()
    for tick in range(64):
        monkeypatch.setattr(watchdog.time, "monotonic", lambda tick=tick: 100 + tick / 32)
        dog.ping()
    assert told() == ["WATCHDOG=1"] * pings


def test_a_full_socket_does_not_hold_up_the_caller(told):
    dog = Watchdog()
    for _ in range(2000):
        dog.ready()
    assert 0 < len(told()) < 2000


def test_nothing_is_sent_outside_systemd(told, monkeypatch):
    monkeypatch.delenv("NOTIFY_SOCKET")
    Watchdog().ready()
    assert told() == []
