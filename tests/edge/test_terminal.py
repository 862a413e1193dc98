import subprocess
import sys

import pytest

PROGRAM = """
import os, signal, time, typer
from lotwatch_edge.terminal import run_app
from lotwatch_hw.errors import FailureError, InputError
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs with it ignored
app = typer.Typer()
@app.command()
def work(statement: str):
    try:
        exec(statement)
    finally:
        print("cleared away")
run_app(app, "lotwatch")
"""


@pytest.mark.parametrize(
    ("statement", "status", "message"),
    [
        ("raise InputError('a.mp4:\\nempty')", 2, "lotwatch: a.mp4: empty"),
        ("raise FailureError('no broker')", 1, "lotwatch: no broker"),
        ("import absent_package", 1, "needs absent_package; add the workstation extra"),
        ("os.kill(os.getpid(), signal.SIGTERM); time.sleep(9)", 143, ""),
        ("os.kill(os.getpid(), signal.SIGINT); time.sleep(9)", 130, ""),
    ],
)
def test_a_command_ends_with_its_status_and_at_most_one_line(statement, status, message):
    done = subprocess.run([sys.executable, "-c", PROGRAM, statement], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (status, "cleared away\n")
    assert message in done.stderr
    assert len(done.stderr.strip().splitlines()) == bool(message)
