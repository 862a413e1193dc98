"""The tracks in a recording, found by the camera's own pipeline."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from lotwatch_edge.config import Config
from lotwatch_edge.model.learned import Flow
from lotwatch_edge.pipeline import Pipeline
from lotwatch_edge.sightings import SIGHTING
from lotwatch_hw.frames import Image
from lotwatch_hw.recording import Recording
from lotwatch_tools.progress import with_progress
from lotwatch_tools.tracks.recorded import Tracks


class Watched(NamedTuple):
    tracks: Tracks
    background: Image
    damage: str | None
    seconds: float
    flow: Flow


def watch(path: Path, fps: float | None, config: Config) -> Watched:
    recording = Recording(path, fps)
    pipeline = Pipeline(recording.geometry, config, None)
    rows, times_ms, seconds = bytearray(), [], 0.0
    for frame in with_progress(recording, f"Tracking {path.name}", recording.frame_count):
        sightings = pipeline.process(frame).sightings
        seconds = frame.time
        rows += sightings.tobytes()
        times_ms += [round(frame.time * 1000)] * len(sightings)
    tracks = Tracks.in_order(np.frombuffer(rows, SIGHTING), np.array(times_ms, np.int64))
    tracks.sightings["slot"] = 0
    return Watched(tracks, pipeline.background.copy(), recording.damage, seconds, pipeline.flow)
