"""Listens to every camera on a broker, stores what they publish, and tells the user."""

import logging
from collections import Counter
from contextlib import suppress
from pathlib import Path

from lotwatch_edge.files import claimed_folder
from lotwatch_edge.link.connection import Connection, RefusedError, stay_connected, tls_context
from lotwatch_edge.link.settings import MqttSettings
from lotwatch_edge.stopping import Stop
from lotwatch_hw.errors import FailureError
from lotwatch_tools.receiver.store import FILTERS, RejectedError, Store

LONGEST_PAUSE_S = 1.0  # between attempts to connect: back before the cameras send what they held
MAX_LINE = 500  # characters
REJECTIONS_SHOWN = 20  # and then one in every thousand

log = logging.getLogger(__name__)


class Receiver:
    def __init__(self, settings: MqttSettings, folder: Path, stop: Stop) -> None:
        self.listening = False  # true once the first subscription is granted
        self.stored: Counter[str] = Counter()  # files, by suffix
        self._settings = settings
        self._folder = folder
        self._stop = stop
        self._rejected = 0
        self._unfinished = 0

    def run(self) -> None:
        """Until a stop is requested."""
        tls_context(self._settings)
        with claimed_folder(self._folder):
            store = Store(self._folder)
            stay_connected(
                lambda: self._connect(store.client_id),
                lambda connection, _: self._serve(connection, store),
                self._stop,
                LONGEST_PAUSE_S,
            )
            self._unfinished = len(store.spool)

    def summary(self) -> str:
        nouns = {".json": "alarm", ".jpg": "snapshot", ".mp4": "clip"}
        alarms, snapshots, clips = (_count(self.stored[suffix], noun) for suffix, noun in nouns.items())
        text = f"Stored {alarms}, {snapshots} and {clips} in {self._folder}."
        if self._unfinished:
            text += f" {_count(self._unfinished, 'clip')} still unfinished."
        if self._rejected:
            text += f" Rejected {_count(self._rejected, 'message')}."
        return text

    def _connect(self, client_id: str) -> Connection:
        try:
            return Connection(self._settings, client_id, persistent=True)
        except RefusedError as error:
            if self.listening:
                raise
            raise FailureError(error) from error  # someone has just typed this command, and can put it right

    def _serve(self, connection: Connection, store: Store) -> None:
        subscription = connection.subscribe(FILTERS)
        while not self._stop.requested:
            if (verdict := connection.verdicts.pop(subscription, None)) is not None:
                if verdict.is_failure:
                    raise FailureError(f"{connection.address} refused the subscription: {verdict}")
                log.info("listening to %s, storing in %s", connection.address, self._folder)
                self.listening = True
            for message in connection.inbox:
                with suppress(UnicodeDecodeError):  # in the topic
                    self._take(store, message.topic, bytes(message.payload))
                connection.acknowledge(message)  # only now may the broker forget it
            connection.inbox.clear()
            connection.poll(0.2)

    def _take(self, store: Store, topic: str, payload: bytes) -> None:
        try:
            stored = store.take(topic, payload)
        except RejectedError as error:
            self._rejected += 1
            if self._rejected <= REJECTIONS_SHOWN or self._rejected % 1000 == 0:
                log.warning("%s", _harmless(f"rejected message {self._rejected}, on {topic[:200]}: {error}"))
            return
        if stored is None:
            return
        self.stored[stored.path.suffix] += 1
        if alarm := stored.alarm:
            when = alarm.time.isoformat(" ", "seconds").replace("+00:00", " UTC")
            print(_harmless(f"{when}  {alarm.camera}  {alarm.id}  {alarm.kind}: {alarm.reason}"), flush=True)
        elif stored.path.suffix == ".mp4":
            print(f"    clip: {stored.path}", flush=True)


def _harmless(text: str) -> str:
    """One line with nothing in it that a terminal would obey."""
    return "".join(letter if letter.isprintable() else "?" for letter in text[:MAX_LINE])


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
