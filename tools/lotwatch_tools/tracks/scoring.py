"""The camera's detectors, run over whole tracks."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lotwatch_edge.detectors.detector import Evidence
from lotwatch_edge.detectors.fixed import ONE
from lotwatch_edge.detectors.motion import STEPS_A_SECOND, Steps, steps_of, steps_until
from lotwatch_edge.detectors.panel import make_detectors, scores_of
from lotwatch_edge.files import whole_file
from lotwatch_edge.model.file import Model
from lotwatch_edge.model.learned import DETECTORS, Learned
from lotwatch_hw.errors import InputError
from lotwatch_hw.frames import Size
from lotwatch_tools.tracks.file import TrackFile
from lotwatch_tools.tracks.recorded import Tracks, starts_of

LONGEST_TRACK_DAYS = 14  # a track's steps are all in memory at once
FORMULA_STARTS = ("=", "+", "-", "@")


class Verdict(NamedTuple):
    scores: tuple[float, ...] = (0.0,) * len(DETECTORS)  # the highest along the track
    judged: bool = False
    alarm_time: float | None = None  # s
    kind: str = ""
    reason: str = ""


def evidence_of(steps: Steps, learned: Learned) -> Evidence:
    """A row for each detector."""
    evidence = np.zeros((len(DETECTORS), len(steps)), np.int32)
    for detector, row in zip(make_detectors(learned), evidence, strict=True):
        detector.update(steps, row)
    return evidence


def judge_file(file: TrackFile, size: Size, model: Model) -> list[Verdict]:
    """One for each of the file's ids."""
    tracks = file.tracks(size)
    verdicts = [Verdict()] * len(file.ids)
    for batch in (tracks.as_people() if model.facts.subjects == "vehicles" else tracks).batches():
        if steps_until(*batch)[-1] > LONGEST_TRACK_DAYS * 86_400 * STEPS_A_SECOND:
            longest = file.ids[batch.sightings["track"][-1] - 1]
            raise InputError(f"{file.path}: track {longest!r} goes on for over {LONGEST_TRACK_DAYS} days")
        for track, verdict in _judge_tracks(batch, model, file.start_s):
            verdicts[track - 1] = verdict
    return verdicts


def _judge_tracks(tracks: Tracks, model: Model, start_s: float) -> Iterator[tuple[int, Verdict]]:
    steps = steps_of(*tracks, model.facts.scale)
    if not len(steps):
        return
    owners = tracks.sightings["track"][steps["row"]]
    starts = starts_of(owners)
    shares = evidence_of(steps, model.learned).astype(np.int64) * ONE // model.thresholds[:, None]
    np.minimum(shares, ONE - 1, out=shares, where=steps["settled"] == 0)
    detectors = make_detectors(model.learned)
    peaks = np.maximum.reduceat(shares, starts, axis=1).T.tolist()
    for start, end, peak in zip(starts, [*starts[1:], len(steps)], peaks, strict=True):
        verdict = Verdict(scores_of(peak), judged=True)
        if max(peak) >= ONE:
            first = start + int((shares[:, start:end].max(axis=0) >= ONE).argmax())
            detector = detectors[shares[:, first].argmax()]
            detector.update(steps[start : first + 1], np.zeros(first + 1 - start, np.int32))  # as it was at the alarm
            alarm_time = start_s + tracks.times_ms[steps["row"][first]] / 1000
            verdict = Verdict(verdict.scores, True, float(alarm_time), *detector.explain(0))
        yield int(owners[start]), verdict


def write_verdicts(path: Path, ids: list[str], verdicts: list[Verdict]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with whole_file(path) as draft, draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(("track", "score", "alarm", "alarm_time", *DETECTORS, "kind", "reason"))
        for track, (scores, _, alarm_time, kind, reason) in zip(ids, verdicts, strict=True):
            alarm = (0, "") if alarm_time is None else (1, round(alarm_time, 3))
            highest, *each = (f"{score:.6f}" for score in (max(scores), *scores))
            writer.writerow((_as_text(track), highest, *alarm, *each, kind, reason))


def _as_text(track: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{track}" if track.startswith(FORMULA_STARTS) and not track[1:].isdigit() else track
