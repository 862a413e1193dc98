"""What the camera has learned as it ran, the flow and how the view looks, kept across restarts."""

import logging
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np

from lotwatch_edge.files import whole_file
from lotwatch_edge.model.file import Model
from lotwatch_edge.model.learned import Flow
from lotwatch_hw.frames import Size, same_aspect

VERSION = 1
FILE_NAME, VIEW_FILE_NAME = "flow.bin", "view.bin"
SAVING_S, LOOKING_S = 1800, 2

log = logging.getLogger(__name__)


class _Saved(msgspec.Struct):
    version: int
    size: Size
    model: str | None  # the last that brought a flow of its own
    votes: list[bytes]  # little-endian, compressed, and so checksummed


class Remembered:
    def __init__(self, folder: Path, source: Size) -> None:
        self._path, self._source = folder / FILE_NAME, source
        self._model: str | None = None
        self._writer = ThreadPoolExecutor(1, "flow")
        self._due_s, self._saved_votes = float(SAVING_S), -1
        self._view_path, self._view_due_s, self._saved_view = folder / VIEW_FILE_NAME, 0.0, b""

    def recall(self, model: Model | None) -> Flow | None:
        """A new model that was trained on video replaces what was learned."""
        taught = model.learned.flow if model else None
        self._model = model.sha256 if model and taught else None
        try:
            saved = msgspec.msgpack.decode(self._path.read_bytes(), type=_Saved)
            if saved.version != VERSION:
                raise ValueError(f"its format is {saved.version}, not {VERSION}")
            if min(saved.size) < 1:
                raise ValueError("its picture has no size")
            parts = zip(saved.votes, Flow.empty(), strict=True)
            flow = Flow(*(np.frombuffer(zlib.decompress(votes), "<i4").reshape(like.shape) for votes, like in parts))
        except (FileNotFoundError, NotADirectoryError):
            return taught
        except (OSError, ValueError, zlib.error) as error:
            log.warning("%s cannot be read, so the flow is learned afresh: %s", self._path, error)
            return taught
        if not same_aspect(saved.size, self._source) or (taught and saved.model != self._model):
            return taught
        self._model = saved.model
        return flow

    def recall_view(self) -> bytes | None:
        with suppress(OSError):
            self._saved_view = self._view_path.read_bytes()
        return self._saved_view or None

    def keep(self, flow: Flow, view: Callable[[], bytes], time_s: float) -> None:
        """Call it at every frame. Now and then it saves what has changed, without waiting for the disk."""
        if time_s >= self._view_due_s:
            self._view_due_s = time_s + LOOKING_S
            self._save_view(view())
        if time_s >= self._due_s:
            self._due_s = round(time_s) + SAVING_S
            self._save(flow)

    def close(self, flow: Flow, view: bytes = b"") -> None:
        self._save_view(view)
        self._save(flow)
        self._writer.shutdown()

    def _save_view(self, view: bytes) -> None:
        if view and view != self._saved_view:
            self._saved_view, self._due_s = view, 0  # a view that was accepted has cleared the flow
            self._writer.submit(_write, self._view_path, view)

    def _save(self, flow: Flow) -> None:
        if (votes := int(flow.speeds.sum(dtype=np.int64))) != self._saved_votes:
            self._saved_votes = votes
            self._writer.submit(self._write_flow, [part.astype("<i4").tobytes() for part in flow], self._model)

    def _write_flow(self, votes: list[bytes], model: str | None) -> None:
        saved = _Saved(VERSION, self._source, model, [zlib.compress(part, 1) for part in votes])
        _write(self._path, msgspec.msgpack.encode(saved))


def _write(path: Path, content: bytes) -> None:
    try:
        with whole_file(path) as draft:
            draft.write_bytes(content)
    except OSError as error:
        log.warning("%s: cannot save what was learned: %s", path, error.strerror)
