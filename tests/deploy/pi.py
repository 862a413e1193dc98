"""A scratch folder as a Pi's root. Scripts, venv and pip are real; what would change this system is not."""

import os
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

DEPLOY = Path(__file__).parents[2] / "deploy"

STAND_INS = {
    "apt-get": '[ ! -e "$R/offline" ] || { echo "Temporary failure resolving"; exit 100; }; touch "$R/packages"',
    "dpkg": '[ "$1" != --print-architecture ] || cat "$R/architecture"',
    "dpkg-query": '[ -e "$R/packages" ] && echo installed',
    "getent": '[ -e "$R/user" ]',
    "useradd": 'touch "$R/user"',
    "runuser": 'shift 3; exec "$@"',
    "journalctl": 'cat "$R/log"',
    # The power fails at the sync that `cut` counts down to.
    "sync": """[ -e "$R/cut" ] || exit 0
        left=$(($(cat "$R/cut") - 1)); echo $left >"$R/cut"
        [ $left -gt 0 ] || { rm -f "$R/cut" "$R/active"; kill -KILL $PPID; }""",
    "sleep": '[ ! -e "$R/dying" ] || { rm "$R/dying"; echo again >>"$R/active"; }',
    "systemctl": """case "$*" in
        stop*) rm -f "$R/active" ;;
        *start*) rm -f "$R/active"
            "$R/opt/lotwatch/current/bin/lotwatch-edge" run 2>"$R/log" && echo $$ >"$R/active" ;;
        *is-active*) [ -e "$R/active" ] ;;
        show*) cat "$R/active" ;;
        esac""",
    **dict.fromkeys(["chown", "date", "nmcli", "rfkill"], ""),
}

# Each run raises one alarm. It refuses a newer journal, as the real one does. Version 2 has the fault in /fault.
PROGRAM = """#!python
import os, sqlite3, sys
root = os.environ["LOTWATCH_ROOT"]
fault = open(root + "/fault").read() if "{version}" == "2" else ""
if sys.argv[1] == "warm":
    os.makedirs(os.environ["NUMBA_CACHE_DIR"], exist_ok=True)
elif sys.argv[1] == "check":
    if fault == "blind" or os.path.exists(root + "/no-broker"):
        sys.exit("WRONG broker does not answer")
else:
    journal = sqlite3.connect(root + "/var/lib/lotwatch/journal.sqlite", isolation_level=None)
    journal.execute("PRAGMA synchronous = OFF")
    if fault == "migrates":
        journal.execute("PRAGMA user_version = 2")
    elif journal.execute("PRAGMA user_version").fetchone()[0]:
        sys.exit("the journal is newer")
    journal.execute("CREATE TABLE IF NOT EXISTS identity AS SELECT 'a' AS camera, 0 AS last_seq")
    journal.execute("UPDATE identity SET last_seq = last_seq + 1")
    print(*journal.execute("SELECT last_seq FROM identity").fetchone(), file=open(root + "/alarms", "a"))
    if fault == "dies":
        open(root + "/dying", "w").close()
    if fault == "migrates" or "/missing.mp4" in open(root + "/etc/lotwatch/camera.toml").read():
        sys.exit("cannot start")
"""


def tiny_wheel(folder, version):
    """The real deploy/ files, with no pins, around a program of a few lines."""
    path, info = folder / f"lotwatch-{version}-py3-none-any.whl", f"lotwatch-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        for file in filter(Path.is_file, DEPLOY.iterdir()):
            text = "" if file.name.startswith("pins-") else file.read_text()
            mark = f"# of {version}\n" if file.suffix == ".service" else ""
            wheel.writestr(f"lotwatch_tools/flashing/deploy/{file.name}", text + mark)
        program = zipfile.ZipInfo(f"lotwatch-{version}.data/scripts/lotwatch-edge")
        program.external_attr = 0o100755 << 16
        wheel.writestr(program, PROGRAM.format(version=version))
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: lotwatch\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
    return path


def boot_partition(folder):
    folder.mkdir(parents=True)
    for name in ("config.txt", "kernel8.img", "initramfs8", "bcm2711-rpi-4-b.dtb"):
        (folder / name).write_text(name)
    (folder / "cmdline.txt").write_text("console=tty1 root=PARTUUID=0a1b2c3d-02 rootfstype=ext4 rootwait resize\n")
    return folder


class Pi:
    def __init__(self, root, codename="bookworm", python=sys.executable):
        self.root = root
        self.write("etc/os-release", f"ID=debian\nVERSION_CODENAME={codename}\n")
        self.write("etc/hosts", "127.0.0.1\tlocalhost\n127.0.1.1\traspberrypi\n")
        self.write("usr/share/zoneinfo/Europe/London", "")
        self.write("architecture", "arm64\n")
        self.write("apt-packages/picamera2.py", "")
        self.write("calls", "")
        self.write("fault", "")
        self.write("usr/bin/python3", f'#!/bin/sh\nexec {shlex.quote(python)} "$@"\n').chmod(0o755)
        for name, body in STAND_INS.items():
            script = f'#!/bin/sh\nR=$LOTWATCH_ROOT\necho "{name} $*" >>"$R/calls"\n{body}\n'
            self.write(f"stand-ins/{name}", script).chmod(0o755)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def read(self, name):
        return (self.root / name).read_text()

    def run(self, *command, status=0, **variables):
        environment = os.environ | {
            "LOTWATCH_ROOT": str(self.root),
            "PATH": f"{self.root}/stand-ins:{os.environ['PATH']}",
            "PYTHONPATH": f"{self.root}/apt-packages",
        }
        done = subprocess.run(command, env=environment | variables, capture_output=True, text=True)
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done

    def install(self, argument, status=0):
        return self.run("bash", DEPLOY / "install.sh", argument, status=status)

    @property
    def running(self):
        """The version whose service is up."""
        if (self.root / "active").exists():
            version = (self.root / "opt/lotwatch/current").resolve().name.partition("-")[0]
            assert self.read("etc/systemd/system/lotwatch.service").endswith(f"# of {version}\n")
            return version
        return None
