"""frames.csv and events.csv."""

import csv
from collections.abc import Container, Iterable
from itertools import repeat
from pathlib import PurePath
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from lotwatch_tools.scan.events import Event
from lotwatch_tools.scan.folder import clip_name
from lotwatch_tools.scan.method import Verdicts
from lotwatch_tools.text_tables import as_cell


class Tables:
    """A video's `name` has folders in it only where they are needed to tell it from another."""

    def __init__(self, frames: TextIO, events: TextIO) -> None:
        self._frames, self._events = (csv.writer(file, lineterminator="\n") for file in (frames, events))
        self._frames.writerow(("video", "frame", "abnormal", "score", "time", "folder"))
        self._events.writerow(("event", "video", "first", "last", "peak", "start", "end", "score", "clip", "folder"))

    def add_frames(self, name: PurePath, times: NDArray[np.float64], verdicts: Verdicts) -> None:
        video, folder = _cells(name)
        scores, seconds = map("{:.4f}".format, verdicts.scores), map("{:.3f}".format, times)
        numbers = range(1, len(times) + 1)
        self._frames.writerows(
            zip(repeat(video), numbers, map(int, verdicts.abnormal), scores, seconds, repeat(folder))
        )

    def add_events(self, name: PurePath, events: Iterable[Event], filmed: Container[Event]) -> None:
        video, folder = _cells(name)
        for event in events:
            figures = f"{event.start_s:.3f}", f"{event.end_s:.3f}", f"{event.score:.4f}"
            clip = clip_name(event.number) if event in filmed else ""
            self._events.writerow((event.number, video, event.first, event.last, event.peak, *figures, clip, folder))


def _cells(name: PurePath) -> list[str]:
    return [as_cell(name.name), as_cell("/".join(name.parent.parts))]
