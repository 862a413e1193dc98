import re
from pathlib import Path
from typing import Annotated

from typer import Option

from lotwatch_hw.errors import InputError


def simulate(
    out: Annotated[Path, Option(help="The folder for video.mp4, gt.txt, tracks.csv and walks.csv.")],
    seconds: Annotated[float, Option(help="Length of the footage.")] = 300,
    seed: Annotated[int, Option(min=0, help="Chooses what happens.")] = 1,
    layout: Annotated[int, Option(min=0, help="Chooses the car park and the camera's view of it.")] = 0,
    walks_per_minute: Annotated[float, Option(help="Ordinary walks; 6 keeps two or three people in view.")] = 6,
    unusual: Annotated[int, Option(min=0, help="Unusual walks; 0 for training footage.")] = 3,
    behaviour: Annotated[
        list[str] | None,
        Option(help="prowler, loiterer, runner, off-path, meandering or turning-back; repeatable. Taken in turn."),
    ] = None,
    size: Annotated[str, Option(metavar="WxH", help="Of the picture.")] = "320x240",
    fps: Annotated[float, Option(help="Frames a second.")] = 10,
    masks: Annotated[bool, Option("--masks", help="Also write each frame's true foreground to masks/.")] = False,
    tracks_only: Annotated[bool, Option("--tracks-only", help="Write only tracks.csv and walks.csv.")] = False,
) -> None:
    """Film a made-up car park, with ground truth. The same options give the same files."""
    sides = re.fullmatch(r"\s*(\d{1,5})\s*[xX*\u00d7]\s*(\d{1,5})\s*", size)
    if not sides:
        raise InputError(f"--size must be like 320x240, not {size!r}")
    if masks and tracks_only:
        raise InputError("--masks needs pictures, and --tracks-only renders none")

    from lotwatch_hw.frames import Size
    from lotwatch_tools.simulator.export import export
    from lotwatch_tools.simulator.simulation import Simulation

    simulation = Simulation(seconds, seed=seed, layout=layout, size=Size(*map(int, sides.groups())), fps=fps)
    simulation.populate(walks_per_minute, unusual, [name.lower() for name in behaviour or ()])
    seen = export(simulation, out, masks=masks, tracks_only=tracks_only)
    walks = sum(actor.kind == "person" for actor in seen)
    print(
        f"Simulated frames: {simulation.frame_count:,} ({seconds:,g} s). Walks: {walks:,}, of which unusual: "
        f"{sum(actor.unusual for actor in seen):,}. Drives: {len(seen) - walks:,}. Written to {out}"
    )
