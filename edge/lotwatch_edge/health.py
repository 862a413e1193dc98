"""What the camera says about itself."""

import resource
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from msgspec.structs import replace

from lotwatch_edge import clock
from lotwatch_edge.alarms.journal import Journal
from lotwatch_edge.link.messages import Health
from lotwatch_edge.model.file import Model
from lotwatch_edge.watch import Watch
from lotwatch_hw.board import vitals


class Reporter:
    """The service sets the attributes, and the network thread asks for `health`."""

    def __init__(self, journal: Journal, folder: Path, model: Model | None) -> None:
        self.watch: Watch | None = None
        self.fault: str | None = None  # why there is no watch yet
        self._journal, self._folder, self._model = journal, folder, model
        self._version = version("lotwatch")

    def health(self) -> Health:
        now, journal, watch = clock.now(), self._journal, self.watch
        blind = Health(
            time=datetime.fromtimestamp(int(now.unix_s), UTC),
            clock_sure=now.sure,
            version=self._version,
            model=self._model.sha256 if self._model else None,
            journal=journal.id,
            last_seq=journal.last_seq,
            undelivered=journal.undelivered,
            fps=0,
            frames=0,
            frames_dropped=0,
            frames_over_budget=0,
            budget_ms=0,
            stage_ms={},
            source_fault=self.fault,
            disk_free_mb=_free_megabytes(self._folder),
            resident_mb=_resident_megabytes(),
            **vitals()._asdict(),
        )
        if watch is None:
            return blind
        budget, pipeline = watch.budget, watch.pipeline
        fps, stage_ms = budget.rates()
        return replace(
            blind,
            fps=fps,
            frames=budget.frames,
            frames_dropped=watch.source.skipped,
            frames_over_budget=budget.frames_over,
            budget_ms=round(1000 * budget.seconds, 1),
            stage_ms=stage_ms,
            source_fault=watch.source.fault,
            shedding=list(watch.shedder.shedding),
            armed=pipeline.armed,
            tamper=list(pipeline.tamper),
            model_stale=pipeline.model_is_stale,
            learning=round(pipeline.learning, 2),
        )


def _free_megabytes(folder: Path) -> int | None:
    with suppress(OSError):
        return shutil.disk_usage(folder).free // 1_000_000
    return None


def _resident_megabytes() -> int | None:
    with suppress(OSError):  # Linux alone has it
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() // 1_000_000
    return None
