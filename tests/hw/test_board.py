import pytest

from lotwatch_hw import board


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(board, "TEMPERATURE", tmp_path / "temp")
    monkeypatch.setattr(board, "MONITORS", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    return tmp_path


def furnish(root, temperature, alarm, flags):
    (root / "temp").write_text(f"{temperature}\n")
    for folder, name in (("hwmon0", "cpu_thermal"), ("hwmon1", "rpi_volt")):
        (root / folder).mkdir()
        (root / folder / "name").write_text(f"{name}\n")
    (root / "hwmon1/in0_lcrit_alarm").write_text(f"{alarm}\n")
    (root / "vcgencmd").write_text(f"#!/bin/sh\necho throttled={flags}\n")
    (root / "vcgencmd").chmod(0o755)


@pytest.mark.parametrize(
    ("readings", "vitals"),
    [
        pytest.param((48312, 0, "0x0"), (48.3, False, False), id="well"),
        pytest.param((85100, 1, "0x50005"), (85.1, True, True), id="hot and starved"),
        pytest.param((-12500, 0, "0xf0000"), (-12.5, False, False), id="throttled only in the past"),
        pytest.param(("", "?", "unknown"), (None, None, None), id="garbled"),
    ],
)
def test_vitals_are_those_of_the_moment(root, readings, vitals):
    furnish(root, *readings)
    assert board.vitals() == vitals


def test_another_kind_of_board_tells_nothing(root):
    assert board.vitals() == (None, None, None)
