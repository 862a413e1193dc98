"""A recording played at its own rate, as a camera would deliver it."""

import threading
import time

from lotwatch_hw.frames import Frame
from lotwatch_hw.mailbox import Mailbox
from lotwatch_hw.recording import Recording

STALE_S = 0.25  # a frame decoded this long after its time is skipped


class PacedRecording:
    """A `Source`. Decoding has its own thread, so a late reader finds the newest frame and never a queue."""

    def __init__(self, recording: Recording) -> None:
        self.geometry = recording.geometry
        self.fps = recording.fps
        self._recording = recording
        self._mailbox = Mailbox()
        self._closed = threading.Event()
        self._player = threading.Thread(target=self._play, name="source", daemon=True)

    @property
    def skipped(self) -> int:
        return self._mailbox.skipped

    @property
    def fault(self) -> str | None:
        return self._recording.damage

    def start(self) -> None:
        self._player.start()

    def read(self, timeout_s: float) -> Frame | None:
        return self._mailbox.take(timeout_s)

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
                    self._mailbox.skipped += 1
                    continue
                offered = now
                self._mailbox.put(frame)
        except Exception as error:
            ending = error  # raised in the reader's thread
        self._mailbox.end(ending)
