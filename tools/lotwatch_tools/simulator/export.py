"""Writes footage and its ground truth into a folder."""

import csv
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from lotwatch_edge.alarms.video import VideoWriter
from lotwatch_edge.files import claimed_folder
from lotwatch_hw.errors import InputError
from lotwatch_hw.recording import Recording
from lotwatch_tools.progress import with_progress
from lotwatch_tools.simulator.conditions import overlay
from lotwatch_tools.simulator.planes import to_bgr
from lotwatch_tools.simulator.script import Actor
from lotwatch_tools.simulator.simulation import MOSTLY, Simulation, Truth

VIDEO, BOXES, TRACKS, WALKS, MASKS = OUTPUTS = "video.mp4", "gt.txt", "tracks.csv", "walks.csv", "masks"
MARKER = "SIMULATED.txt"
QUALITY = 21  # fine enough to keep the sensor's noise


@contextmanager
def simulated_folder(out: Path) -> Iterator[Path]:
    """A hidden folder to fill. If the block ends well, its files replace an earlier simulation's, and no others."""
    with claimed_folder(out):
        earlier = [out / name for name in OUTPUTS if (out / name).exists()]
        if earlier and not (out / MARKER).exists():
            raise InputError(f"{earlier[0]}: not written by simulate, and would be lost; choose another --out")
        with TemporaryDirectory(prefix=".simulate-", dir=out) as draft:
            yield Path(draft)
            (out / MARKER).write_text("Written by `lotwatch simulate`, which replaces its files here when run again.\n")
            for path in earlier:
                (shutil.rmtree if path.is_dir() else Path.unlink)(path)
            for path in list(Path(draft).iterdir()):
                path.replace(out / path.name)


def export(simulation: Simulation, out: Path, *, masks: bool = False, tracks_only: bool = False) -> list[Actor]:
    """Returns the actors that came into the picture."""
    spans: dict[int, list[int]] = {}
    with simulated_folder(out) as draft, (draft / TRACKS).open("w") as tracks:
        tracks.write("track,time,x,y,frame,left,top,width,height,kind\n")
        frames = simulation.truths() if tracks_only else _film(simulation, draft, masks)
        for number, truths in enumerate(with_progress(frames, "Simulating", simulation.frame_count), 1):
            time = (number - 1) / simulation.fps
            for truth in truths:
                if truth.inside >= MOSTLY:
                    (x, y), actor = truth.centre, truth.actor
                    tracks.write(f"{actor.track},{time:.3f},{x:.2f},{y:.2f},{number},{_box(truth)},{actor.kind}\n")
                    spans.setdefault(actor.track, [number, number])[1] = number
        seen = [actor for actor in simulation.script.actors if actor.track in spans]
        with (draft / WALKS).open("w", newline="") as file:
            walks = csv.writer(file, lineterminator="\n")
            walks.writerow(("track", "kind", "behaviour", "unusual", "first_frame", "last_frame", "complete"))
            for actor in seen:
                first, last = spans[actor.track]
                complete = last < simulation.frame_count
                walks.writerow(
                    (actor.track, actor.kind, actor.behaviour, int(actor.unusual), first, last, int(complete))
                )
    return seen


def export_overlay(recording: Recording, conditions: Sequence[str], seed: int, out: Path) -> int:
    """Returns the number of frames. The video has the recording's size, so that its ground truth still fits."""
    if (
        out.resolve() in recording.path.resolve().parents
        and recording.path.resolve().relative_to(out.resolve()).parts[0] in OUTPUTS
    ):
        raise InputError(f"{recording.path}: the output would replace it; choose another --out")
    frames, count = overlay(recording, conditions, seed), 0
    with (
        simulated_folder(out) as draft,
        VideoWriter(draft / VIDEO, recording.geometry.source, recording.fps, QUALITY) as video,
    ):
        for frame in with_progress(frames, recording.path.name, recording.frame_count):
            video.write(to_bgr(frame.yuv), frame.time)
            count += 1
    return count


def _film(simulation: Simulation, draft: Path, masks: bool) -> Iterator[list[Truth]]:
    """Writes what only rendering can give, and passes each frame's truth on."""
    if masks:
        (draft / MASKS).mkdir()
    with (
        VideoWriter(draft / VIDEO, simulation.geometry.source, simulation.fps, QUALITY) as video,
        (draft / BOXES).open("w") as boxes,
    ):
        for shot in simulation.shots():
            number = shot.frame.number
            video.write(shot.picture, shot.frame.time)
            for truth in shot.truths:
                x, y = truth.ground
                boxes.write(f"{number},{truth.actor.track},{_box(truth)},{truth.scored:d},{x:.2f},{y:.2f},0\n")
            if masks:
                (draft / MASKS / f"{number:06d}.png").write_bytes(cv2.imencode(".png", shot.mask)[1].tobytes())
            yield shot.truths


def _box(truth: Truth) -> str:
    return f"{truth.left:.2f},{truth.top:.2f},{truth.width:.2f},{truth.height:.2f}"
