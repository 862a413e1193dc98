import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def require(present, what):
    """Skip where something optional is absent, but never in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def pytest_sessionfinish(session):
    """In CI, a test that skips itself in any other way fails the run too."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nCI allows no skipped tests", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def data():
    """The folder of public evaluation footage."""
    folder = Path(os.environ.get("LOTWATCH_DATA", Path(__file__).parents[2] / "shared" / "data"))
    require(folder.is_dir(), "the evaluation data: set LOTWATCH_DATA")
    return folder


@pytest.fixture(scope="session")
def lotwatch():
    """Runs the installed command, as a user would."""

    def run(*arguments, status=0, command="lotwatch", **options):
        program = Path(sys.executable).with_name(command)
        done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)
        assert done.returncode == status, done.stderr
        if status == 2:
            assert len(done.stderr.splitlines()) == 1, done.stderr
        return done

    return run
