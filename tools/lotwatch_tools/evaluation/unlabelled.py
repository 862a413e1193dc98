"""Tracks that are all taken for normal: train on a part, then judge the rest, and wrong routes made out of the rest."""

from collections import defaultdict
from itertools import chain, compress

import msgspec
import numpy as np
from numpy.typing import NDArray

from lotwatch_edge.config import Config
from lotwatch_hw.errors import InputError
from lotwatch_tools.evaluation.judging import Jury, footage_of, only_tracks, train
from lotwatch_tools.evaluation.ranking import Ranking, Rate, rank
from lotwatch_tools.evaluation.scenes import UnlabelledTracks
from lotwatch_tools.evaluation.wrong_routes import MS, file_of, goes_far, routes_of, wrong_routes
from lotwatch_tools.tracks.file import read_track_file
from lotwatch_tools.tracks.scoring import Verdict

FEW_TRACKS = 300  # about what the paper trained on
ALTERNATE = ("odd tracks", "even tracks")


class Split(msgspec.Struct, frozen=True):
    trained_on: str
    training_tracks: int
    unseen: Rate  # of those that could be judged


class UnlabelledScores(msgspec.Struct, frozen=True):
    scene: str
    splits: list[Split]
    pooled: Rate
    made_up_wrong_routes: dict[str, Ranking]  # by kind, and "all"


def evaluate_unlabelled(scene: UnlabelledTracks, config: Config) -> UnlabelledScores:
    file, footage = read_track_file(scene.tracks), footage_of(scene.tracks, config)
    if len(file.ids) < 2:
        raise InputError(f"{scene.tracks}: has one track, so none is left to judge after training")
    routes = routes_of(file)
    far = np.array([goes_far(route, footage.size) for route in routes])
    splits: list[Split] = []
    unseen: list[Verdict] = []
    real: list[Verdict] = []
    wrong: dict[str, list[Verdict]] = defaultdict(list)
    for name, chosen in training_parts(np.array([route[0, MS] for route in routes])).items():
        tracks = footage.tracks.only(chosen[footage.tracks.sightings["track"] - 1])
        seconds = footage.seconds and footage.seconds * float(chosen.mean())  # so that the view is as busy as it was
        part = footage._replace(name=f"{footage.name} ({name})", tracks=tracks, seconds=seconds)
        jury = Jury(train(part, config), footage.size, config)
        verdicts = jury.verdicts(only_tracks(file, ~chosen))
        judged = np.array([verdict.judged for verdict in verdicts])
        splits.append(Split(name, int(chosen.sum()), Rate.of(list(compress(verdicts, judged)))))
        unseen += compress(verdicts, judged)
        if name in ALTERNATE:  # between them they leave each track unseen once
            real += compress(verdicts, judged & far)
            for kind, made in wrong_routes(list(compress(routes, judged & far)), routes, footage.size).items():
                wrong[kind] += jury.verdicts(file_of(made, file)) if made else []
    wrong["all"] = list(chain.from_iterable(wrong.values()))
    return UnlabelledScores(scene.name, splits, Rate.of(unseen), {kind: rank(real, own) for kind, own in wrong.items()})


def training_parts(starts: NDArray[np.float64]) -> dict[str, NDArray[np.bool_]]:
    """Which tracks each split trains on, from the times at which they begin."""
    count, turns = len(starts), np.argsort(np.argsort(starts, kind="stable"))
    parts = {name: turns % 2 == index for index, name in enumerate(ALTERNATE)}
    parts |= {"first half": turns < count // 2, "second half": turns >= count // 2}
    if count > 2 * FEW_TRACKS:
        parts |= {
            f"{FEW_TRACKS}, spread evenly": np.isin(turns, np.arange(FEW_TRACKS) * count // FEW_TRACKS),
            f"first {FEW_TRACKS}": turns < FEW_TRACKS,
            f"last {FEW_TRACKS}": turns >= count - FEW_TRACKS,
        }
    return parts
