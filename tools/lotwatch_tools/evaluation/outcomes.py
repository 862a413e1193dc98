"""One scene's alarms set against its true walks: who was reported, who was missed, and which alarms were false."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec

from lotwatch_edge.alarms.incident import Incident
from lotwatch_edge.link.messages import Alarm
from lotwatch_tools.evaluation.following import Cause, Following
from lotwatch_tools.evaluation.walks import Walk
from lotwatch_tools.evaluation.watching import Clip


class Hindsight(NamedTuple):
    """What only the model can tell."""

    alone: dict[str, dict[int, float]]  # by detector, then by track: when it alone would raise an alarm, in s
    novel: Collection[int]  # the true people whose own paths would raise one


class Raised(msgspec.Struct, frozen=True):
    frame: int
    track: int | None
    kind: str
    subject: int | None  # a true id; None for nobody
    vehicle: bool
    second: bool  # its subject had been reported already
    cause: Cause | None  # None if the alarm is right
    clip: Clip


class UnusualWalk(msgspec.Struct, frozen=True):
    id: int
    behaviour: str
    out_of_sight: bool  # in over half of its frames
    kind: str | None  # of its first alarm; None if it was missed
    delay_s: float | None
    in_time: bool  # the alarm came while it was going on
    detectors: list[str]  # those that would catch it alone


class Outcomes(msgspec.Struct, frozen=True):
    footage_s: float
    normal_walks: int
    normal_drives: int
    raised: list[Raised]
    unusual: list[UnusualWalk]
    false_alone: dict[str, int] | None  # each detector's false alarms, were it alone


def find_outcomes(
    alarms: Sequence[Incident | Alarm],
    walks: dict[int, Walk],
    following: Following,
    last_frame: int,
    hindsight: Hindsight | None,
) -> Outcomes:
    fps, truth = following.fps, following.truth
    unusual = {identity: walk for identity, walk in walks.items() if walk.unusual}
    raised: list[Raised] = []
    firsts: dict[int, Raised] = {}
    for alarm in sorted(alarms, key=lambda alarm: alarm.frame):
        track, frame = alarm.track, alarm.frame
        subject = None if track is None else following.subject(track, frame)
        subject = subject if subject in walks else None
        vehicle = subject is not None and walks[subject].vehicle
        cause: Cause | None = "tracking_failure"
        if subject in unusual:
            cause = None
        elif track is not None and subject is not None and not vehicle:
            cause = following.cause(track, frame, subject, hindsight is not None and subject in hindsight.novel)
        arrival = frame if track is None else following.arrival(track, frame)
        clip = Clip.of((arrival - 1) / fps, (frame - 1) / fps, last_frame / fps)
        raised.append(Raised(frame, track, alarm.kind, subject, vehicle, subject in firsts, cause, clip))
        if subject is not None:
            firsts.setdefault(subject, raised[-1])

    alone = {
        detector: [following.subject(track, round(time_s * fps) + 1) for track, time_s in own.items()]
        for detector, own in (hindsight.alone if hindsight else {}).items()
    }
    frames, hidden = Counter(truth["id"].tolist()), Counter(truth["id"][~truth["scored"]].tolist())
    fates = []
    for identity, walk in unusual.items():
        first = firsts.get(identity)
        fates.append(
            UnusualWalk(
                identity,
                walk.behaviour,
                out_of_sight=2 * hidden[identity] > frames[identity],
                kind=first.kind if first else None,
                delay_s=max(0, first.frame - walk.first_frame) / fps if first else None,
                in_time=first is not None and first.frame <= walk.last_frame,
                detectors=[detector for detector, subjects in alone.items() if identity in subjects],
            )
        )
    driven = Counter(walk.vehicle for walk in walks.values() if not walk.unusual)
    false_alone = {name: sum(subject not in unusual for subject in subjects) for name, subjects in alone.items()}
    return Outcomes(last_frame / fps, driven[False], driven[True], raised, fates, false_alone or None)
