import sys
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from lotwatch_hw.errors import InputError

OVERLAY_OPTIONS = ("out", "over", "condition", "seed")


def simulate(
    context: Context,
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
    condition: Annotated[
        list[str] | None,
        Option(
            help="rain, snow, cloud, night, headlights, infrared, web, moths, exposure, shake or grey, throughout or "
            "as NAME@START[-END] in seconds; sun, wet or wind. Repeatable."
        ),
    ] = None,
    over: Annotated[Path | None, Option(help="Lay the conditions over this video or folder of frames instead.")] = None,
    size: Annotated[str, Option(metavar="WxH", help="Of the picture.")] = "320x240",
    fps: Annotated[float, Option(help="Frames a second.")] = 10,
    masks: Annotated[bool, Option("--masks", help="Also write each frame's true foreground to masks/.")] = False,
    tracks_only: Annotated[bool, Option("--tracks-only", help="Write only tracks.csv and walks.csv.")] = False,
) -> None:
    """Film a made-up car park, with ground truth. The same options give the same files."""
    if over:
        _overlay(context, over, condition or [], seed, out)
        return
    if masks and tracks_only:
        raise InputError("--masks needs pictures, and --tracks-only renders none")

    from lotwatch_tools.arguments import parse_size
    from lotwatch_tools.simulator.export import export
    from lotwatch_tools.simulator.simulation import Simulation

    simulation = Simulation(
        seconds, seed=seed, layout=layout, size=parse_size(size), fps=fps, conditions=condition or ()
    )
    simulation.populate(walks_per_minute, unusual, [name.lower() for name in behaviour or ()])
    seen = export(simulation, out, masks=masks, tracks_only=tracks_only)
    walks = sum(actor.kind == "person" for actor in seen)
    if cut := unusual - sum(actor.unusual and actor.motion.end <= seconds for actor in seen):
        print(f"lotwatch: unusual walks cut short by the end: {cut}; give more --seconds", file=sys.stderr)
    print(
        f"Simulated frames: {simulation.frame_count:,} ({seconds:,g} s). Walks: {walks:,}, of which unusual: "
        f"{sum(actor.unusual for actor in seen):,}. Drives: {len(seen) - walks:,}. Written to {out}"
    )


def _overlay(context: Context, video: Path, conditions: list[str], seed: int, out: Path) -> None:
    for name in context.params:
        source = context.get_parameter_source(name)
        if name not in OVERLAY_OPTIONS and source and source.name == "COMMANDLINE":
            raise InputError(f"--{name.replace('_', '-')} is for a simulated scene, and cannot be used with --over")
    if not conditions:
        raise InputError("--over needs at least one --condition")

    from lotwatch_hw.recording import Recording
    from lotwatch_tools.simulator.export import export_overlay

    recording = Recording(video)
    frames = export_overlay(recording, conditions, seed, out)
    if recording.damage:
        print(f"lotwatch: {recording.damage}; what could be read was used", file=sys.stderr)
    print(f"Frames: {frames:,}, with simulated {', '.join(conditions)}. Written to {out}")
