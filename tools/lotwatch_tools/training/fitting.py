"""Tracks in; a calibrated model out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lotwatch_edge.detectors.motion import LONGEST_GAP_MS, steps_of, steps_until
from lotwatch_edge.model.file import Facts
from lotwatch_edge.model.learned import DETECTORS, Learned
from lotwatch_edge.sightings import Kind
from lotwatch_edge.vision.perspective import Perspective
from lotwatch_hw.errors import InputError
from lotwatch_hw.frames import Size
from lotwatch_tools.progress import with_progress
from lotwatch_tools.tracks.recorded import Tracks, starts_of
from lotwatch_tools.tracks.scoring import evidence_of
from lotwatch_tools.training.calibration import Calibration, calibrate
from lotwatch_tools.training.habits import fit_habits, typical_pace
from lotwatch_tools.training.inputs import Footage
from lotwatch_tools.training.kohonen import fit_map
from lotwatch_tools.training.scale import fit_scale
from lotwatch_tools.training.walks import Walks

SEED = 1
FOLDS = 5
RUNS_A_FOLD = 4  # of consecutive tracks: people who walk together must be held out together
SHORTEST_MS = 2000
MOST_STEPS = 1_500_000  # 100 hours of walking; past that, tracks are drawn at random
MOST_FITTED_STEPS = 400_000


class Trained(NamedTuple):
    facts: Facts
    learned: Learned
    calibration: Calibration
    walks: Walks
    too_short: int  # tracks
    vehicles: int  # tracks left out


def fit_model(footage: Footage, camera: str | None) -> Trained:
    random = np.random.default_rng(SEED)
    everything, size = footage.tracks, footage.size
    seen = everything.sightings
    as_person, as_vehicle = (np.bincount(seen["track"], seen["kind"] == kind) for kind in (Kind.PERSON, Kind.VEHICLE))
    on_foot = (as_person >= np.maximum(as_vehicle, 1))[seen["track"]]
    tracks = _long_enough(everything.only(on_foot))
    people = len(tracks.times_ms) > 0
    tracks = tracks if people else _long_enough(everything.as_people())
    if not len(tracks.times_ms):
        raise InputError(f"{footage.name}: {_why_unusable(everything)}")
    vehicles = int((as_vehicle > as_person).sum()) if people else 0
    too_short = everything.number - vehicles - tracks.number

    tracks = _drawn(tracks, random)
    scale, scale_from = fit_scale(tracks, people)
    steps = steps_of(*tracks, scale)
    walks = Walks(steps, tracks.sightings["track"][steps["row"]])
    if not (steps["vx"].any() or steps["vy"].any()):
        raise InputError(f"{footage.name}: no usable track: nothing moves")
    calibration = calibrate(_held_out_peaks(walks, size, scale, random))
    facts = Facts(
        camera=camera,
        width=size.width,
        height=size.height,
        size_known=footage.size_known,
        scale=scale,
        scale_from=scale_from,
        subjects="people" if people else "vehicles",
        thresholds=calibration.thresholds,
        ground=footage.ground,
    )
    return Trained(facts, _fit(walks, size, scale, random), calibration, walks, too_short, vehicles)


def _long_enough(tracks: Tracks) -> Tracks:
    """Those with a stretch of SHORTEST_MS that no long gap breaks, and in which they are not taken for vehicles."""
    owners, times_ms = tracks.sightings["track"], tracks.times_ms
    begins = (np.diff(owners, prepend=-1) != 0) | (np.diff(times_ms, prepend=0) > LONGEST_GAP_MS)
    driving = tracks.sightings["kind"] == Kind.VEHICLE
    begins |= driving | np.roll(driving, 1)
    lasted_ms = times_ms - times_ms[begins][begins.cumsum() - 1]
    return tracks.only(np.isin(owners, owners[lasted_ms >= SHORTEST_MS]))


def _why_unusable(tracks: Tracks) -> str:
    if not tracks.number:
        return "no usable track: nothing was seen moving"
    return f"no usable track: none of the {tracks.number} lasts {SHORTEST_MS // 1000} s"


def _drawn(tracks: Tracks, random: np.random.Generator) -> Tracks:
    """Bounds the time and memory of training. Of a track that alone is too long, the start is kept."""
    until = steps_until(*tracks)
    if until[-1] <= MOST_STEPS:
        return tracks
    starts = starts_of(tracks.sightings["track"])
    lengths = np.diff(starts, append=len(until))
    rows = np.argsort(np.repeat(random.random(len(starts)), lengths), kind="stable")
    return tracks.only(np.sort(rows[np.diff(until, prepend=0)[rows].cumsum() <= MOST_STEPS]))


def _fit(walks: Walks, size: Size, scale: Perspective, random: np.random.Generator) -> Learned:
    if len(walks.steps) > MOST_FITTED_STEPS:
        walks = walks.only(np.sort(random.choice(len(walks.steps), MOST_FITTED_STEPS, replace=False)))
    pace = typical_pace(walks)
    return Learned(*fit_map(walks, size, pace, random), *fit_habits(walks, size, scale, pace))


def _held_out_peaks(walks: Walks, size: Size, scale: Perspective, random: np.random.Generator) -> NDArray[np.int32]:
    """Each track is judged by a model fitted without it. A lone track leaves nothing to fit."""
    starts = starts_of(walks.owners)
    peaks = [np.zeros((len(DETECTORS), 0), np.int32)]
    run = max(1, len(starts) // (FOLDS * RUNS_A_FOLD))
    folds = np.repeat(np.arange(len(starts)) // run % FOLDS, np.diff(starts, append=len(walks.owners)))
    for fold in with_progress(range(min(FOLDS, len(starts)) if len(starts) > 1 else 0), "Calibrating"):
        held_out = walks.only(folds == fold)
        evidence = evidence_of(held_out.steps, _fit(walks.only(folds != fold), size, scale, random))
        peaks.append(np.maximum.reduceat(evidence, starts_of(held_out.owners), axis=1))
    return np.concatenate(peaks, axis=1)
