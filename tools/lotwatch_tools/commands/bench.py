import sys
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def bench(
    videos: Annotated[list[Path] | None, Argument(help="Footage to time; without any, simulated scenes.")] = None,
    model: Annotated[Path | None, Option(help="The model to time; without one, a quick one is trained.")] = None,
    simulated: Annotated[bool, Option("--simulated", help="Time the simulated scenes as well as the videos.")] = False,
    library: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="A Python with Norfair, MiniSom and OpenCV, to time them alongside."),
    ] = None,
) -> None:
    """Measure the CPU time of each stage of the pipeline."""
    from lotwatch_edge.model.file import load_model
    from lotwatch_hw.recording import Recording

    recordings = [Recording(video) for video in videos or ()]
    given = load_model(model) if model else None
    for recording in recordings:
        if given:
            given.check_fits(recording.geometry.source, None)

    from lotwatch_tools.bench.footage import quick_model, recorded_clip, simulated_clips
    from lotwatch_tools.bench.report import report
    from lotwatch_tools.bench.timing import time_clip

    timed = given or quick_model()
    clips = chain(map(recorded_clip, recordings), simulated_clips() if simulated or not recordings else ())
    timings = [time_clip(clip, timed, library) for clip in clips]
    for recording in recordings:
        if recording.damage:
            print(f"lotwatch: {recording.damage}", file=sys.stderr)
    print(report(timings))
