"""Gives cameras a command, and waits for each one's verdict."""

import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress

import msgspec
from paho.mqtt.client import MQTTMessage

from lotwatch_edge.link.connection import Connection, Message
from lotwatch_edge.link.messages import Command, Health, Reply
from lotwatch_edge.link.settings import MqttSettings
from lotwatch_edge.link.topics import topic
from lotwatch_hw.errors import FailureError


class Errand:
    """One command for one camera. It is sent again with each new token, until the camera has judged it."""

    def __init__(self, camera: str, name: str) -> None:
        self.camera = camera
        self.reply: Reply | None = None
        self._name = name
        self._id = secrets.token_hex(8)
        self._online: bool | None = None
        self._token = self._sent_with = ""

    @property
    def silence(self) -> str:
        """Why there may be no reply."""
        if self._online is None:
            return "the broker knows no such camera"
        return "it gave no answer" if self._online else "it is offline"

    def hear(self, kind: str, payload: bytes) -> None:
        if kind == "availability":
            self._online = payload == b"online"
        elif kind == "health":
            self._token = msgspec.json.decode(payload, type=Health).token
        elif (reply := msgspec.json.decode(payload, type=Reply)).id == self._id and reply.outcome != "stale":
            self.reply = reply

    def next_message(self) -> Message | None:
        if self.reply or not self._online or self._token == self._sent_with:
            return None
        self._sent_with = self._token
        command = Command(id=self._id, name=self._name, token=self._token)
        return Message(topic(self.camera, "command"), msgspec.json.encode(command))


def give_command(settings: MqttSettings, name: str, cameras: Iterable[str], timeout_s: float) -> Iterator[Errand]:
    """Yields each camera's errand as its reply comes, and then those that got none."""
    waiting = {camera: Errand(camera, name) for camera in cameras}
    with closing(Connection(settings, f"lotwatch-command-{secrets.token_hex(3)}")) as connection:
        for camera in waiting:
            connection.subscribe([topic(camera, kind) for kind in ("reply", "availability", "health")], qos=0)
        deadline = time.monotonic() + timeout_s
        while waiting and time.monotonic() < deadline:
            connection.poll(0.2)
            while connection.verdicts:
                if (verdict := connection.verdicts.popitem()[1]).is_failure:
                    raise FailureError(f"{connection.address} does not let this user command cameras: {verdict}")
            while connection.inbox:
                if errand := _hand_over(connection.inbox.pop(0), waiting):
                    if errand.reply:
                        yield waiting.pop(errand.camera)
                    elif message := errand.next_message():
                        connection.publish(message)
        connection.leave()
    yield from waiting.values()


def _hand_over(message: MQTTMessage, waiting: dict[str, Errand]) -> Errand | None:
    with suppress(ValueError, msgspec.DecodeError, RecursionError):
        _, camera, kind = message.topic.split("/")
        if errand := waiting.get(camera):
            errand.hear(kind, bytes(message.payload))
            return errand
    return None
