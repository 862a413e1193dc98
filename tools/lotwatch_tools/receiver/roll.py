"""Which cameras are there. One that stays away is itself an alarm."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from lotwatch_edge import clock
from lotwatch_edge.alarms.incident import Incident
from lotwatch_edge.link.messages import Alarm, Health
from lotwatch_edge.link.rivalry import Rivalry, clash_sentence
from lotwatch_tools.receiver.ledger import Ledger
from lotwatch_tools.receiver.wording import harmless

OFFLINE_S = 120.0
USUAL_HEALTH_S = 10.0  # between the reports of a camera that has not said


@dataclass
class Presence:
    heard_at: float = field(default_factory=lambda: time.monotonic())
    health_s: float = USUAL_HEALTH_S
    offline_at: float | None = None
    source_fault: str | None = None
    rivalry: Rivalry = field(default_factory=Rivalry)

    @property
    def absent_s(self) -> float:
        """Silence counts too: a broker that was down when the camera died publishes no will."""
        overdue_at = self.heard_at + self.health_s
        return time.monotonic() - (overdue_at if self.offline_at is None else min(overdue_at, self.offline_at))


class Roll:
    def __init__(self, ledger: Ledger, offline_s: float) -> None:
        self._ledger = ledger
        self._offline_s = offline_s
        self._cameras = {camera: Presence() for camera in ledger.cameras()}

    def begin(self) -> None:
        """On each connection. Time that the receiver spent deaf counts against no camera."""
        for presence in self._cameras.values():
            presence.heard_at, presence.offline_at = time.monotonic(), None

    def is_offline(self, camera: str) -> bool:
        return self._cameras[camera].offline_at is not None

    def has_rival(self, camera: str) -> bool:
        return camera in self._cameras and self._cameras[camera].rivalry.clash

    def hear_availability(self, camera: str, online: bool, retained: bool) -> None:
        presence = self._hear(camera, alive=online and not retained)
        if not online and presence.offline_at is None:
            presence.offline_at = time.monotonic()

    def hear_health(self, camera: str, health: Health, retained: bool) -> None:
        presence = self._hear(camera, alive=not retained, token=health.token)
        presence.health_s = health.health_seconds
        if presence.rivalry.begins_with(health.instance):
            _tell(camera, clash_sentence(camera))
        if health.source_fault != presence.source_fault:
            presence.source_fault = fault = health.source_fault
            _tell(camera, f"source fault: {fault}" if fault else "its source works again")

    def outages(self) -> Iterator[Alarm]:
        """The caller stores each, and then notes it in the ledger."""
        for camera, presence in self._cameras.items():
            if presence.absent_s >= self._offline_s and (number := self._ledger.unreported_outage(camera)):
                reason = f"The camera has been offline for {self._offline_s:g} seconds."
                now = clock.now()
                yield Alarm.of(
                    Incident(frame=0, time=0, kind="offline", reason=reason, score=1, box=None, track=None),
                    camera=camera,
                    journal=self._ledger.own_journal,
                    seq=number,
                    unix_time=now.unix_s,
                    clock_sure=now.sure,
                    model=None,
                )

    def _hear(self, camera: str, *, alive: bool, token: str | None = None) -> Presence:
        presence = self._cameras.setdefault(camera, Presence())
        if self._ledger.note_camera(camera, alive=alive, token=token) and alive:
            _tell(camera, "online again")
        if alive:
            presence.heard_at, presence.offline_at = time.monotonic(), None
        return presence


def _tell(camera: str, news: str) -> None:
    print(harmless(f"{camera}: {news}"), flush=True)
