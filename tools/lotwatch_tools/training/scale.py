"""Fitting the units that speeds are measured in: the size of a person, row by row, and the tempo."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from lotwatch_edge.detectors.motion import SMALLEST_PERSON, STEEPEST, STEPS_A_SECOND, steps_of
from lotwatch_edge.model.file import FASTEST_TEMPO
from lotwatch_edge.sightings import PICTURE, Kind
from lotwatch_edge.vision.perspective import Perspective
from lotwatch_tools.tracks.recorded import Tracks, starts_of

WALKING_PACE = 0.8  # heights a second: 1.36 m/s for someone of 1.7 m
FEWEST_TRACKS = 3
FEWEST_FOR_TEMPO = 10
WALK_MS, BRIEF_MS = 16_000, 5000  # in view
BANDS = 16  # a track gives one sample for each band of rows that it enters, however long it stays
MOST_SAMPLES = 1000
LEAST_AGREEMENT = 0.6  # the share of pairs of samples that must grow down the picture, or the view is flat

Floats = NDArray[np.float64]


def fit_tempo(tracks: Tracks) -> int:
    """The detectors' time constants suit walks. Traffic that crosses the view in seconds is slowed to match."""
    seen, starts = tracks.sightings, starts_of(tracks.sightings["track"])
    if len(starts) < FEWEST_FOR_TEMPO or ((seen["kind"] == Kind.PERSON) & (seen["height"] > seen["width"])).any():
        return 1
    lasted_ms = np.sort(np.maximum.reduceat(tracks.times_ms, starts) - tracks.times_ms[starts])
    typical_ms = lasted_ms[np.searchsorted(lasted_ms.cumsum(), lasted_ms.sum() / 2)]  # fragments add little time
    return int(min(FASTEST_TEMPO, WALK_MS // max(typical_ms, 1))) if typical_ms < BRIEF_MS else 1


def fit_scale(tracks: Tracks, people: bool) -> tuple[Perspective, Literal["heights", "speeds"]]:
    seen = tracks.sightings
    upright = (seen["clear"] > 0) & (seen["height"] > np.maximum(seen["width"], SMALLEST_PERSON))
    for usable in (upright & (seen["kind"] == Kind.PERSON), upright) if people else ():
        if len(starts_of(seen["track"][usable])) >= FEWEST_TRACKS:
            return _fit_line(seen["track"][usable], seen["y"][usable], seen["height"][usable]), "heights"
    return _from_speeds(tracks), "speeds"


def _from_speeds(tracks: Tracks) -> Perspective:
    """Takes whatever moves to be moving at a walker's pace."""
    steps = steps_of(*tracks, Perspective(PICTURE, 0))  # so tall that nothing counts as a jump
    before, after = steps[:-STEPS_A_SECOND], steps[STEPS_A_SECOND:]
    owners = tracks.sightings["track"][steps["row"]]
    unbroken = owners[:-STEPS_A_SECOND] == owners[STEPS_A_SECOND:]
    speeds = np.hypot(after["x"] - before["x"], after["y"] - before["y"], dtype=np.float64)
    moving = unbroken & (speeds > 0)
    if not moving.any():
        return Perspective(PICTURE // 10, 0)
    # The median by distance covered, to which standing adds little.
    ranked = np.sort(speeds[moving])
    ranked = ranked[: len(ranked) * 19 // 20 + 1]
    typical = ranked[np.searchsorted(ranked.cumsum(), ranked.sum() / 2)]
    moving &= speeds > typical / 5
    return _fit_line(owners[STEPS_A_SECOND:][moving], after["y"][moving], speeds[moving] / WALKING_PACE)


def _fit_line(owners: NDArray[np.int32], rows: NDArray[np.int32], heights: Floats) -> Perspective:
    """Theil and Sen's line, the median of the slopes between pairs, which ignores children, groups and fragments."""
    bands = (rows - rows.min()).astype(np.int64) * BANDS // (np.ptp(rows) + 1)
    groups = owners.astype(np.int64) * BANDS + bands
    order = np.lexsort((heights, groups))
    starts = starts_of(groups[order])
    middles = order[(starts + np.append(starts[1:], len(order))) // 2]
    middles = middles[:: len(middles) // MOST_SAMPLES + 1]
    y, size = rows[middles].astype(np.float64), heights[middles].astype(np.float64)
    rise, run = np.subtract.outer(size, size), np.subtract.outer(y, y)
    apart = run > np.median(size) / 4
    slopes = rise[apart] / run[apart]
    slope = float(np.median(slopes)) if len(slopes) >= 10 and np.mean(slopes > 0) >= LEAST_AGREEMENT else 0.0
    middle = np.median(y)
    at_middle = max(SMALLEST_PERSON, np.median(size - slope * (y - middle)))
    far, near = np.percentile(y, (1, 99)) - middle
    slope = min(slope, at_middle * (STEEPEST - 1) / max(1, near - STEEPEST * far))
    limit = 64 * PICTURE
    return Perspective(round(np.clip(at_middle - slope * middle, -limit, limit)), round(min(limit, slope * PICTURE)))
