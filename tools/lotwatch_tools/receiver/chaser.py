"""Asks cameras to send again what the ledger lacks, over one connection."""

import logging
import math
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass

from lotwatch_edge.link.messages import RESEND, Command, Health, Part, Reply, Wanted
from lotwatch_tools.receiver.ledger import Ledger
from lotwatch_tools.receiver.roll import Roll
from lotwatch_tools.receiver.store import Store
from lotwatch_tools.receiver.wording import count

QUIET_S = 1.0  # while a camera is still sending, what is missing may be on its way
PATIENCE_S = 30.0  # but one that never pauses is asked all the same
MAX_ANSWERING = 10  # cameras at a time, or a whole site's backlog would overflow the broker's queue
MAX_NAMED_CHUNKS = 100  # beyond this the whole clip is asked for, which keeps a request small

log = logging.getLogger(__name__)


@dataclass
class Chase:
    token: str
    looked_at: float  # when the ledger was last consulted
    active_at: float = -math.inf  # the last request, or the last thing that the camera sent
    answering: bool = False

    def is_sending(self, now: float) -> bool:
        return now - self.active_at < QUIET_S and now - self.looked_at < PATIENCE_S


class Chaser:
    def __init__(self, ledger: Ledger, store: Store, roll: Roll) -> None:
        self._ledger = ledger
        self._store = store
        self._roll = roll
        self._chases: dict[str, Chase] = {}

    def note_traffic(self, camera: str) -> None:
        if chase := self._chases.get(camera):
            chase.active_at = time.monotonic()

    def hear_health(self, camera: str, health: Health) -> None:
        for journal, last_seq in (health.journals | {health.journal: health.last_seq}).items():
            self._ledger.note_raised(camera, journal, last_seq)
        chase = self._chases.get(camera)
        if health.token and not (chase and chase.token == health.token):  # whatever was in the way may have gone
            self._chases[camera] = Chase(health.token, looked_at=time.monotonic(), active_at=time.monotonic())
            self._ledger.hasten(camera)

    def hear_reply(self, camera: str, reply: Reply) -> int:
        """Returns the number of alarms that it shows to be lost."""
        if self._roll.has_rival(camera):  # the other one may have them
            return 0
        gone = self._ledger.give_up(camera, reply.gone)
        for part in Part:
            if alarms := [item.alarm for item in gone if item.part == part]:
                lost = count(len(alarms), part.name.lower())
                log.warning("%s no longer has %s that never arrived, from %s", camera, lost, alarms[0])
        return sum(item.part == Part.ALARM for item in gone)

    def requests(self) -> Iterator[tuple[str, Command]]:
        now = time.monotonic()
        for chase in self._chases.values():
            chase.answering &= chase.is_sending(now)
        room = MAX_ANSWERING - sum(chase.answering for chase in self._chases.values())
        for camera, chase in sorted(self._chases.items(), key=lambda item: item[1].looked_at):
            if room <= 0:
                return
            if chase.is_sending(now) or self._roll.is_offline(camera):
                continue
            chase.looked_at = now
            if wanted := tuple(self._wanted(camera, *item) for item in self._ledger.take_due(camera)):
                chase.active_at, chase.answering = now, True
                room -= 1
                yield camera, Command(id=secrets.token_hex(8), name=RESEND, token=chase.token, wanted=wanted)

    def _wanted(self, camera: str, alarm: str, part: Part) -> Wanted:
        chunks = self._store.lacking_chunks(camera, alarm) if part == Part.CLIP else ()
        return Wanted(alarm, part, chunks if len(chunks) <= MAX_NAMED_CHUNKS else ())
