"""Trajectories and frame times wait on disk, so that memory does not grow with the footage."""

import os
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lotwatch_hw.frames import Frame, Geometry
from lotwatch_tools.scan.method import TRAJECTORY, Trajectories

BATCH_BYTES = 1 << 20


class Stored(NamedTuple):
    """An array's place in a file that holds many."""

    file: IO[bytes]
    offset: int
    size: int

    @classmethod
    def append(cls, file: IO[bytes], content: bytearray | memoryview) -> "Stored":
        return cls(file, file.seek(0, os.SEEK_END), file.write(content))

    def read(self, dtype: DTypeLike) -> NDArray[Any]:
        self.file.seek(self.offset)
        return np.frombuffer(bytearray(self.file.read(self.size)), dtype)


class Batch(NamedTuple):
    stored: Stored
    first: int  # the frames that its trajectories span
    last: int


class Spooled:
    """One video, followed from end to end. Any number may share a file."""

    def __init__(
        self,
        file: IO[bytes],
        geometry: Geometry,
        fps: float,
        frames: Iterable[Frame],
        follow: Callable[[Frame], Trajectories],
    ) -> None:
        self.geometry, self.fps = geometry, fps
        self.index: list[Batch] = []
        times, waiting = array("d"), bytearray()
        for frame in frames:
            while len(times) < frame.number:  # more than once after a picture that could not be read
                times.append(frame.time - (frame.number - 1 - len(times)) / fps)
            waiting += follow(frame).tobytes()
            if len(waiting) >= BATCH_BYTES:
                self._store(file, waiting)
                waiting = bytearray()
        if waiting:
            self._store(file, waiting)
        self.frames = len(times)
        self._times = Stored.append(file, memoryview(times))

    def batches(self) -> Iterator[Trajectories]:
        return (batch.stored.read(TRAJECTORY) for batch in self.index)

    def times(self) -> NDArray[np.float64]:
        """Of each frame, in seconds."""
        return self._times.read(np.float64)

    def _store(self, file: IO[bytes], content: bytearray) -> None:
        rows = np.frombuffer(content, TRAJECTORY)
        self.index.append(Batch(Stored.append(file, content), int(rows["first"].min()), int(rows["last"].max())))
