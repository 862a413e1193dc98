"""What makes other cameras cry wolf. Going blind must not pass, so walkers and an intruder are always there too."""

from collections import Counter, defaultdict
from functools import cache
from itertools import islice

import numpy as np
import pytest

from lotwatch_edge.sightings import Kind
from lotwatch_hw.recording import Recording
from lotwatch_tools.simulator.conditions import overlay
from lotwatch_tools.simulator.life import SEATED
from lotwatch_tools.simulator.motion import Pause
from lotwatch_tools.simulator.simulation import Simulation
from tests.edge.vision.watching import Subject, Watch, bay_ahead, subjects_of, watched

SWITCH = 12  # s; in the middle of a walk
SWITCHES = [f"infrared@{SWITCH}", f"infrared@0-{SWITCH}"]
CONDITIONS = ["fair", "rain snow", "headlights", "infrared web moths", "cloud", "exposure", *SWITCHES]


def add_runner(scene, start):
    layout, script = scene.layout, scene.script
    return script.walk(layout.route(layout.gate, layout.door, script.rng), start, speed=4)


def names_in(conditions):
    return conditions.replace("fair", "").split()


@pytest.fixture(scope="module")
def weathered(model):
    """Someone walks from the gate to the far door, and then an intruder runs the same way."""

    @cache
    def run(conditions):
        seconds = {"rain snow": 600, "infrared web moths": 120}.get(conditions, 60)
        scene = Simulation(seconds, conditions=names_in(conditions)).populate(0)
        layout, script = scene.layout, scene.script
        walker = script.walk(layout.route(layout.gate, layout.door, script.rng), start=1)
        runner = add_runner(scene, seconds - 18)
        return watched(scene, model), walker, runner

    return run


def assert_only_the_intruder_is_reported(watch, intruder):
    tracks = {seen.track for seen in watch.of(intruder.track)}
    caught = [alarm for alarm in watch.alarms() if alarm.track in tracks and alarm.time >= intruder.motion.start]
    false = [(alarm.time, alarm.reason, alarm.track) for alarm in watch.alarms() if alarm not in caught]
    assert not false, f"false alarms: {false}"
    assert len(caught) == 1


@pytest.mark.parametrize("conditions", CONDITIONS)
def test_only_the_intruder_raises_an_alarm(weathered, conditions):
    watch, _, runner = weathered(conditions)
    assert_only_the_intruder_is_reported(watch, runner)
    assert "web" in conditions or watch.incidents == watch.alarms()


@pytest.mark.parametrize("conditions", [each for each in CONDITIONS if each not in SWITCHES])
def test_the_walker_is_one_track_to_the_far_end(weathered, conditions):
    watch, walker, _ = weathered(conditions)
    watch.one_track(walker.track)
    far = watch.visible[walker.track][-50:]
    assert sum(seen.time in far for seen in watch.of(walker.track)) >= 30


def test_headlights_make_no_person(weathered):
    assert weathered("headlights")[0].false_people() == []


@pytest.mark.parametrize("conditions", SWITCHES)
def test_the_walker_is_found_within_two_seconds_of_a_switch_between_day_and_night(weathered, conditions):
    watch, walker, _ = weathered(conditions)
    times = [seen.time for seen in watch.of(walker.track)]
    assert any(SWITCH - 1 <= time < SWITCH for time in times)
    assert sum(SWITCH + 1.95 < time < SWITCH + 2.95 for time in times) == 10


def test_a_web_and_moths_bring_one_notice_to_clean_the_lens(weathered):
    assert [incident.kind for incident in weathered("infrared web moths")[0].incidents].count("obstructed_lens") == 1


def test_a_car_that_parks_and_leaves_an_hour_later_makes_no_loiterer_and_no_ghost(model):
    scene = Simulation(110)
    layout, script, bay = scene.layout, scene.script, bay_ahead(scene.layout, 0)
    parked = script.park(bay, start=1)
    path, mouth = layout.footpaths[0], bay.beside(-1, -3.2)
    way = [SEATED, (bay.x - 0.4, bay.y), bay.beside(-1), Pause(2), mouth, (path, mouth[1]), *layout.gate.approach]
    driver = script.walk(way, start=parked.start + 3)
    car, runner = script.leave(parked, start=55), add_runner(scene, 85)
    watch, idle, waited = Watch(scene.geometry, scene.fps, model), [], 0
    for shot in scene.shots():
        if 45 <= shot.frame.time < 50:
            idle.append(shot.frame)
        elif idle and not waited:
            for step in range(2 * 3600):  # the same few empty seconds, over and over
                watch.show(idle[step % len(idle)]._replace(time=50 + step / 2), [])
            watch.assert_nothing_is_left(since=driver.motion.end + 3)
            waited = 3600
        watch.show(shot.frame._replace(time=shot.frame.time + waited), subjects_of(shot))
    assert_only_the_intruder_is_reported(watch, runner)
    watch.one_track(driver.track)
    assert watch.kind_of(car.track) == Kind.VEHICLE
    watch.assert_nothing_is_left(since=runner.motion.end + waited + 5)


