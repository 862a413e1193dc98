import numpy as np
import pytest

from lotwatch_edge.detectors.judge import Judge
from lotwatch_edge.detectors.settings import AlarmSettings
from lotwatch_edge.sightings import Kind
from lotwatch_hw.frames import Size
from tests.walks import plain_model, sightings, walk

MODEL = plain_model()
LOITERER = walk((100, 100), (150, 100), 40)
RUNNER = walk((10, 100), (310, 100), speed=45)


def later(seconds, path):
    return path[0] + seconds, *path[1:]


def watch(*tracks, model=MODEL):
    """The incidents, and each frame's highest score."""
    rows, times_ms = map(np.concatenate, zip(*tracks, strict=True))
    judge, incidents, highest = Judge(Size(320, 240), AlarmSettings(), model), [], []
    for number, time_ms in enumerate(np.unique(times_ms).tolist(), 1):
        scores, new = judge.update(number, time_ms / 1000, rows[times_ms == time_ms])
        assert len(scores) == len(judge.detectors)
        incidents += new
        highest.append(max(scores))
    return incidents, highest


def alarmed(*tracks):
    return [incident.track for incident in watch(*tracks)[0]]


def test_without_a_model_nothing_scores():
    incidents, highest = watch(sightings(LOITERER), model=None)
    assert not incidents
    assert set(highest) == {0}


@pytest.mark.parametrize(
    ("path", "kind", "words"),
    [
        (LOITERER, "loitering", "Stood about for 12 s"),
        (RUNNER, "running", "times as fast"),
        (
            walk((10, 99), (50, 99), 5, (90, 99), 5, (130, 99), 5, (170, 99), 5),
            "prowling",
            "Stopped at 2 places in 16 s",
        ),
        (walk(*[(100, 100), (140, 100)] * 10), "wandering", "without getting far"),
        (walk((10, 100), (310, 100), speed=6), "loitering", "Crept along"),
    ],
)
def test_one_alarm_says_what_happened(path, kind, words):
    (incident,), highest = watch(sightings(path, track=7, slot=3))
    assert (incident.kind, incident.track) == (kind, 7)
    assert words in incident.reason
    assert max(highest[: incident.frame - 1]) < 1 <= highest[incident.frame - 1] == incident.score


def test_a_walk_with_a_short_stop_is_quiet():
    assert not alarmed(sightings(walk((10, 100), (150, 100), 5, (300, 150))))


@pytest.mark.parametrize("fps", [1, 4, 30])
def test_the_alarm_comes_at_the_same_time_at_any_frame_rate(fps):
    (incident,), _ = watch(sightings(walk((100, 100), (150, 100), 40, fps=fps)))
    assert incident.time == pytest.approx(watch(sightings(LOITERER))[0][0].time, abs=1)


def test_vehicles_raise_nothing():
    cars = sightings(RUNNER, 1, 0, Kind.VEHICLE), sightings(LOITERER, 2, 1, Kind.VEHICLE)
    assert alarmed(*cars, sightings(RUNNER, 3, 2)) == [3]


def test_what_is_never_recognised_as_a_person_raises_nothing_and_what_is_recognised_late_does():
    rows, times_ms = sightings(walk((10, 100), (310, 100), speed=50), kind=Kind.UNKNOWN)
    assert not alarmed((rows, times_ms))
    rows["kind"][times_ms >= 4000] = Kind.PERSON
    assert alarmed((rows, times_ms)) == [1]


@pytest.mark.parametrize(("clear", "seconds"), [(1, 2), (0, 3)])
def test_a_car_that_is_not_yet_known_for_one_raises_nothing(clear, seconds):
    rows, times_ms = sightings(walk((10, 100), (310, 100), speed=50), kind=Kind.PERSON, clear=clear)
    assert alarmed((rows, times_ms)) == [1]
    rows["kind"][times_ms >= 1000 * seconds] = Kind.VEHICLE
    assert not alarmed((rows, times_ms))


def test_whoever_steps_out_of_a_cars_track_is_not_blamed_for_its_drive_or_its_wait():
    for drive in (walk((10, 100), (250, 100), speed=64), walk((240, 100), (250, 100), 20)):
        rows, times_ms = sightings(drive, kind=Kind.VEHICLE)
        rows["kind"][:15] = Kind.PERSON
        on_foot = sightings(later(drive[0][-1] + 0.1, walk((250, 100), (250, 230))))
        assert not alarmed((rows, times_ms), on_foot)


def test_what_was_never_seen_clearly_needs_more_evidence():
    assert not alarmed(sightings(LOITERER, clear=0))
    assert alarmed(sightings(walk((150, 100), 60), clear=0)) == alarmed(sightings(RUNNER, clear=0)) == [1]


def test_hiding_does_not_reset_the_wait():
    rows, times_ms = sightings(LOITERER)
    seen = (times_ms < 8000) | (times_ms > 13_000)
    assert watch((rows[seen], times_ms[seen]))[0][0].time == watch((rows, times_ms))[0][0].time


def test_a_slot_keeps_nothing_of_its_last_track():
    waits = [sightings(later(10 * index, walk((150, 100), 9)), index + 1) for index in range(4)]
    assert not alarmed(*waits)


@pytest.mark.parametrize("slot", [0, 1])
def test_a_broken_track_does_not_alarm_again(slot):
    brief, long = later(45, walk((160, 100), 5)), later(58, walk((150, 105), 40))
    assert alarmed(sightings(LOITERER), sightings(brief, 2, slot), sightings(long, 3, 0)) == [1]


def test_a_runner_who_is_lost_for_a_moment_does_not_alarm_again():
    rows, times_ms = sightings(RUNNER)
    rows["track"][times_ms > 3000] = 2
    seen = (times_ms < 2700) | (times_ms > 3700)
    assert alarmed((rows[seen], times_ms[seen])) == [1]
    assert alarmed((rows[times_ms > 3700], times_ms[times_ms > 3700])) == [2]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        pytest.param(LOITERER, later(45, walk((250, 200), 40)), id="elsewhere"),
        pytest.param(LOITERER, later(70, walk((150, 100), 40)), id="long after"),
        pytest.param(LOITERER, later(25, walk((160, 100), 40)), id="beside the first"),
        pytest.param(LOITERER, later(45, walk((150, 100), (310, 100), speed=45)), id="running from there"),
        pytest.param(RUNNER, later(9, walk((310, 100), (250, 100), 40)), id="in where the first went out"),
    ],
)
def test_someone_else_does_alarm(first, second):
    assert alarmed(sightings(first), sightings(second, 2, 1)) == [1, 2]
