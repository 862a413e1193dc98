import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from lotwatch_hw.errors import InputError

Variant = StrEnum("Variant", ["original", "mirrored", "reversed", "half", "quarter"])


def evaluate(
    data: Annotated[
        list[Path],
        Argument(help="Scenes: folders of footage with ground truth or of track files, or folders of scenes."),
    ],
    variant: Annotated[list[Variant] | None, Option(help="How to show the footage. May be repeated.")] = None,
    replay: Annotated[Path | None, Option(help="Score this output of `replay`, and run nothing.")] = None,
    model: Annotated[
        Path | None, Option(help="Raises the alarms. Default: one trained on the scene's train/ or train.csv.")
    ] = None,
    config: Annotated[Path | None, Option(help="The camera's TOML configuration.")] = None,
    footage_only: Annotated[bool, Option("--footage-only", help="Pass over track files and labelled frames.")] = False,
    paper: Annotated[bool, Option("--paper", help="Labelled frames: also score the published method. Slow.")] = False,
    feature: Annotated[Literal["speed", "direction"], Option(help="Labelled frames: as for `scan`.")] = "speed",
    one_view: Annotated[
        bool, Option("--one-view", help="Labelled frames: scan a scene's videos together, however unlike.")
    ] = False,
    roc: Annotated[Path | None, Option(help="Labelled frames: draw the ROC curves in this SVG file.")] = None,
    json: Annotated[bool, Option("--json", help="Print JSON in place of tables.")] = False,
) -> None:
    """Score the pipeline's masks, tracks and alarms, and `scan`, against ground truth."""
    from lotwatch_tools.arguments import check_output
    from lotwatch_tools.evaluation.scenes import LabelledFrames, Scene, find_scenes

    scenes = [scene for folder in data for scene in find_scenes(folder)]
    if footage_only and not (scenes := [scene for scene in scenes if isinstance(scene, Scene)]):
        raise InputError(
            "--footage-only leaves nothing to score: every scene given is of track files or labelled frames"
        )
    if replay and (variant or len(scenes) > 1 or not isinstance(scenes[0], Scene)):
        raise InputError("--replay scores one scene of footage as it was replayed: give one, and no --variant")
    if (paper or roc or one_view) and not any(isinstance(scene, LabelledFrames) for scene in scenes):
        raise InputError("--paper, --roc and --one-view are for scenes with abnormal.csv and test/, and there is none")
    if roc:
        if roc.suffix.lower() != ".svg" or roc.is_dir():
            raise InputError(f"{roc}: --roc must name a file that ends in .svg")
        check_output(roc, [])

    import msgspec

    from lotwatch_edge.config import load_config
    from lotwatch_edge.model.file import load_model
    from lotwatch_tools.evaluation.frames import Trials
    from lotwatch_tools.evaluation.report import report
    from lotwatch_tools.evaluation.results import evaluate_scenes
    from lotwatch_tools.evaluation.roc import roc_plot
    from lotwatch_tools.training.report import write_page

    variants = [way.value for way in dict.fromkeys(variant or [Variant.original])]
    settings, learned = load_config(config), load_model(model) if model else None
    results = evaluate_scenes(scenes, variants, replay, settings, learned, Trials(feature, paper, one_view))
    if roc:
        write_page(roc, roc_plot(results.labelled_frames))
    for warning in results.warnings:
        print(f"lotwatch: {warning}", file=sys.stderr)
    print(msgspec.json.encode(results).decode() if json else report(results))
