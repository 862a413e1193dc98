"""Tracks against true ones: the MOTChallenge measures, whole walks, and true against tracked counts."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

import motmetrics
import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from lotwatch_tools.evaluation.boxes import Boxes, heights_apart

MATCH_HEIGHTS = 0.35  # a tracked box matches a true one whose centre is this near, in true heights
FOLLOW_S = 1.0  # a track follows a walk once it has matched it for this long, or for half of a shorter walk


class Walks(msgspec.Struct, frozen=True):
    """Each true walk that is scored for FOLLOW_S or more is in one of the four groups."""

    one_track: int
    split: int  # followed by several tracks
    shared: int  # its only track follows something else too
    missed: int  # no track, or only one that covers under half of it
    one_track_share: float | None


class TrackScores(msgspec.Struct, frozen=True):
    true_boxes: int
    mota: float
    idf1: float
    switches: int
    misses: int
    false_boxes: int
    walks: Walks
    people_counts: list[list[int]]  # frames, by [true number in view][tracked number]
    vehicle_counts: list[list[int]]


def score_tracks(truth: Boxes, tracked: Boxes, last_frame: int, fps: float) -> TrackScores:
    accumulator = motmetrics.MOTAccumulator()
    counts: list[tuple[int, int, int, int]] = []
    frames = zip(_by_frame(truth, last_frame), _by_frame(tracked, last_frame), strict=True)
    for number, (true, found) in enumerate(frames, 1):
        distances = _distances(true, found)
        scored = true["scored"]
        kept = ~_excused(distances, scored)
        true, found = true[scored], found[kept]
        accumulator.update(true["id"], found["id"], distances[np.ix_(scored, kept)], frameid=number)
        true_vehicles, found_vehicles = int(true["vehicle"].sum()), int(found["vehicle"].sum())
        counts.append((len(true) - true_vehicles, len(found) - found_vehicles, true_vehicles, found_vehicles))

    names = ["num_objects", "mota", "idf1", "num_switches", "num_misses", "num_false_positives"]
    measures = motmetrics.metrics.create().compute(accumulator, metrics=names, return_dataframe=False)
    events = accumulator.mot_events
    matches = events[events["Type"].isin(["MATCH", "SWITCH"])]
    pairs = Counter(zip(map(int, matches["OId"]), map(int, matches["HId"]), strict=True))
    table = np.array(counts)
    return TrackScores(
        true_boxes=int(measures["num_objects"]),
        mota=float(measures["mota"]),
        idf1=float(measures["idf1"]),
        switches=int(measures["num_switches"]),
        misses=int(measures["num_misses"]),
        false_boxes=int(measures["num_false_positives"]),
        walks=_walks(truth[truth["scored"]], tracked, pairs, fps),
        people_counts=_count_table(table[:, :2]),
        vehicle_counts=_count_table(table[:, 2:]),
    )


def _by_frame(boxes: Boxes, last_frame: int) -> Iterator[Boxes]:
    boxes = boxes[np.lexsort((boxes["id"], boxes["frame"]))]
    starts = np.searchsorted(boxes["frame"], np.arange(1, last_frame + 2))
    return (boxes[start:end] for start, end in pairwise(starts))


def _distances(true: Boxes, found: Boxes) -> NDArray[np.float64]:
    """Between centres, in true heights; NaN where that is too far to match."""
    distances = heights_apart(true[:, None], found)
    return np.where(distances <= MATCH_HEIGHTS, distances, np.nan)


def _excused(distances: NDArray[np.float64], scored: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The tracked boxes that belong to unscored true ones, and so are neither right nor wrong."""
    excused = np.zeros(distances.shape[1], bool)
    if not scored.all():
        # The rewards outweigh any sum of distances: first match all that is scored, then the rest.
        rewards = np.where(scored, 1e6, 1e3)[:, None]
        rows, columns = linear_sum_assignment(np.nan_to_num(distances - rewards))
        excused[columns] = ~scored[rows] & ~np.isnan(distances[rows, columns])
    return excused


def _vehicles(boxes: Boxes) -> set[int]:
    """The ids that are vehicles in most of their frames."""
    identities, owners = np.unique(boxes["id"], return_inverse=True)
    return set(identities[2 * np.bincount(owners, boxes["vehicle"]) > np.bincount(owners)].tolist())


def _walks(truth: Boxes, tracked: Boxes, matched_frames: Counter[tuple[int, int]], fps: float) -> Walks:
    lengths = Counter(truth["id"].tolist())
    true_vehicles, tracked_vehicles = _vehicles(truth), _vehicles(tracked)
    judged = {identity for identity, frames in lengths.items() if frames >= FOLLOW_S * fps}
    followers = defaultdict(list)
    followed: Counter[int] = Counter()
    for (walk, track), frames in matched_frames.items():
        if walk in judged and track not in tracked_vehicles and frames >= min(FOLLOW_S * fps, lengths[walk] / 2):
            followers[walk].append(track)
            followed[track] += 1
    groups: Counter[str] = Counter()
    for walk in judged - true_vehicles:
        tracks = followers[walk]
        if len(tracks) > 1:
            groups["split"] += 1
        elif not tracks or matched_frames[walk, tracks[0]] < lengths[walk] / 2:
            groups["missed"] += 1
        else:
            groups["shared" if followed[tracks[0]] > 1 else "one"] += 1
    share = groups["one"] / groups.total() if groups else None
    return Walks(groups["one"], groups["split"], groups["shared"], groups["missed"], share)


def _count_table(pairs: NDArray[np.int64]) -> list[list[int]]:
    table = np.zeros(pairs.max(axis=0) + 1, int)
    np.add.at(table, tuple(pairs.T), 1)
    return [row.tolist() for row in table]
