"""How both commands end: the exit status, and one line on stderr when something is wrong."""

import sys
from typing import NoReturn

import typer

from lotwatch_hw.errors import FailureError, InputError


def run_app(app: typer.Typer, name: str) -> NoReturn:
    try:
        sys.exit(app(args=sys.argv[1:] or ["--help"], prog_name=name, standalone_mode=False))
    except typer.TyperException as error:
        _stop(name, error.format_message(), 2)
    except InputError as error:
        _stop(name, str(error), 2)
    except (FailureError, OSError) as error:
        _stop(name, str(error), 1)


def _stop(name: str, message: str, status: int) -> NoReturn:
    print(f"{name}: {' '.join(message.splitlines())}", file=sys.stderr)
    sys.exit(status)
