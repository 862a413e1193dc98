"""CPU time a frame, for our pipeline and for the library's."""

import subprocess
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time_ns
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from lotwatch_edge.config import Config
from lotwatch_edge.model.file import Model
from lotwatch_edge.pipeline import Pipeline
from lotwatch_hw.errors import FailureError
from lotwatch_hw.frames import Size
from lotwatch_tools.bench.footage import Clip
from lotwatch_tools.progress import with_progress

PASSES = 3  # the cheapest counts: other work on the machine only ever adds time
COMPARED_SIZE = Size(320, 240)


class Timing(NamedTuple):
    name: str
    size: Size  # as analysed
    tracks: float  # in the average frame
    decode_ms: float | None
    stages_ms: dict[str, float]  # means
    frames_ms: NDArray[np.float64]  # each frame's total
    library_ms: dict[str, float] | None = None


def time_clip(clip: Clip, model: Model, library_python: Path | None) -> Timing:
    """With the library, passes alternate, so that both sides meet the same state of the machine."""
    if library_python:
        clip = clip.at(COMPARED_SIZE)
    ours, theirs = [], []
    for _ in with_progress(range(PASSES), f"Timing {clip.name}", PASSES):
        ours.append(_our_pass(clip, model))
        if library_python:
            theirs.append(_library_pass(clip, library_python))
    best = min(ours, key=lambda timing: timing.frames_ms.sum())
    return best._replace(library_ms=min(theirs, key=lambda stages: sum(stages.values())) if theirs else None)


def _our_pass(clip: Clip, model: Model) -> Timing:
    pipeline = Pipeline(clip.geometry, Config(), model)
    ends: defaultdict[str, list[int]] = defaultdict(list)
    starts, sightings = [], 0

    def lap(stage: str) -> None:
        ends[stage].append(process_time_ns())

    for frame in clip.frames:
        starts.append(process_time_ns())
        sightings += len(pipeline.process(frame, lap).sightings)
    spent_ms = np.diff([starts, *ends.values()], axis=0) / 1e6
    stages_ms = dict(zip(ends, spent_ms.mean(axis=1).tolist(), strict=True))
    tracks = sightings / len(clip.frames)
    return Timing(clip.name, clip.geometry.analysis, tracks, clip.decode_ms, stages_ms, spent_ms.sum(axis=0))


def _library_pass(clip: Clip, python: Path) -> dict[str, float]:
    with TemporaryDirectory() as folder:
        luma = Path(folder) / "luma.npy"
        np.save(luma, [frame.luma for frame in clip.frames])
        script = Path(__file__).with_name("library.py")
        done = subprocess.run([python.absolute(), "-I", script, luma, str(clip.fps)], capture_output=True, text=True)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise FailureError(f"{python} could not run the library pipeline (`make bench` sets it up): {cause}")
    return msgspec.json.decode(done.stdout, type=dict[str, float])
