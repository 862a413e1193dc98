"""A scene of track files: train on one, and set the verdicts on another against its labels."""

import re
from pathlib import Path

import msgspec

from lotwatch_edge.config import Config
from lotwatch_edge.model.file import Model
from lotwatch_hw.errors import InputError
from lotwatch_tools.evaluation.judging import Jury, footage_of, train
from lotwatch_tools.evaluation.ranking import Ranking, rank
from lotwatch_tools.evaluation.scenes import LabelledTracks
from lotwatch_tools.tracks.file import id_key, read_track_file
from lotwatch_tools.tracks.table import read_table

_LABELS = {**dict.fromkeys(("0", "false", "no"), False), **dict.fromkeys(("1", "true", "yes"), True)}


class LabelledScores(msgspec.Struct, frozen=True):
    scene: str
    ranking: Ranking


def evaluate_labelled(scene: LabelledTracks, config: Config, model: Model | None) -> LabelledScores:
    file, labels = read_track_file(scene.test), read_labels(scene.labels)
    for track in file.ids:
        if id_key(track) not in labels:
            raise InputError(f"{scene.labels}: no label for track {track!r} of {scene.test.name}")
    model = model or train(footage_of(scene.training, config), config)
    if model.facts.size_known:
        file.check_inside(model.size)
    verdicts = dict(zip(map(id_key, file.ids), Jury(model, model.size, config).verdicts(file), strict=True))
    normal, unusual = ([own for track, own in verdicts.items() if labels[track] == sort] for sort in (False, True))
    return LabelledScores(scene.name, rank(normal, unusual))


def read_labels(path: Path) -> dict[str, bool]:
    """Whether each track is unusual, by its `id_key`."""
    labels: dict[str, bool] = {}
    for chunk in read_table(path, ("track", "unusual"), ()):
        for row, (track, cell) in enumerate(zip(chunk.columns["track"], chunk.columns["unusual"], strict=True)):
            label = _LABELS.get(re.sub(r"(?<=\d)[.,]00?$", "", cell.strip().casefold()))  # 1.0 is 1
            if label is None:
                raise chunk.fault("unusual", row, "not 0 or 1")
            if labels.setdefault(id_key(track), label) != label:
                raise chunk.fault("track", row, "which an earlier line labels otherwise")
    return labels
