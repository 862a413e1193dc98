"""A scene of videos whose abnormal frames are labelled: `scan` and the live pipeline against those labels."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from lotwatch_edge.config import Config
from lotwatch_edge.model.file import Model
from lotwatch_edge.pipeline import Pipeline
from lotwatch_hw.errors import InputError
from lotwatch_hw.recording import Recording
from lotwatch_tools.evaluation.frame_rates import FrameRates, Judged
from lotwatch_tools.evaluation.judging import footage_of, train
from lotwatch_tools.evaluation.rows import numbers_in, read_rows
from lotwatch_tools.evaluation.scenes import LabelledFrames
from lotwatch_tools.evaluation.views import Look, group_views
from lotwatch_tools.progress import with_progress
from lotwatch_tools.scan.archive import Archive, Choices
from lotwatch_tools.scan.method import Feature

Truth = dict[Path, NDArray[np.bool_]]  # for each frame of each video, whether it is abnormal


class Trials(NamedTuple):
    feature: Feature = "speed"
    paper: bool = False
    one_view: bool = False


class FrameScores(msgspec.Struct, frozen=True):
    scene: str
    views: list[list[str]]  # the videos of each call of the default scan
    methods: dict[str, FrameRates]
    training: FrameRates | None  # of the default scan of train/, all of which is taken for normal


def evaluate_frames(
    scene: LabelledFrames, trials: Trials, config: Config, model: Model | None, warnings: list[str]
) -> FrameScores:
    test = _Videos(scene.test, trials.one_view)
    test.label(scene.labels)
    ordinary = _Videos(scene.training, trials.one_view) if scene.training else None
    if not model and scene.training:
        model = train(footage_of(scene.training, config), config)
    if model:
        for size in test.archive.sizes.values():
            model.check_fits(size, config.camera.id)

    default = Choices(trials.feature, ground=config.ground)
    methods = test.scanned({"scan": default})
    if trials.paper:
        paper = default._replace(paper=True)
        methods |= test.scanned({"scan --paper": paper, "scan --paper --no-ambiguous": paper._replace(ambiguous=False)})
    methods["live" if model else "live, no model"] = FrameRates.pooled(test.replayed(config, model))
    training = ordinary.scanned({"scan": default})["scan"] if ordinary else None
    warnings += dict.fromkeys([*test.archive.warnings, *(ordinary.archive.warnings if ordinary else ())])
    return FrameScores(scene.name, [[path.name for path in view] for view in test.views], methods, training)


class _Videos:
    """Those of a folder. Every frame is normal until it is labelled."""

    def __init__(self, folder: Path, one_view: bool) -> None:
        self._folder, self.archive = folder, Archive.find([folder])
        looks = {path: Look.of(path) for path in with_progress(self.archive.sizes, f"Looking over {folder}")}
        self.views = [list(looks)] if one_view else group_views(looks.items())
        self._truth: Truth = {path: np.zeros(look.frames, np.bool_) for path, look in looks.items()}

    def label(self, labels: Path) -> None:
        for place, row in read_rows(labels):
            first, last = numbers_in(place, row, ("first", "last"))
            name = (row.get("video") or "").strip()
            named = [truth for path, truth in self._truth.items() if path.name == name]
            if len(named) != 1:
                raise InputError(f"{place}: {self._folder} has {len(named) or 'no'} videos called {name!r}")
            if not (1 <= first <= last <= len(named[0]) and first.is_integer() and last.is_integer()):
                raise InputError(f"{place}: {first:g} to {last:g} is no range of frames from 1 to {len(named[0])}")
            named[0][int(first) - 1 : int(last)] = True

    def scanned(self, ways: dict[str, Choices]) -> dict[str, FrameRates]:
        """The ways differ only in how they judge, so the points are followed once."""
        judged: dict[str, list[Judged]] = {name: [] for name in ways}
        first = next(iter(ways.values()))
        for view in self.views:
            archive = self.archive._replace(sizes={path: self.archive.sizes[path] for path in view})
            archive.check_suits(first)
            methods = {name: choices.method() for name, choices in ways.items()}
            with TemporaryFile() as spool:
                videos = archive.follow(next(iter(methods.values())), spool)
                for name, method in methods.items():
                    verdicts = zip(view, method.judge(videos), strict=True)
                    judged[name] += [Judged(self._truth[path], own.abnormal, own.scores) for path, own in verdicts]
        return {name: FrameRates.pooled(videos) for name, videos in judged.items()}

    def replayed(self, config: Config, model: Model | None) -> Iterator[Judged]:
        """The `score` column of `replay`, in which 1 is the alarm threshold."""
        for path, truth in self._truth.items():
            recording, scores = Recording(path), np.zeros(len(truth))
            pipeline = Pipeline(recording.geometry, config, model)
            for frame in with_progress(recording, f"Replaying {path.name}", len(truth)):
                scores[frame.number - 1] = round(max(pipeline.process(frame).scores, default=0), 3)
            yield Judged(truth, scores >= 1, scores)
