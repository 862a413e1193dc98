"""The figures for alarms, over one scene or pooled over several."""

from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import get_args

import msgspec

from lotwatch_tools.evaluation.following import Cause
from lotwatch_tools.evaluation.outcomes import Outcomes, UnusualWalk
from lotwatch_tools.evaluation.watching import Watching, watching


class Catch(msgspec.Struct, frozen=True):
    walks: int
    caught: int
    missed_out_of_sight: int
    in_time: int
    median_delay_s: float | None
    worst_delay_s: float | None
    kinds: dict[str, int]  # of first alarms


class Contribution(msgspec.Struct, frozen=True):
    catches_alone: int
    only_it_catches: int
    false_alarms: int


class AlarmScores(msgspec.Struct, frozen=True):
    footage_s: float
    normal_walks: int
    normal_walks_alarmed: int
    normal_drives: int
    normal_drives_alarmed: int
    alarms_on_nobody: int
    false_alarms: int
    false_share: float | None  # false alarms over normal walks
    causes: dict[str, int]
    second_alarms: int
    unusual: Catch
    behaviours: dict[str, Catch]
    watching: Watching
    watching_false: Watching
    detectors: dict[str, Contribution] | None


def score_alarms(scenes: Sequence[Outcomes]) -> AlarmScores:
    raised = [alarm for scene in scenes for alarm in scene.raised]
    unusual = [walk for scene in scenes for walk in scene.unusual]
    false = [alarm for alarm in raised if alarm.cause]
    alarmed = Counter(alarm.vehicle for alarm in false if alarm.subject is not None and not alarm.second)
    normal_walks, footage_s = sum(scene.normal_walks for scene in scenes), sum(scene.footage_s for scene in scenes)
    return AlarmScores(
        footage_s=footage_s,
        normal_walks=normal_walks,
        normal_walks_alarmed=alarmed[False],
        normal_drives=sum(scene.normal_drives for scene in scenes),
        normal_drives_alarmed=alarmed[True],
        alarms_on_nobody=sum(alarm.subject is None for alarm in false),
        false_alarms=len(false),
        false_share=len(false) / normal_walks if normal_walks else None,
        causes={cause: sum(alarm.cause == cause for alarm in false) for cause in get_args(Cause)},
        second_alarms=sum(alarm.second and not alarm.vehicle for alarm in raised),
        unusual=_catch(unusual),
        behaviours={
            behaviour: _catch([walk for walk in unusual if walk.behaviour == behaviour])
            for behaviour in sorted({walk.behaviour for walk in unusual})
        },
        watching=watching([[alarm.clip for alarm in scene.raised] for scene in scenes], footage_s),
        watching_false=watching([[alarm.clip for alarm in scene.raised if alarm.cause] for scene in scenes], footage_s),
        detectors=_contributions(scenes, unusual),
    )


def _catch(walks: list[UnusualWalk]) -> Catch:
    delays = [walk.delay_s for walk in walks if walk.delay_s is not None]
    return Catch(
        walks=len(walks),
        caught=len(delays),
        missed_out_of_sight=sum(walk.out_of_sight for walk in walks if walk.delay_s is None),
        in_time=sum(walk.in_time for walk in walks),
        median_delay_s=median(delays) if delays else None,
        worst_delay_s=max(delays, default=None),
        kinds=dict(Counter(walk.kind for walk in walks if walk.kind).most_common()),
    )


def _contributions(scenes: Sequence[Outcomes], unusual: list[UnusualWalk]) -> dict[str, Contribution] | None:
    false = [scene.false_alone for scene in scenes if scene.false_alone]
    if len(false) < len(scenes):
        return None
    return {
        detector: Contribution(
            catches_alone=sum(detector in walk.detectors for walk in unusual),
            only_it_catches=sum(walk.detectors == [detector] for walk in unusual),
            false_alarms=sum(counts[detector] for counts in false),
        )
        for detector in false[0]
    }
