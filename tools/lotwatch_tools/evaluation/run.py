"""One scene's scores, from the pipeline itself or from what `replay` wrote."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
import numpy as np

from lotwatch_edge.alarms.incident import Incident
from lotwatch_edge.config import Config
from lotwatch_edge.link.messages import Alarm
from lotwatch_edge.model.file import Model
from lotwatch_edge.pipeline import Pipeline
from lotwatch_edge.sightings import SIGHTING, Kind
from lotwatch_hw.errors import InputError
from lotwatch_hw.recording import Recording
from lotwatch_tools.evaluation.alarms import AlarmScores, score_alarms
from lotwatch_tools.evaluation.boxes import Boxes, make_boxes, read_tracked, read_truth
from lotwatch_tools.evaluation.following import Following
from lotwatch_tools.evaluation.judging import Jury, file_of_sightings, file_of_true_paths, footage_of, train
from lotwatch_tools.evaluation.masks import MaskScores, MaskTally, read_mask
from lotwatch_tools.evaluation.outcomes import Hindsight, Outcomes, find_outcomes
from lotwatch_tools.evaluation.scenes import Scene
from lotwatch_tools.evaluation.tracks import TrackScores, score_tracks
from lotwatch_tools.evaluation.variants import ALTER_ROUTES, shown
from lotwatch_tools.evaluation.walks import Walk, read_walks
from lotwatch_tools.progress import with_progress
from lotwatch_tools.replay import folder
from lotwatch_tools.replay.masks import enlarged_mask
from lotwatch_tools.replay.tables import source_boxes
from lotwatch_tools.tracks.file import TrackFile, read_track_file


class Evaluation(msgspec.Struct, frozen=True):
    """A part is None where the scene has no ground truth for it."""

    scene: str
    variant: str
    masks: MaskScores | None
    tracks: TrackScores | None
    alarms: AlarmScores | None
    outcomes: Outcomes | None  # what `alarms` is counted from
    damage: str | None


def pool_alarms(evaluations: Sequence[Evaluation]) -> dict[str, AlarmScores]:
    """Over all scenes, by variant."""
    variants: dict[str, list[Outcomes]] = {}
    for run in evaluations:
        if run.outcomes:
            variants.setdefault(run.variant, []).append(run.outcomes)
    return {variant: score_alarms(scenes) for variant, scenes in variants.items()}


class Examiner:
    """Reads the ground truth first, so that a fault in it is found before the long work."""

    def __init__(self, scene: Scene, config: Config) -> None:
        self._scene, self._config = scene, config
        self._truth = read_truth(scene.boxes) if scene.boxes else None
        self._walks = read_walks(scene.walks, self._truth) if scene.walks and self._truth is not None else None
        recording = Recording(scene.video)
        self._source, self._fps = recording.geometry.source, recording.fps
        self.warnings: list[str] = []

    @property
    def knows_walks(self) -> bool:
        """Whether the ground truth says which are unusual."""
        return bool(self._walks)

    def run_pipeline(self, variants: Iterable[str], model: Model | None) -> list[Evaluation]:
        if not model and self._scene.training:
            footage = footage_of(self._scene.training, self._config, self._source)
            self.warnings += footage.warnings
            model = train(footage, self._config)
        jury = self._jury(model)
        return [self._run_variant(variant, jury) for variant in variants]

    def read_replay(self, out: Path, model: Model | None) -> Evaluation:
        scene, source, jury = self._scene, self._source, self._jury(model)
        recording, tally, tracks, outcomes = Recording(scene.video), MaskTally(), None, None
        if (out / folder.MASKS).is_dir():
            for number, path in with_progress(scene.masks.items(), scene.name, len(scene.masks)):
                tally.add(read_mask(path, source), read_mask(folder.mask_path(out, number), source))
        elif self._truth is None:
            raise InputError(f"{out}: has no masks to score; run replay with --masks")
        if self._truth is not None:
            tracked = read_tracked(out / folder.TRACKS)
            alarms = _read_alarms(out / folder.ALARMS, model) if self._walks else None
            last_frame = max(frame.number for frame in recording)
            self._check_length(last_frame)
            for name, last in (
                (folder.TRACKS, tracked["frame"].max(initial=0)),
                (folder.ALARMS, max((alarm.frame for alarm in alarms or ()), default=0)),
            ):
                if last > last_frame:
                    raise InputError(f"{out / name}: goes on after frame {last_frame}, the last of {scene.video}")
            tracks = score_tracks(self._truth, tracked, last_frame, self._fps)
            if self._walks and alarms is not None:
                file = read_track_file(out / folder.TRACKS) if jury and len(tracked) else None
                outcomes = self._outcomes(self._truth, self._walks, tracked, alarms, last_frame, jury, file)
        return self._evaluation("replay", tally, tracks, outcomes, recording)

    def _run_variant(self, variant: str, jury: Jury | None) -> Evaluation:
        """What the pipeline finds in a variant is carried back to the original picture, and scored there."""
        scene, source, recording = self._scene, self._source, Recording(self._scene.video)
        geometry, frames = shown(recording, variant)
        pipeline = Pipeline(geometry, self._config, jury.model if jury else None)
        tally, numbers, counts, sightings, incidents = MaskTally(), [], [], bytearray(), []
        for frame in with_progress(frames, f"{scene.name}, {variant}", recording.frame_count):
            result = pipeline.process(frame)
            numbers.append(frame.number)
            counts.append(len(result.sightings))
            sightings += result.sightings.tobytes()
            incidents += result.incidents
            if frame.number in scene.masks:
                mask = enlarged_mask(pipeline.mask, source)
                mask = mask[:, ::-1] if variant == "mirrored" else mask
                tally.add(read_mask(scene.masks[frame.number], source), mask)
        last_frame, tracks, outcomes = max(numbers), None, None
        self._check_length(last_frame)

        if self._truth is not None:
            seen, seen_in = np.frombuffer(sightings, SIGHTING), np.repeat(numbers, counts)
            rows = np.column_stack((seen_in, seen["track"], *source_boxes(seen, source)))
            tracked = make_boxes(rows, seen["kind"] == Kind.VEHICLE)
            if variant == "mirrored":
                tracked["x"] = source.width - tracked["x"]
            tracks = score_tracks(self._truth, tracked, last_frame, self._fps)
            if self._walks and jury and variant not in ALTER_ROUTES:
                file = file_of_sightings(scene.video, seen, seen_in, self._fps, source)
                outcomes = self._outcomes(self._truth, self._walks, tracked, incidents, last_frame, jury, file)
        return self._evaluation(variant, tally, tracks, outcomes, recording)

    def _jury(self, model: Model | None) -> Jury | None:
        if not model:
            return None
        model.check_fits(self._source, self._config.camera.id)
        return Jury(model, self._source, self._config)

    def _outcomes(
        self,
        truth: Boxes,
        walks: dict[int, Walk],
        tracked: Boxes,
        alarms: Sequence[Incident | Alarm],
        last_frame: int,
        jury: Jury | None,
        file: TrackFile | None,
    ) -> Outcomes:
        hindsight = None
        if jury and file:
            novel = jury.alarms(file_of_true_paths(self._scene.video, truth, self._fps))
            hindsight = Hindsight(jury.alarms_alone(file), novel)
        return find_outcomes(alarms, walks, Following(truth, tracked, self._fps), last_frame, hindsight)

    def _evaluation(
        self, variant: str, tally: MaskTally, tracks: TrackScores | None, outcomes: Outcomes | None, video: Recording
    ) -> Evaluation:
        alarms = score_alarms([outcomes]) if outcomes else None
        self.warnings += [video.damage] if video.damage else []
        return Evaluation(self._scene.name, variant, tally.scores(), tracks, alarms, outcomes, video.damage)

    def _check_length(self, last_frame: int) -> None:
        scene = self._scene
        last_true = max(*scene.masks, 0, 0 if self._truth is None else self._truth["frame"].max())
        if last_true > last_frame:
            raise InputError(f"{scene.video}: ends at frame {last_frame}, but its ground truth goes on to {last_true}")


def _read_alarms(path: Path, model: Model | None) -> list[Alarm] | None:
    if not path.exists():
        return None
    try:
        alarms = msgspec.json.Decoder(Alarm).decode_lines(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path}: not alarms as `replay` writes them: {error}") from error
    if model and any(alarm.model != model.sha256 for alarm in alarms):
        raise InputError(f"{path}: these alarms were not raised by {model.name}")
    return alarms
