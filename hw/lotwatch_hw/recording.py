"""A video file as a source of frames."""

from collections.abc import Iterator
from pathlib import Path

import av

from lotwatch_hw.errors import InputError
from lotwatch_hw.frames import Frame, Geometry, Size


class Recording:
    """Iterate once, as fast as it decodes."""

    def __init__(self, path: Path, fps: float | None = None) -> None:
        self.path = path
        try:
            self._container = av.open(str(path))
        except av.FFmpegError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        stream = self._container.streams.video[0]
        self.geometry = Geometry.of(Size(stream.width, stream.height))
        self.fps = fps or float(stream.guessed_rate or 10)
        self.frame_count: int | None = stream.frames or None  # as the file claims; for progress bars
        self.damage: str | None = None  # after iterating: a sentence, if part of the file could not be read

    def __iter__(self) -> Iterator[Frame]:
        width, height = self.geometry.analysis
        scaler = av.video.reformatter.VideoReformatter()
        with self._container:
            for index, picture in enumerate(self._container.decode(video=0)):
                small = scaler.reformat(picture, width, height, "yuv420p", interpolation="AREA", threads=1)
                yield Frame(index + 1, index / self.fps, small.to_ndarray().copy())
