"""What the camera service needs of a source of frames."""

from typing import Protocol

from lotwatch_hw.frames import Frame, Geometry


class Source(Protocol):
    """Frames come at the source's own pace, and only the newest waits to be read."""

    geometry: Geometry
    fps: float  # nominal

    @property
    def skipped(self) -> int:
        """Frames so far that were lost, or went stale before they were read."""

    @property
    def fault(self) -> str | None:
        """A sentence, if something is wrong with the source."""

    def start(self) -> None:
        """Start the clock."""

    def read(self, timeout_s: float) -> Frame | None:
        """The newest unread frame, or None if none came in time.

        A recording raises EOFError after its last. A live source raises only StuckError.
        """

    def close(self) -> None: ...
