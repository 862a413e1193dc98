"""Everything that one call evaluates."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from lotwatch_edge.config import Config
from lotwatch_edge.model.file import Model
from lotwatch_tools.evaluation.alarms import AlarmScores
from lotwatch_tools.evaluation.frames import FrameScores, Trials, evaluate_frames
from lotwatch_tools.evaluation.labelled import LabelledScores, evaluate_labelled
from lotwatch_tools.evaluation.run import Evaluation, Examiner, pool_alarms
from lotwatch_tools.evaluation.scenes import AnyScene, LabelledFrames, LabelledTracks, UnlabelledTracks
from lotwatch_tools.evaluation.unlabelled import UnlabelledScores, evaluate_unlabelled


class Results(msgspec.Struct):
    version: int = 1
    evaluations: list[Evaluation] = msgspec.field(default_factory=list)
    pooled_alarms: dict[str, AlarmScores] = msgspec.field(default_factory=dict)  # by variant
    labelled_frames: list[FrameScores] = msgspec.field(default_factory=list)
    labelled_tracks: list[LabelledScores] = msgspec.field(default_factory=list)
    unlabelled_tracks: list[UnlabelledScores] = msgspec.field(default_factory=list)
    warnings: list[str] = msgspec.field(default_factory=list)


def evaluate_scenes(
    scenes: Iterable[AnyScene],
    variants: Sequence[str],
    replay: Path | None,
    config: Config,
    model: Model | None,
    trials: Trials = Trials(),  # noqa: B008 (it is immutable)
) -> Results:
    results, unjudged = Results(), []
    for scene in scenes:
        if isinstance(scene, LabelledFrames):
            results.labelled_frames.append(evaluate_frames(scene, trials, config, model, results.warnings))
        elif isinstance(scene, LabelledTracks):
            results.labelled_tracks.append(evaluate_labelled(scene, config, model))
        elif isinstance(scene, UnlabelledTracks):
            results.unlabelled_tracks.append(evaluate_unlabelled(scene, config))
            if model:
                results.warnings.append(f"{scene.name}: --model was not used, since each split trains its own")
        else:
            examiner = Examiner(scene, config)
            runs = [examiner.read_replay(replay, model)] if replay else examiner.run_pipeline(variants, model)
            results.evaluations += runs
            results.warnings += dict.fromkeys(examiner.warnings)
            if examiner.knows_walks and not (replay or model or scene.training):
                unjudged.append(scene.name)
    if unjudged:
        results.warnings.append(
            f"{', '.join(unjudged)}: no alarms were scored; that needs --model, or a train/ or train.csv in the scene"
        )
    results.pooled_alarms = pool_alarms(results.evaluations)
    return results
