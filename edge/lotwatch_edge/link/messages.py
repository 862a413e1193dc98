"""What goes over the wire, defined once for both ends."""

from datetime import UTC, datetime

import msgspec

from lotwatch_edge.alarms.incident import Incident


class Alarm(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = 1
    id: str
    camera: str
    seq: int
    time: datetime
    frame: int
    kind: str
    reason: str
    score: float
    box: tuple[int, int, int, int] | None
    track: int | None
    model: str | None
    journal: str

    @classmethod
    def of(
        cls, incident: Incident, *, camera: str, journal: str, seq: int, unix_time: float, model: str | None
    ) -> "Alarm":
        return cls(
            id=f"{journal}-{seq:06d}",
            camera=camera,
            seq=seq,
            time=datetime.fromtimestamp(round(unix_time, 3), UTC),
            frame=incident.frame,
            kind=incident.kind,
            reason=incident.reason,
            score=round(incident.score, 3),
            box=incident.box,
            track=incident.track,
            model=model,
            journal=journal,
        )
