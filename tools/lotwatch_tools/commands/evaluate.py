import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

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
    footage_only: Annotated[bool, Option("--footage-only", help="Pass over scenes of track files.")] = False,
    json: Annotated[bool, Option("--json", help="Print JSON in place of tables.")] = False,
) -> None:
    """Score the pipeline's masks, tracks and alarms against ground truth."""
    from lotwatch_tools.evaluation.scenes import Scene, find_scenes

    scenes = [scene for folder in data for scene in find_scenes(folder)]
    if footage_only and not (scenes := [scene for scene in scenes if isinstance(scene, Scene)]):
        raise InputError("--footage-only leaves nothing to score: every scene given is of track files")
    if replay and (variant or len(scenes) > 1 or not isinstance(scenes[0], Scene)):
        raise InputError("--replay scores one scene of footage as it was replayed: give one, and no --variant")

    import msgspec

    from lotwatch_edge.config import load_config
    from lotwatch_edge.model.file import load_model
    from lotwatch_tools.evaluation.report import report
    from lotwatch_tools.evaluation.results import evaluate_scenes

    variants = [way.value for way in dict.fromkeys(variant or [Variant.original])]
    results = evaluate_scenes(scenes, variants, replay, load_config(config), load_model(model) if model else None)
    for warning in results.warnings:
        print(f"lotwatch: {warning}", file=sys.stderr)
    print(msgspec.json.encode(results).decode() if json else report(results))
