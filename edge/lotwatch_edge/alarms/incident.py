"""Something worth an alarm, before it has a camera, a number or a date."""

from typing import NamedTuple


class Incident(NamedTuple):
    frame: int
    time: float  # s from the start of the source
    kind: str
    reason: str  # a sentence for an operator
    score: float
    box: tuple[int, int, int, int] | None  # left, top, width, height in source pixels
    track: int | None
    ground: tuple[float, float] | None = None  # m
