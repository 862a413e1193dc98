import shutil
import subprocess
import tomllib

import pytest
from packaging.requirements import Requirement

from lotwatch_tools.flashing import onboard
from tests.conftest import require
from tests.deploy.pi import DEPLOY, Pi


def test_systemd_accepts_the_units_and_finds_the_camera_confined(tmp_path):
    require(shutil.which("systemd-analyze"), "systemd-analyze: apt install systemd")
    units = {path.name: path.read_text() for path in DEPLOY.glob("*.service")} | {"lotwatch-card.service": onboard.UNIT}
    for name, text in units.items():  # verify wants the programs to exist
        for program in ("/opt/lotwatch/current/bin/lotwatch-edge", "/usr/bin/python3"):
            text = text.replace(program, "/bin/true")
        (tmp_path / name).write_text(text)
    done = subprocess.run(["systemd-analyze", "verify", *tmp_path.iterdir()], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "lotwatch" not in done.stderr  # an unknown key is only a warning
    security = ["systemd-analyze", "security", "--offline=true", "--threshold=25", tmp_path / "lotwatch.service"]
    assert subprocess.run(security, capture_output=True).returncode == 0


def test_shellcheck():
    require(shutil.which("shellcheck"), "shellcheck: apt install shellcheck")
    done = subprocess.run(["shellcheck", *DEPLOY.glob("*.sh")], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("release", ["bookworm", "trixie"])
def test_the_pins_meet_the_dependencies(release):
    lines = (DEPLOY / f"pins-{release}.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    project = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())["project"]
    for needed in map(Requirement, project["dependencies"]):
        assert pins[needed.name] in needed.specifier


@pytest.mark.parametrize(("status", "kept"), [("SEGV", 0), ("ILL", 0), ("BUS", 0), ("ABRT", 1), ("1", 1), ("0", 1)])
def test_only_a_crash_clears_the_kernel_cache(tmp_path, status, kept):
    pi = Pi(tmp_path)
    kernel = pi.write("cache/kernel.nbc", "")
    pi.run("sh", DEPLOY / "clear-cache.sh", EXIT_STATUS=status, NUMBA_CACHE_DIR=str(kernel.parent))
    assert kernel.exists() == kept


def reboots(pi, uptimes, result="exit-code", status="1"):
    """Whether a boot with stops at these times ends in a reboot."""
    for name in ("run/lotwatch-failures", "calls", "var/lib/lotwatch-system/lock"):
        pi.write(name, "")
    for uptime in uptimes:
        pi.write("proc/uptime", f"{uptime}.25 10.00\n")
        pi.run("sh", DEPLOY / "reboot-if-stuck.sh", SERVICE_RESULT=result, EXIT_STATUS=status)
    return "reboot\n" in pi.read("calls")


def test_repeated_failures_reboot_but_never_in_a_loop(tmp_path):
    pi = Pi(tmp_path)
    assert not reboots(pi, [30, 40, 50], status="2")
    assert not reboots(pi, [30, 40, 50], "success", "0")
    assert not reboots(pi, [30, 1000, 2000])
    assert reboots(pi, [30, 40, 50])
    assert reboots(pi, [30, 90, 150], "watchdog", "ABRT")
    assert not reboots(pi, [30, 40, 50, 20_000, 40_000, 40_010, 40_020])
    assert reboots(pi, [30, 40_000, 40_010, 40_020])


def test_an_upgrade_on_trial_does_not_reboot(tmp_path):
    pi = Pi(tmp_path)
    pi.write("var/lib/lotwatch-system/trial/previous", "1")
    assert not reboots(pi, [30, 40, 50])
