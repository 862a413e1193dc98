"""One replay, from the recording to the finished folder."""

import hashlib
from contextlib import ExitStack
from pathlib import Path

import cv2
import msgspec

from lotwatch_edge.alarms.video import VideoWriter
from lotwatch_edge.config import Config
from lotwatch_edge.link.messages import Alarm
from lotwatch_edge.model.file import Model
from lotwatch_edge.pipeline import Pipeline
from lotwatch_hw.recording import Recording
from lotwatch_tools.progress import with_progress
from lotwatch_tools.replay import folder
from lotwatch_tools.replay.annotation import Annotator
from lotwatch_tools.replay.folder import Summary
from lotwatch_tools.replay.masks import enlarged_mask
from lotwatch_tools.replay.tables import Tables


def replay_recording(
    recording: Recording, out: Path, config: Config, model: Model | None, *, masks: bool, annotate: bool
) -> Summary:
    if model:
        model.check_fits(recording.geometry.source, config.camera.id)
    with folder.replacing_outputs(out, recording.path, masks=masks, annotated=annotate) as draft:
        summary = _write_outputs(recording, draft, config, model, masks, annotate)
        (draft / folder.SUMMARY).write_bytes(msgspec.json.encode(summary) + b"\n")
    return summary


def _write_outputs(
    recording: Recording, draft: Path, config: Config, model: Model | None, masks: bool, annotate: bool
) -> Summary:
    source = recording.geometry.source
    pipeline = Pipeline(recording.geometry, config, model)
    camera = config.camera.id or (model and model.camera) or "replay"
    digest = model.sha256 if model else None
    frames = alarm_count = 0
    with ExitStack() as files:
        tracks, scores, alarms = (
            files.enter_context((draft / name).open("w", encoding="utf-8", newline=""))
            for name in (folder.TRACKS, folder.SCORES, folder.ALARMS)
        )
        tables = Tables(tracks, scores, source, pipeline.detectors, pipeline.plane)
        if annotate:
            annotator = Annotator(source)
            video = files.enter_context(VideoWriter(draft / folder.ANNOTATED, annotator.size, recording.fps))
        for frames, frame in enumerate(with_progress(recording, recording.path.name, recording.frame_count), 1):
            result = pipeline.process(frame)
            if frames == 1:  # the same on every run, yet different for other footage or another model
                journal = hashlib.sha256(result.frame.yuv.tobytes() + f"{digest}".encode()).hexdigest()[:12]
            tables.add(frame, result)
            for incident in result.incidents:
                alarm_count += 1
                alarm = Alarm.of(
                    incident, camera=camera, journal=journal, seq=alarm_count, unix_time=incident.time, model=digest
                )
                alarms.write(msgspec.json.encode(alarm).decode() + "\n")
            if masks:
                png = cv2.imencode(".png", enlarged_mask(pipeline.mask, source))[1]
                folder.mask_path(draft, frame.number).write_bytes(png.tobytes())
            if annotate:
                video.write(annotator.draw(result), frame.time)
        tables.flush()
    return Summary(
        frames=frames,
        last_frame=frame.number,
        seconds=round(frame.time + 1 / recording.fps, 3),
        tracks=tables.track_count,
        alarms=alarm_count,
        damaged=recording.damage is not None,
        masks=masks,
        annotated=annotate,
    )
