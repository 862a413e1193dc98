"""Listens to every camera on a broker, stores what they publish, and tells the user."""

import logging
import sqlite3
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import msgspec
from paho.mqtt.client import MQTTMessage

from lotwatch_edge.files import claimed_folder
from lotwatch_edge.link.connection import Connection, Message, RefusedError, stay_connected, tls_context
from lotwatch_edge.link.messages import SUFFIXES, Health, Part, Reply
from lotwatch_edge.link.settings import MqttSettings
from lotwatch_edge.link.topics import CAMERA_ID, topic
from lotwatch_edge.stopping import Stop
from lotwatch_hw.errors import FailureError
from lotwatch_tools.receiver.chaser import Chaser
from lotwatch_tools.receiver.ledger import Ledger
from lotwatch_tools.receiver.roll import OFFLINE_S, Roll
from lotwatch_tools.receiver.store import FILTERS, RejectedError, Store
from lotwatch_tools.receiver.wording import count, harmless

# Subscribed to with QoS 0, so that the broker does not fill an absent receiver's queue with them.
NEWS = "availability", "health", "reply"
PARTS = {suffix: part for part, suffix in SUFFIXES.items()}
ROUND_S = 0.25  # between looks at what is missing and who is absent
LONGEST_PAUSE_S = 1.0  # between attempts to connect: back before the cameras send what they held
REJECTIONS_SHOWN = 20  # and then one in every thousand

log = logging.getLogger(__name__)


class Receiver:
    def __init__(self, settings: MqttSettings, folder: Path, stop: Stop, offline_s: float = OFFLINE_S) -> None:
        self.listening = False  # true once the first subscription is granted
        self.stored: Counter[str] = Counter()  # files, by suffix
        self._settings = settings
        self._folder = folder
        self._stop = stop
        self._offline_s = offline_s
        self._missing = 0
        self._lost = 0
        self._rejected = 0
        self._unfinished = 0

    def run(self) -> None:
        """Until a stop is requested."""
        tls_context(self._settings)
        with claimed_folder(self._folder):
            self._store = store = Store(self._folder)
            try:
                with closing(Ledger(store)) as self._ledger:
                    self._roll = Roll(self._ledger, self._offline_s)
                    stay_connected(lambda: self._connect(store.client_id), self._serve, self._stop, LONGEST_PAUSE_S)
                    self._missing = self._ledger.count_missing(Part.ALARM)
            except sqlite3.Error as error:
                raise FailureError(f"{store.own_folder}: {error}") from error
            self._unfinished = len(store.spool)

    def summary(self) -> str:
        nouns = {".json": "alarm", ".jpg": "snapshot", ".mp4": "clip"}
        alarms, snapshots, clips = (count(self.stored[suffix], noun) for suffix, noun in nouns.items())
        text = f"Stored {alarms}, {snapshots} and {clips} in {self._folder}."
        if self._unfinished:
            text += f" {count(self._unfinished, 'clip')} still unfinished."
        if self._missing:
            text += f" {count(self._missing, 'alarm')} still missing."
        if self._lost:
            text += f" {count(self._lost, 'alarm')} lost."
        if self._rejected:
            text += f" Rejected {count(self._rejected, 'message')}."
        return text

    def _connect(self, client_id: str) -> Connection:
        try:
            return Connection(self._settings, client_id, persistent=True)
        except RefusedError as error:
            if self.listening:
                raise
            raise FailureError(error) from error  # someone has just typed this command, and can put it right

    def _serve(self, connection: Connection, _: bool) -> None:
        self._roll.begin()
        self._chaser = Chaser(self._ledger, self._store, self._roll)
        subscriptions = {connection.subscribe(FILTERS), connection.subscribe([topic("+", name) for name in NEWS], 0)}
        round_due = 0.0
        while not self._stop.requested:
            self._take_verdicts(connection, subscriptions)
            for message in connection.inbox:
                with suppress(UnicodeDecodeError):  # in the topic
                    self._take(message)
                connection.acknowledge(message)  # only now may the broker forget it
            connection.inbox.clear()
            if time.monotonic() >= round_due:
                round_due = time.monotonic() + ROUND_S
                self._raise_outages()
                for camera, request in self._chaser.requests():
                    connection.publish(Message(topic(camera, "command"), msgspec.json.encode(request)))
            connection.poll(ROUND_S)

    def _take_verdicts(self, connection: Connection, subscriptions: set[int]) -> None:
        while connection.verdicts:
            packet, verdict = connection.verdicts.popitem()
            if packet in subscriptions:
                if verdict.is_failure:
                    raise FailureError(f"{connection.address} refused the subscription: {verdict}")
                subscriptions.remove(packet)
                if not subscriptions:
                    log.info("listening to %s, storing in %s", connection.address, self._folder)
                    self.listening = True
            elif verdict.is_failure:
                log.warning("%s does not let this user ask cameras for what is missing", connection.address)

    def _raise_outages(self) -> None:
        for alarm in self._roll.outages():
            with suppress(RejectedError):  # a file is in the way of the camera's folder
                self._keep(topic(alarm.camera, "alarm"), msgspec.json.encode(alarm))
            self._ledger.note_outage(alarm.camera)  # second: a crash in between repeats the same id

    def _take(self, message: MQTTMessage) -> None:
        _, camera, kind, *_ = [*message.topic.split("/"), "", ""]
        try:
            if kind in NEWS:
                self._hear(camera, kind, message)
            else:
                self._keep(message.topic, bytes(message.payload))
                self._chaser.note_traffic(camera)
        except RejectedError as error:
            self._rejected += 1
            if self._rejected <= REJECTIONS_SHOWN or self._rejected % 1000 == 0:
                log.warning("%s", harmless(f"rejected message {self._rejected}, on {message.topic[:200]}: {error}"))

    def _hear(self, camera: str, kind: str, message: MQTTMessage) -> None:
        if not (CAMERA_ID.fullmatch(camera) and message.payload):  # an empty one clears what was retained
            return
        try:
            if kind == "availability":
                self._roll.hear_availability(camera, message.payload == b"online", bool(message.retain))
            elif kind == "health":
                health = msgspec.json.decode(message.payload, type=Health)
                self._roll.hear_health(camera, health, bool(message.retain))
                self._chaser.hear_health(camera, health)
            else:
                self._lost += self._chaser.hear_reply(camera, msgspec.json.decode(message.payload, type=Reply))
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise RejectedError(error) from error

    def _keep(self, name: str, payload: bytes) -> None:
        if not (stored := self._store.take(name, payload)):
            return
        path = stored.path
        self.stored[path.suffix] += 1
        self._ledger.note_stored(path.parent.name, path.stem, PARTS[path.suffix])
        if alarm := stored.alarm:
            when = alarm.time.isoformat(" ", "seconds").replace("+00:00", " UTC")
            when += "" if alarm.clock_sure else " (clock unsure)"
            print(harmless(f"{when}  {alarm.camera}  {alarm.id}  {alarm.kind}: {alarm.reason}"), flush=True)
        elif path.suffix == ".mp4":
            print(f"    clip: {path}", flush=True)
