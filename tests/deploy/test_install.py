import itertools
import shutil
import subprocess
from contextlib import closing

import pytest

from lotwatch_edge.alarms.incident import Incident
from lotwatch_edge.alarms.journal import Journal
from lotwatch_edge.clock import Reading
from tests.deploy.pi import DEPLOY, Pi, tiny_wheel

CLIP = "var/lib/lotwatch/media/1.mp4"
TRIAL = "var/lib/lotwatch-system/trial"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    pi = Pi(folder / "root")
    pi.write("etc/lotwatch/camera.toml", "")
    pi.install(tiny_wheel(folder, "1"))
    pi.write("fault", "blind")
    pi.install(tiny_wheel(folder, "2"), status=1)  # which leaves it built, for every test
    pi.write("fault", "")
    pi.write(CLIP, "a clip")
    pi.write("var/lib/lotwatch/view", "a view")
    subprocess.run(["cp", "-a", pi.root, folder / "copy"], check=True)
    return pi


@pytest.fixture
def pi(installed):
    """Version 1 in service. It is put back in the same place, since a venv cannot move."""
    shutil.rmtree(installed.root)
    subprocess.run(["cp", "-a", installed.root.with_name("copy"), installed.root], check=True)
    return installed


def wheel(pi, version):
    return pi.root.with_name(f"lotwatch-{version}-py3-none-any.whl")


def assert_nothing_lost(pi):
    assert (pi.read(CLIP), pi.read("var/lib/lotwatch/view")) == ("a clip", "a view")
    numbers = pi.read("alarms").split()
    assert len(numbers) == len(set(numbers))
    assert not (pi.root / TRIAL).exists()


def test_an_install_warms_the_cache_as_the_service_and_can_be_repeated(pi):
    release = (pi.root / "opt/lotwatch/current").resolve()
    warming = f"runuser -u lotwatch -- env NUMBA_CACHE_DIR={pi.root}/var/cache/lotwatch/{release.name} "
    assert f"{warming}{release}/bin/lotwatch-edge warm" in pi.read("calls")
    assert "include-system-site-packages = true" in (release / "pyvenv.cfg").read_text()
    assert "RuntimeWatchdogSec" in pi.read("etc/systemd/system.conf.d/40-lotwatch-watchdog.conf")
    assert (pi.root / "etc/lotwatch/camera.toml").stat().st_mode & 0o777 == 0o640
    pi.write("offline", "")
    pi.install(wheel(pi, 1))
    assert pi.running == "1"
    assert (
        pi.read("calls").count("useradd") == pi.read("calls").count(warming + f"{release}/bin/lotwatch-edge warm") == 1
    )


def test_an_upgrade_keeps_the_state_and_one_earlier_release(pi):
    pi.write("opt/lotwatch/releases/0-old/complete", "")
    pi.write("var/cache/lotwatch/0-old/kernel", "")
    pi.write("no-broker", "")  # which is no fault of the new release
    pi.install(wheel(pi, 2))
    assert pi.running == "2"
    assert_nothing_lost(pi)
    for folder in ("opt/lotwatch/releases", "var/cache/lotwatch"):
        assert sorted(path.name[0] for path in (pi.root / folder).iterdir()) == ["1", "2"]


@pytest.mark.parametrize("fault", ["dies", "blind"])
def test_a_bad_upgrade_goes_back_with_the_state_as_it_stands(pi, fault):
    pi.write("fault", fault)
    output = pi.install(wheel(pi, 2), status=1).stdout
    assert pi.running == "1"
    assert "going back" in output
    assert "restoring" not in output
    assert_nothing_lost(pi)


def test_migrated_state_is_restored_wherever_the_power_fails(pi):
    pi.write("fault", "migrates")
    for step in itertools.count(1):
        pi.write("cut", str(step))
        done = pi.install(wheel(pi, 2), status=None)
        if (pi.root / "cut").exists():
            break
        pi.run("systemctl", "start", "lotwatch.service", status=None)  # the next boot
        if (pi.root / TRIAL).exists():
            pi.run("bash", pi.root / TRIAL / "install.sh", "--go-back")
        assert pi.running == "1", step
        assert_nothing_lost(pi)
    assert step > 7
    assert (done.returncode, pi.running) == (1, "1")
    assert "cannot start" in done.stderr
    assert (pi.root / "var/lib/lotwatch-system/undone/rejected-state/journal.sqlite").exists()
    assert_nothing_lost(pi)


def test_a_real_journal_that_is_restored_uses_no_number_twice(pi):
    def raise_alarm(folder):
        with closing(Journal(folder, "north", 10**6)) as journal:
            return journal.add_alarm(Incident(1, 0.0, "zone", "Someone.", 1.0, None, None), Reading(0, False), None).seq

    state = pi.root / "var/lib/lotwatch"
    (state / "journal.sqlite").unlink()
    raise_alarm(state)
    shutil.copytree(state, pi.root / TRIAL / "state")
    pi.write(f"{TRIAL}/previous", (pi.root / "opt/lotwatch/current").resolve().name)
    assert raise_alarm(state) == 2
    assert "restoring" in pi.install("--go-back").stdout
    assert raise_alarm(state) == 3


def test_a_release_that_cannot_be_built_never_stops_the_camera(pi, tmp_path):
    pi.write("apt-packages/picamera2.py", "raise ValueError('numpy.dtype size changed')")
    pi.write("calls", "")
    assert "picamera2 cannot be imported" in pi.install(tiny_wheel(tmp_path, "3"), status=1).stderr
    assert pi.running == "1"
    assert "systemctl stop" not in pi.read("calls")


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("architecture", "armhf", "64-bit"),
        ("etc/os-release", "VERSION_CODENAME=bullseye", "not bookworm or trixie"),
        ("lotwatch-1-py3-none-any.whl", "cut short", "damaged"),
    ],
)
def test_refusals(tmp_path, file, text, cause):
    pi, path = Pi(tmp_path), tiny_wheel(tmp_path, "1")
    pi.write(file, text)
    assert cause in pi.install(path, status=2).stderr
    assert not (tmp_path / "opt").exists()


def test_the_recovery_unit_runs_the_installer_that_began_the_trial():
    assert f"/{TRIAL}/install.sh --go-back" in (DEPLOY / "lotwatch-go-back.service").read_text()
