"""The hand-over from a source's thread to its reader."""

import threading

from lotwatch_hw.frames import Frame


class Mailbox:
    """Holds the newest frame only, so a late reader never finds a queue."""

    def __init__(self) -> None:
        self.skipped = 0  # frames replaced unread; the source adds those that it never put
        self._changed = threading.Condition()
        self._newest: Frame | None = None
        self._ending: Exception | None = None

    def put(self, frame: Frame) -> None:
        with self._changed:
            self.skipped += self._newest is not None
            self._newest = frame
            self._changed.notify()

    def end(self, ending: Exception) -> None:
        """Have the reader raise this, once it has taken the last frame."""
        with self._changed:
            self._ending = ending
            self._changed.notify()

    def take(self, timeout_s: float) -> Frame | None:
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._ending, timeout_s)
            frame, self._newest = self._newest, None
            if frame is None and self._ending:
                raise self._ending
        return frame
