"""The camera service: source -> pipeline -> journal, in one loop that waits for nothing but the next frame."""

import gc
import logging
import time
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from importlib.metadata import version

import cv2

from lotwatch_edge.alarms.journal import Journal
from lotwatch_edge.alarms.recorder import Recorder
from lotwatch_edge.alarms.ring import Moment
from lotwatch_edge.budget import FrameBudget
from lotwatch_edge.config import Config
from lotwatch_edge.files import claimed_folder
from lotwatch_edge.link.messages import Health
from lotwatch_edge.link.uplink import Uplink
from lotwatch_edge.model.file import Model
from lotwatch_edge.model.remembered import Remembered
from lotwatch_edge.pipeline import Pipeline
from lotwatch_edge.stopping import Stop
from lotwatch_hw.source import Source

PARTING_S = 5.0  # how long a service that is told to stop goes on delivering

log = logging.getLogger(__name__)


class Service:
    def __init__(self, config: Config, source: Source, model: Model | None) -> None:
        """Loads every kernel, so that none is compiled while the source's clock runs."""
        self._config = config
        self._source = source
        self._model = model.sha256 if model else None
        self._remembered = Remembered(config.storage.dir, source.geometry.source)
        self._pipeline = Pipeline(source.geometry, config, model, self._remembered.recall(model))
        self._version = version("lotwatch")
        cv2.setNumThreads(1)  # its pool would spin on every core while a clip is drawn
        gc.freeze()  # a full collection would walk all of numba's objects in the middle of a frame

    def run(self, stop: Stop) -> None:
        """Until the source ends and all is delivered, or until a stop is requested."""
        storage, source = self._config.storage, self._source
        with ExitStack() as stack:
            stack.enter_context(claimed_folder(storage.dir))
            journal = Journal(storage.dir, self._config.camera.name, storage.max_megabytes * 1_000_000)
            stack.callback(journal.close)
            stack.callback(self._remembered.close, self._pipeline.flow)
            self._introduce(journal)
            budget = FrameBudget(source.fps)
            uplink = Uplink(self._config.mqtt, journal, lambda: self._health(journal, budget))
            stack.callback(uplink.close)
            recorder = Recorder(journal, source.geometry.source, self._model, uplink.wake)
            try:
                with closing(source), suppress(EOFError):
                    source.start()
                    self._watch(budget, recorder, uplink, stop)
            finally:
                budget.stop()
                recorder.finish()
            if source.fault:
                log.warning("%s", source.fault)
            self._deliver(journal, uplink, stop)
        log.info(
            "stopped. Frames: %d, skipped: %d, alarms: %d, left in the journal for the next start: %d",
            *(budget.frames, source.skipped, recorder.alarms, journal.undelivered),
        )

    def _watch(self, budget: FrameBudget, recorder: Recorder, uplink: Uplink, stop: Stop) -> None:
        while not (stop.requested or uplink.failure):
            frame = self._source.read(timeout_s=0.25)
            if frame is None:
                continue
            budget.begin_frame()
            result = self._pipeline.process(frame, budget.lap)
            recorder.record(Moment(frame, result.sightings), result.incidents)
            self._remembered.keep(self._pipeline.flow, frame.time)
            budget.lap("record")
            budget.end_frame()

    def _deliver(self, journal: Journal, uplink: Uplink, stop: Stop) -> None:
        if journal.undelivered and not (uplink.connected or stop.requested):
            log.info("the source has ended; waiting for the broker, to deliver what is in the journal")
        while journal.undelivered and not (stop.requested or uplink.failure):
            stop.sleep(0.05)
        deadline = time.monotonic() + PARTING_S
        while journal.undelivered and uplink.connected and time.monotonic() < deadline:
            time.sleep(0.05)
        if uplink.failure:
            raise uplink.failure

    def _introduce(self, journal: Journal) -> None:
        width, height = self._source.geometry.source
        log.info("camera %s is watching %dx%d at %.3g fps", journal.camera, width, height, self._source.fps)
        if self._model is None:
            log.warning("there is no model, so only unusual motion is reported: set path under [model]")

    def _health(self, journal: Journal, budget: FrameBudget) -> Health:
        fps, stage_ms = budget.rates()
        return Health(
            time=datetime.now(UTC).replace(microsecond=0),
            version=self._version,
            model=self._model,
            journal=journal.id,
            last_seq=journal.last_seq,
            undelivered=journal.undelivered,
            fps=fps,
            frames=budget.frames,
            frames_dropped=self._source.skipped,
            frames_over_budget=budget.frames_over,
            budget_ms=round(1000 * budget.seconds, 1),
            stage_ms=stage_ms,
            source_fault=self._source.fault,
        )
