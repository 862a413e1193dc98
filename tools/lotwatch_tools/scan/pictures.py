"""The pictures that clips are made of. What is abnormal is known only at the end, when all have gone by."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from lotwatch_hw.frames import Frame
from lotwatch_tools.progress import with_progress
from lotwatch_tools.scan.spool import Stored

CLIP_FPS = 5  # encoding a picture costs about as much as scanning one
MOST_KEPT = 3000  # pictures; at most 500 MB


class Kept(NamedTuple):
    number: int
    time: float
    width: int
    stored: Stored


class Pictures:
    """Decoding is most of a scan's work, so the first pictures wait in a file. Later ones are decoded again."""

    def __init__(self, file: IO[bytes], reopen: Callable[[Path], Iterable[Frame]]) -> None:
        self._file, self._reopen = file, reopen
        self._room = MOST_KEPT
        self._kept: dict[Path, list[Kept]] = {}
        self._first_lost: dict[Path, int] = {}

    def keeping(self, video: Path, frames: Iterable[Frame]) -> Iterator[Frame]:
        kept, is_shown = self._kept.setdefault(video, []), _thinner()
        for frame in frames:
            if not self._room:
                self._first_lost.setdefault(video, frame.number)
            elif is_shown(frame):
                self._room -= 1
                stored = Stored.append(self._file, frame.yuv.data)
                kept.append(Kept(frame.number, frame.time, frame.yuv.shape[1], stored))
            yield frame

    def again(self, video: Path, wanted: Callable[[int], object], last: int) -> Iterator[Frame]:
        """The frames with wanted numbers, none of which is beyond `last`, at up to CLIP_FPS."""
        if last < self._first_lost.get(video, math.inf):
            for number, time, width, stored in self._kept[video]:
                if wanted(number):
                    yield Frame(number, time, stored.read(np.uint8).reshape(-1, width))
        else:
            frames = takewhile(lambda frame: frame.number <= last, self._reopen(video))
            shown = filter(_thinner(), with_progress(frames, f"Cutting clips of {video.name}", last))
            yield from (frame for frame in shown if wanted(frame.number))


def _thinner() -> Callable[[Frame], bool]:
    """Given each frame in turn, it says which are the first in their period of a clip."""
    last_period = -1

    def is_shown(frame: Frame) -> bool:
        nonlocal last_period
        period = int(frame.time * CLIP_FPS + 0.05)  # stamps are rounded
        is_new, last_period = period != last_period, period
        return is_new

    return is_shown
