"""What goes over the wire, defined once for both ends."""

from datetime import UTC, datetime
from typing import Annotated

import msgspec
from msgspec import Meta

from lotwatch_edge.alarms.incident import Incident

MAX_MESSAGE_BYTES = 120_000  # under every common broker's default limit
MAX_CHUNK_BYTES = 96_000
MAX_CHUNKS = 1000  # in a clip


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
    ground: tuple[float, float] | None = None  # m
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
            ground=incident.ground,
            track=incident.track,
            model=model,
            journal=journal,
        )


class Manifest(msgspec.Struct, frozen=True):
    """What the chunks of a clip add up to."""

    size: Annotated[int, Meta(ge=1, le=MAX_CHUNKS * MAX_CHUNK_BYTES)]
    count: Annotated[int, Meta(ge=1, le=MAX_CHUNKS)]
    sha256: Annotated[str, Meta(pattern="^[0-9a-fA-F]{64}$")]


class StageTime(msgspec.Struct, frozen=True):
    mean: float  # ms
    max: float


class Health(msgspec.Struct, frozen=True, kw_only=True):
    """`fps` and `stage_ms` cover the time since the last report; counts run from the start of the service."""

    schema: int = 1
    time: datetime
    version: str
    model: str | None
    journal: str
    last_seq: int
    undelivered: int
    fps: float
    frames: int
    frames_dropped: int
    frames_over_budget: int
    budget_ms: float
    stage_ms: dict[str, StageTime]
    source_fault: str | None
