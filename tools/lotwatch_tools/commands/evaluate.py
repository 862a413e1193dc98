import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lotwatch_hw.errors import InputError

Variant = StrEnum("Variant", ["original", "mirrored", "reversed", "half", "quarter"])


def evaluate(
    data: Annotated[
        list[Path], Argument(help="Folders with video.* and masks/ or gt.txt, or folders of such folders.")
    ],
    variant: Annotated[list[Variant] | None, Option(help="How to show the footage. May be repeated.")] = None,
    replay: Annotated[Path | None, Option(help="Score this output of `replay`, and run nothing.")] = None,
    model: Annotated[Path | None, Option(help="A model, whose perspective the tracker starts from.")] = None,
    config: Annotated[Path | None, Option(help="The camera's TOML configuration.")] = None,
    json: Annotated[bool, Option("--json", help="Print JSON in place of tables.")] = False,
) -> None:
    """Score the pipeline's masks and tracks against ground truth."""
    from lotwatch_tools.evaluation.scenes import find_scenes

    scenes = [scene for folder in data for scene in find_scenes(folder)]
    if replay and (variant or model or config or len(scenes) > 1):
        raise InputError(
            "--replay scores one scene as it was replayed: give one, and no --variant, --model or --config"
        )

    import msgspec

    from lotwatch_edge.config import load_config
    from lotwatch_edge.model.file import load_model
    from lotwatch_tools.evaluation.report import report
    from lotwatch_tools.evaluation.run import evaluate_pipeline, evaluate_replay

    if replay:
        evaluations = [evaluate_replay(scenes[0], replay)]
    else:
        settings, learned = load_config(config), load_model(model) if model else None
        variants = dict.fromkeys(variant or [Variant.original])
        evaluations = [evaluate_pipeline(scene, way.value, settings, learned) for scene in scenes for way in variants]
    for damage in dict.fromkeys(run.damage for run in evaluations if run.damage):
        print(f"lotwatch: {damage}", file=sys.stderr)
    print(msgspec.json.encode({"version": 1, "evaluations": evaluations}).decode() if json else report(evaluations))
