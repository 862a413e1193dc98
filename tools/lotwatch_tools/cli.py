"""The `lotwatch` command."""

import importlib
import pkgutil

import typer

from lotwatch_edge.terminal import run_app
from lotwatch_tools import commands

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
for module in pkgutil.iter_modules(commands.__path__):
    app.command()(getattr(importlib.import_module(f"{commands.__name__}.{module.name}"), module.name))


@app.callback()
def lotwatch() -> None:
    """Train, test and listen to car-park cameras that report only what is unusual."""


def main() -> None:
    run_app(app, "lotwatch")
