"""Tries each part of a camera's set-up, without disturbing a service that is running."""

import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from lotwatch_edge.alarms.journal import journal_damage
from lotwatch_edge.config import Config
from lotwatch_edge.equipment import open_model, open_source
from lotwatch_edge.files import FolderInUseError, claimed_folder
from lotwatch_edge.link.connection import MAX_PACKET_BYTES, Connection, Message
from lotwatch_edge.link.topics import topic
from lotwatch_hw.errors import FailureError, InputError
from lotwatch_hw.source import Source

MIN_FREE_MEGABYTES = 50


class Finding(NamedTuple):
    subject: str
    text: str
    error: InputError | FailureError | None = None


class Checkup:
    def __init__(self, config: Config, config_path: Path) -> None:
        self._config = config
        self._config_path = config_path
        self._opened: Source | None = None

    def findings(self) -> Iterator[Finding]:
        probes: dict[str, Callable[[], str]] = {
            "source": self._source,
            "model": self._model,
            "storage": self._storage,
            "broker": self._broker,
        }
        for subject, probe in probes.items():
            try:
                yield Finding(subject, probe())
            except (InputError, FailureError) as error:
                yield Finding(subject, str(error), error)

    def _source(self) -> str:
        with closing(open_source(self._config.camera, self._config_path)) as self._opened:
            width, height = size = self._opened.geometry.source
            if self._config.ground:
                self._config.ground.check_fits(size)
            return f"{self._config.camera.source}, {width}x{height} at {self._opened.fps:.3g} fps"

    def _model(self) -> str:
        model = open_model(self._config, self._opened)
        if model is None:
            return "none is set, so the camera will raise no alarms"
        return f"{self._config.model.path}, SHA-256 {model.sha256[:12]}"

    def _storage(self) -> str:
        folder = self._config.storage.dir
        try:
            with claimed_folder(folder):
                if damage := journal_damage(folder):
                    raise FailureError(f"{damage}; the service will set it aside and begin a new one")
            use = ""
        except FolderInUseError:
            use = ", in use by a running service"
        free = shutil.disk_usage(folder).free // 1_000_000
        if free < MIN_FREE_MEGABYTES:
            raise FailureError(f"{folder}: only {free} MB free")
        return f"{folder}, {free:,} MB free{use}"

    def _broker(self) -> str:
        name = topic(self._config.camera.name, "check")
        # The camera's own client id would knock a running service off the broker.
        with closing(Connection(self._config.mqtt, f"lotwatch-check-{secrets.token_hex(4)}")) as connection:
            address, limit = connection.address, connection.max_packet_bytes
            verdict = connection.await_verdict(connection.publish(Message(name, b"{}")))
            connection.leave()
        if verdict.is_failure:
            raise FailureError(f"{address} does not let this user publish to {name}: {verdict}")
        if limit and limit < MAX_PACKET_BYTES:
            raise FailureError(f"{address} takes packets of {limit} bytes at most; raise that to {MAX_PACKET_BYTES}")
        return f"{address} took a message on {name}"
