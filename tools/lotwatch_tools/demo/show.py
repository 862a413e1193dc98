"""The demo's steps: simulate, train, and run a camera and a receiver."""

import itertools
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lotwatch_edge.files import claimed_folder
from lotwatch_edge.link.settings import MqttSettings
from lotwatch_edge.stopping import Stop
from lotwatch_hw.errors import FailureError
from lotwatch_tools.commands.train import train
from lotwatch_tools.demo.broker import embedded_broker
from lotwatch_tools.receiver.receiver import Receiver
from lotwatch_tools.simulator.export import export
from lotwatch_tools.simulator.simulation import Simulation

TRAINING_S, TRAINING_WALKS_PER_MINUTE, TRAINING_SEED = 900, 8, 1
WATCHING_S, WATCHING_WALKS_PER_MINUTE = 60, 4
BEHAVIOURS = ("loiterer", "prowler", "runner", "loiterer", "runner")  # in this order: the slow ones need the time
PATIENCE_S = 120  # beyond the footage's length, before the camera is given up on

CONFIG = """\
[camera]
id = "demo"
source = "unusual/video.mp4"

[mqtt]
url = "{url}"  # the demo's own broker, which ends with it
protocol = "3.1.1"

[storage]
dir = "state"

[model]
path = "demo.model"
"""


def run_demo(out: Path) -> None:
    folder = _new_folder(out)
    _say(f"1/3 Simulating a car park: {TRAINING_S // 60} ordinary minutes, and one with unusual walks")
    # The kernels compile on another core meanwhile. If that fails, training will say why.
    with _python("-c", "import lotwatch_edge.pipeline", stderr=subprocess.DEVNULL) as compiler:
        export(Simulation(TRAINING_S, seed=TRAINING_SEED).populate(TRAINING_WALKS_PER_MINUTE), folder / "normal")
        today = Simulation(WATCHING_S, seed=TRAINING_SEED + 1).populate(
            WATCHING_WALKS_PER_MINUTE, len(BEHAVIOURS), BEHAVIOURS
        )
        staged = [actor for actor in export(today, folder / "unusual") if actor.unusual]
        _say("2/3 Learning what is normal (the first run also compiles the kernels)")
        compiler.wait()
    train([folder / "normal" / "video.mp4"], folder / "demo.model")

    walks = ", ".join(
        f"{count} {name}{'s' * (count > 1)}" for name, count in Counter(actor.behaviour for actor in staged).items()
    )
    _say(f"3/3 The camera watches the unusual minute in real time. Staged among the ordinary walks: {walks}")
    with embedded_broker() as url, _receiving(url, folder / "alarms") as receiver:
        (folder / "camera.toml").write_text(CONFIG.format(url=url), encoding="utf-8")
        _run_camera(folder)
        sent = len(list(folder.glob("state/media/*.mp4")))
        _wait_for(lambda: receiver.stored[".mp4"] >= sent, "not every clip reached the receiver")
    if not sent:
        raise FailureError(f"the camera raised no alarm; its log is {folder / 'camera.log'}")
    _say(f"{receiver.summary()} The clips play in any browser. All of this footage is simulated.")


def _new_folder(out: Path) -> Path:
    """Each run has its own, so nothing is ever replaced."""
    with claimed_folder(out):
        folders = (out / f"run-{number}" for number in itertools.count(1))
        folder = next(folder for folder in folders if not (folder.exists() or folder.is_symlink()))
        folder.mkdir()
    return folder


@contextmanager
def _receiving(url: str, folder: Path) -> Iterator[Receiver]:
    stop = Stop()
    receiver = Receiver(MqttSettings(url, "3.1.1"), folder, stop)
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(receiver.run)
        try:
            _wait_for(lambda: receiver.listening, "the receiver could not reach the demo's broker")
            yield receiver
        finally:
            stop.request()
            running.result()


def _run_camera(folder: Path) -> None:
    log = folder / "camera.log"
    arguments = "-m", "lotwatch_edge", "run", "--config", str(folder / "camera.toml")
    with log.open("wb") as output, _python(*arguments, stderr=output) as camera, suppress(subprocess.TimeoutExpired):
        if camera.wait(WATCHING_S + PATIENCE_S) == 0:
            return
    raise FailureError(f"the camera did not finish; its log is {log}")


@contextmanager
def _python(*arguments: str, **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """A child that does not outlive the block."""
    with subprocess.Popen([sys.executable, "-P", *arguments], **options) as child:
        try:
            yield child
        finally:
            child.terminate()
            child.wait()


def _wait_for(condition: Callable[[], bool], failure: str) -> None:
    deadline = time.monotonic() + 20
    while not condition():
        if time.monotonic() > deadline:
            raise FailureError(failure)
        time.sleep(0.05)


def _say(text: str) -> None:
    print(text, flush=True)