def loitering(model, hides, seconds):
    scene = Simulation(seconds)
    x, y = scene.script.park(bay_ahead(scene.layout, -1)).bay.behind
    spot = (x - 2, y)
    interlude = [(x, y), Pause(1.5, crouch=1), spot] if hides else []  # hidden for 5 s, with the steps
    loiterer = scene.script.walk([(x - 10, y), spot, Pause(8), *interlude, Pause(110), (x - 10, y)], start=1)
    return watched(scene, model), loiterer


def test_a_loiterer_who_hides_for_five_seconds_raises_one_alarm_and_the_timer_runs_on(model):
    watch, loiterer = loitering(model, hides=True, seconds=140)
    assert max(np.diff(watch.visible[loiterer.track])) == pytest.approx(5, abs=0.5)
    watch.one_track(loiterer.track)
    assert_only_the_intruder_is_reported(watch, loiterer)
    (unhidden,) = loitering(model, hides=False, seconds=70)[0].alarms()
    assert unhidden.time > 15, "the alarm must not come before the hiding, or this shows nothing"
    assert watch.alarms()[0].time <= unhidden.time + 8  # the interlude; a reset would lose the 8 s before it too


@pytest.fixture(scope="module")
def campus(data):
    """The first 40 s of real footage, its people by frame, and the one who keeps clearest of the others."""
    recording = Recording(data / "pets09-s2l1/video.avi")
    frames, people, room = list(islice(recording, 280)), defaultdict(list), defaultdict(list)
    for number, track, left, top, width, height, scored, *_ in np.loadtxt(data / "pets09-s2l1/gt.txt", delimiter=","):
        people[number].append(
            Subject(int(track), Kind.PERSON, left + width / 2, top + height / 2, height, bool(scored))
        )
    for frame in frames:
        for one in people[frame.number]:
            others = (other for other in people[frame.number] if other != one)
            room[one.track].append(all(np.hypot(one.x - other.x, one.y - other.y) > one.height for other in others))
    loner = max((track for track in room if len(room[track]) > 10 * recording.fps), key=lambda t: np.mean(room[t]))

    @cache
    def run(conditions):
        watch = Watch(recording.geometry, recording.fps)
        for frame in overlay(frames, names_in(conditions)):
            watch.show(frame, people[frame.number])
        return watch

    return run, loner, people


@pytest.mark.parametrize("conditions", [each for each in CONDITIONS if each not in SWITCHES])
def test_a_real_walker_is_one_track(campus, conditions):
    run, loner, _ = campus
    run(conditions).one_track(loner)


@pytest.mark.parametrize("conditions", ["headlights", "cloud", "exposure"])
def test_light_on_real_footage_makes_no_person(campus, conditions):
    """Let off: someone on the far lawn whom the truth leaves out, and a second box on a person in a huddle."""
    fair, watch = campus[0]("fair"), campus[0](conditions)
    labelled = Counter(seen.track for seen in fair.seen if seen.subject)
    unlabelled = {
        track for track, rows in Counter(seen.track for seen in fair.seen).items() if 2 * labelled[track] < rows
    }

    def is_in_fair(seen):
        return any(
            other.time == seen.time and np.hypot(other.x - seen.x, other.y - seen.y) < seen.height / 2
            for other in fair.seen
            if other.track in unlabelled
        )

    def is_on_someone(seen):
        people = campus[2][round(seen.time * 7) + 1]
        return any(np.hypot(one.x - seen.x, one.y - seen.y) < one.height / 2 for one in people)

    def is_new(track):
        return np.mean([is_in_fair(seen) or is_on_someone(seen) for seen in watch.seen if seen.track == track]) < 0.5

    assert [false for false in watch.false_people() if is_new(false[0])] == []


@pytest.mark.parametrize("conditions", SWITCHES)
def test_real_walkers_are_found_within_two_seconds_of_a_switch(campus, conditions):
    """Of those in sight before it: one more stands behind a sign, and becomes part of the new background."""

    def found(watch, until):
        return {seen.subject.track for seen in watch.seen if seen.subject and until - 0.5 < seen.time <= until}

    fair = campus[0]("fair")
    walkers = found(fair, SWITCH) & found(fair, SWITCH + 2)
    assert len(walkers) >= 4
    assert found(campus[0](conditions), SWITCH + 2) >= walkers
