"""`lotwatch demo`."""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Each run gets a new folder in here.")] = Path("demo-output"),
) -> None:
    """See it all work: a simulated car park, training, a camera, and alarms with clips. Takes about two minutes."""
    from lotwatch_tools.demo.show import run_demo

    run_demo(out)
