"""The frame loop's work: source -> pipeline -> recorder, inside the frame budget."""

import gc
from collections import deque
from collections.abc import Callable

import cv2

from lotwatch_edge import clock
from lotwatch_edge.alarms.journal import Journal
from lotwatch_edge.alarms.recorder import Recorder
from lotwatch_edge.alarms.ring import Moment
from lotwatch_edge.budget import FrameBudget
from lotwatch_edge.config import Config
from lotwatch_edge.memory import release_compiler
from lotwatch_edge.model.file import Model
from lotwatch_edge.model.remembered import Remembered
from lotwatch_edge.overload import EARLY_CLIPS, SMOOTH_CLIPS, UNUSUAL_MOTION, Shedder
from lotwatch_edge.pipeline import Pipeline
from lotwatch_hw.source import Source

PATIENCE_S = 0.25  # for a frame


class Watch:
    def __init__(
        self, config: Config, source: Source, model: Model | None, journal: Journal, on_entry: Callable[[], None]
    ) -> None:
        self.source, self.budget, self.shedder = source, FrameBudget(source.fps), Shedder()
        self._remembered = remembered = Remembered(config.storage.dir, source.geometry.source)
        self.pipeline = Pipeline(source.geometry, config, model, remembered.recall(model), remembered.recall_view())
        self.recorder = Recorder(journal, source.geometry.source, model.sha256 if model else None, on_entry)
        self.orders: deque[Callable[[], None]] = deque()  # from other threads, carried out between two frames
        cv2.setNumThreads(1)  # its pool would spin on every core while a clip is drawn
        release_compiler()
        gc.freeze()  # a full collection would walk all of numba's objects in the middle of a frame

    def step(self) -> None:
        """One frame, if one comes soon. Raises EOFError after a recording's last."""
        while self.orders:
            self.orders.popleft()()
        frame, budget = self.source.read(PATIENCE_S), self.budget
        if frame is None:
            return
        budget.begin_frame()
        now = clock.now()
        result = self.pipeline.process(frame, budget.lap, now.unix_s if now.sure else None)
        self.recorder.record(Moment(result.frame, result.sightings), result.incidents)
        self._remembered.keep(self.pipeline.flow, self.pipeline.view, frame.time)
        budget.lap("record")
        if self.shedder.note(budget.end_frame(), frame.time):
            shedding = self.shedder.shedding
            self.recorder.insures, self.recorder.smooth = EARLY_CLIPS not in shedding, SMOOTH_CLIPS not in shedding
            self.pipeline.shed_motion = UNUSUAL_MOTION in shedding

    def finish(self) -> None:
        self.budget.stop()
        self._remembered.close(self.pipeline.flow, self.pipeline.view())
        self.recorder.finish()
