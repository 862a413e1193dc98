"""A recording played at its own rate, as a camera would deliver it."""

import threading
import time

from lotwatch_hw.frames import Frame
from lotwatch_hw.recording import Recording

STALE_S = 0.25  # a frame decoded this long after its time is skipped


class PacedRecording:
    """A `Source`. Decoding has its own thread, so a late reader finds the newest frame and never a queue."""

    def __init__(self, recording: Recording) -> None:
        self.geometry = recording.geometry
        self.fps = recording.fps
        self.skipped = 0
        self._recording = recording
        self._changed = threading.Condition()
        self._newest: Frame | None = None
        self._ending: Exception | None = None
        self._closed = threading.Event()
        self._player = threading.Thread(target=self._play, name="source", daemon=True)

    @property
    def fault(self) -> str | None:
        return self._recording.damage

    def start(self) -> None:
        self._player.start()

    def read(self, timeout_s: float) -> Frame | None:
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._ending, timeout_s)
            frame, self._newest = self._newest, None
        if frame is None and self._ending:
            raise self._ending
        return frame

    def close(self) -> None:
        self._closed.set()
        if self._player.is_alive():
            self._player.join(2)

    def _play(self) -> None:
        ending: Exception = EOFError()
        started = offered = time.monotonic()
        try:
            for frame in self._recording:
                due = started + frame.time
                if self._closed.wait(due - time.monotonic()):
                    break
                now = time.monotonic()
                # A decoder that can never catch up must still deliver something.
                if now - due > STALE_S and now - offered < STALE_S:
                    self.skipped += 1
                    continue
                offered = now
                with self._changed:
                    self.skipped += self._newest is not None
                    self._newest = frame
                    self._changed.notify()
        except Exception as error:
            ending = error  # raised in the reader's thread
        with self._changed:
            self._ending = ending
            self._changed.notify()
