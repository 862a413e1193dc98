"""One scene's scores, from the pipeline itself or from what `replay` wrote."""

from pathlib import Path

import msgspec
import numpy as np

from lotwatch_edge.config import Config
from lotwatch_edge.model.file import Model
from lotwatch_edge.pipeline import Pipeline
from lotwatch_edge.sightings import SIGHTING, Kind
from lotwatch_hw.errors import InputError
from lotwatch_hw.recording import Recording
from lotwatch_tools.evaluation.boxes import Boxes, make_boxes, read_tracked, read_truth
from lotwatch_tools.evaluation.masks import MaskScores, MaskTally, read_mask
from lotwatch_tools.evaluation.scenes import Scene
from lotwatch_tools.evaluation.tracks import TrackScores, score_tracks
from lotwatch_tools.evaluation.variants import shown
from lotwatch_tools.progress import with_progress
from lotwatch_tools.replay import folder
from lotwatch_tools.replay.masks import enlarged_mask
from lotwatch_tools.replay.tables import source_boxes


class Evaluation(msgspec.Struct, frozen=True):
    """A part is None where the scene has no ground truth for it."""

    scene: str
    variant: str
    masks: MaskScores | None
    tracks: TrackScores | None
    damage: str | None = None


def evaluate_pipeline(scene: Scene, variant: str, config: Config, model: Model | None) -> Evaluation:
    """What the pipeline finds in a variant is carried back to the original picture, and scored there."""
    truth = read_truth(scene.boxes) if scene.boxes else None
    recording = Recording(scene.video)
    source = recording.geometry.source
    if model:
        model.check_fits(source, config.camera.id)
    geometry, frames = shown(recording, variant)
    pipeline = Pipeline(geometry, config, model)
    tally, numbers, counts, sightings = MaskTally(), [], [], bytearray()
    for frame in with_progress(frames, f"{scene.name}, {variant}", recording.frame_count):
        result = pipeline.process(frame)
        numbers.append(frame.number)
        counts.append(len(result.sightings))
        sightings += result.sightings.tobytes()
        if frame.number in scene.masks:
            mask = enlarged_mask(pipeline.mask, source)
            tally.add(read_mask(scene.masks[frame.number], source), mask[:, ::-1] if variant == "mirrored" else mask)
    _check_length(scene, truth, max(numbers))

    tracks = None
    if truth is not None:
        seen = np.frombuffer(sightings, SIGHTING)
        rows = np.column_stack((np.repeat(numbers, counts), seen["track"], *source_boxes(seen, source)))
        tracked = make_boxes(rows, seen["kind"] == Kind.VEHICLE)
        if variant == "mirrored":
            tracked["x"] = source.width - tracked["x"]
        tracks = score_tracks(truth, tracked, max(numbers), recording.fps)
    return Evaluation(scene.name, variant, tally.scores(), tracks, recording.damage)


def evaluate_replay(scene: Scene, out: Path) -> Evaluation:
    truth = read_truth(scene.boxes) if scene.boxes else None
    recording = Recording(scene.video)
    source = recording.geometry.source
    tally, tracks = MaskTally(), None
    if (out / folder.MASKS).is_dir():
        for number, path in with_progress(scene.masks.items(), scene.name, len(scene.masks)):
            tally.add(read_mask(path, source), read_mask(folder.mask_path(out, number), source))
    elif truth is None:
        raise InputError(f"{out}: has no masks to score; run replay with --masks")
    if truth is not None:
        tracked = read_tracked(out / folder.TRACKS)
        last_frame = max(frame.number for frame in recording)
        _check_length(scene, truth, last_frame)
        if tracked["frame"].max(initial=0) > last_frame:
            raise InputError(f"{out / folder.TRACKS}: goes on after frame {last_frame}, the last of {scene.video}")
        tracks = score_tracks(truth, tracked, last_frame, recording.fps)
    return Evaluation(scene.name, "replay", tally.scores(), tracks, recording.damage)


def _check_length(scene: Scene, truth: Boxes | None, last_frame: int) -> None:
    last_true = max(*scene.masks, 0, 0 if truth is None else truth["frame"].max())
    if last_true > last_frame:
        raise InputError(f"{scene.video}: ends at frame {last_frame}, but its ground truth goes on to {last_true}")
