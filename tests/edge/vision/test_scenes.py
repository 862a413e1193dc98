"""Scripted scenes in fair weather. Unless a test takes the model, the tracker starts knowing nothing of the view."""

from itertools import pairwise

import numpy as np
import pytest

from lotwatch_edge.sightings import PICTURE, Kind
from lotwatch_tools.simulator.cars import Car
from lotwatch_tools.simulator.life import SEATED
from lotwatch_tools.simulator.motion import Pause
from lotwatch_tools.simulator.people import Person
from lotwatch_tools.simulator.simulation import Simulation
from tests.edge.vision.watching import COVERED, across, bay_ahead, watched

either_aisle = pytest.mark.parametrize("aisle", [0, 1], ids=["near", "far"])


@pytest.mark.parametrize("condition", ["grey", "sun", "wet", "wind", "night", "shake"])
def test_a_walker_is_one_person_and_nothing_else_is(condition):
    scene = Simulation(22, conditions=[condition]).populate(0)
    walker = scene.script.walk(scene.layout.aisles[0].ends(), start=2)
    watch = watched(scene)
    # Their coat has the colour of the tarmac, so at night often only the legs show.
    watch.one_track(walker.track, least=0.45 if condition == "night" else COVERED)
    assert watch.kind_of(walker.track) == Kind.PERSON
    assert watch.false_people() == []


def test_a_walker_in_a_pale_coat_is_followed_throughout_at_night():
    scene = Simulation(22, conditions=["night"]).populate(0)
    look = Person.random(scene.script.rng)._replace(top=(210, 210, 200))
    walker = scene.script.walk(scene.layout.aisles[0].ends(), start=2, look=look)
    watched(scene).one_track(walker.track)


def test_people_in_the_first_frame_are_tracked_and_leave_no_ghost():
    scene = Simulation(24)
    near, far = (across(scene.layout, aisle.y, 0)[0] for aisle in scene.layout.aisles)
    walking = scene.script.walk([far, scene.layout.aisles[1].ends()[0]], start=-1)
    standing = scene.script.walk([near, Pause(4), scene.layout.aisles[0].ends()[1]])
    watch = watched(scene)
    watch.visible[standing.track] = [time for time in watch.visible[standing.track] if time > 4]  # background till then
    watch.separate_tracks(walking, standing)
    assert [seen for seen in watch.seen if seen.time > 9 and not seen.subject and 20 < seen.x < 300] == []
    watch.assert_nothing_is_left(since=22)


@pytest.mark.parametrize("row", [0, 1, 2])
def test_a_car_that_leaves_is_a_vehicle_and_leaves_no_ghost(row):
    scene = Simulation(40)
    walker = scene.script.walk(scene.layout.aisles[0].ends(), start=1, speed=1.5)
    car = scene.script.leave(scene.script.park(bay_ahead(scene.layout, row)), start=14)
    watch = watched(scene)
    watch.one_track(walker.track)
    assert watch.kind_of(car.track) == Kind.VEHICLE
    assert watch.false_people() == []
    watch.assert_nothing_is_left(since=watch.visible[car.track][-1] + 3)


def meeting(aisle, conditions=()):
    scene = Simulation(14, conditions=conditions)
    y = scene.layout.aisles[aisle].y
    ways = across(scene.layout, y, 7), across(scene.layout, y + 0.6, 7)[::-1]
    walkers = [scene.script.walk(way, start=2, speed=1.3) for way in ways]
    return watched(scene), walkers


@either_aisle
@pytest.mark.parametrize("conditions", [[], ["grey"]], ids=["colour", "grey"])
def test_two_who_cross_keep_their_tracks(aisle, conditions):
    watch, walkers = meeting(aisle, conditions)
    watch.separate_tracks(*walkers)


@either_aisle
def test_positions_stay_smooth_through_a_merge_and_a_split(aisle):
    watch, walkers = meeting(aisle)
    for walker, track in zip(walkers, watch.separate_tracks(*walkers), strict=True):
        path = [seen for seen in watch.of(walker.track) if seen.track == track and 5 <= seen.time < 10]
        assert len(path) == 50
        errors = [np.array([seen.x - seen.subject.x, seen.y - seen.subject.y]) / seen.subject.height for seen in path]
        assert max(np.linalg.norm(after - before) for before, after in pairwise(errors)) < 0.15  # heights: 25 cm


def test_a_pair_seen_side_by_side_is_two_tracks(model):
    scene = Simulation(20)
    layout, script = scene.layout, scene.script
    route = [(layout.footpaths[0], y) for y in (6, 28)]
    motion = script.walking(route, 1, 1.3)
    motions = motion.beside(0.35), motion.beside(-0.35).delayed(0.2)
    pair = [script.add(Person.random(script.rng), each, "pair") for each in motions]
    watched(scene, model).separate_tracks(*pair)


@pytest.mark.parametrize("post", [0, 1, 2])
def test_a_lamp_post_does_not_break_a_track(post):
    scene = Simulation(13)
    x, y = np.array(scene.layout.lamp_posts[post]) * 1.03
    walker = scene.script.walk([(x + 6, y), (x - 6, y)], start=2)
    watched(scene).one_track(walker.track)


@pytest.mark.parametrize("crouch", [0, 1], ids=["upright", "crouching"])
def test_five_seconds_behind_a_parked_car_do_not_break_a_track(crouch):
    scene = Simulation(22)
    x, y = scene.script.park(bay_ahead(scene.layout, -1)).bay.behind
    walker = scene.script.walk([(x - 8, y), (x, y), Pause(5, crouch), (x + 8, y)], start=2)
    watched(scene).one_track(walker.track)


def test_a_car_that_hides_someone_standing_for_five_seconds_does_not_break_their_track():
    scene = Simulation(36)
    script, aisle = scene.script, scene.layout.aisles[1]
    left, right = across(scene.layout, aisle.y + 1.6, 8)
    walker = script.walk([left, (scene.layout.ahead(left[1]), left[1]), Pause(20), right], start=1)
    start, end = aisle.ends()
    drive = script.driving([start, (scene.layout.ahead(aisle.y), aisle.y), Pause(1), end], 8)
    script.add(Car.random(script.rng), drive, "scripted")
    watch = watched(scene)
    assert max(np.diff(watch.visible[walker.track])) == pytest.approx(5, abs=0.5)
    watch.one_track(walker.track)


def test_standing_for_ten_minutes_is_one_track_while_a_parked_car_joins_the_background():
    scene = Simulation(625, fps=5, conditions=["cloud@300-420"])
    left, right = scene.layout.aisles[0].ends(-1)
    walker = scene.script.walk([left, (scene.layout.ahead(left[1]), left[1]), Pause(600), right], start=2)
    parked = scene.script.park(bay_ahead(scene.layout, 1), start=20)
    watch = watched(scene)
    track = watch.one_track(walker.track)
    assert sum(seen.track == track for seen in watch.of(walker.track)) > 600 * 5 * 0.98
    assert {seen.track for seen in watch.seen if parked.start + 10 < seen.time < 300} == {track}
    watch.assert_nothing_is_left(since=624)


@pytest.mark.parametrize("conditions", [[], ["grey"]], ids=["colour", "grey"])
def test_a_walker_14_pixels_tall_is_one_person(conditions):
    scene = Simulation(18, conditions=conditions)
    walker = scene.script.walk(across(scene.layout, scene.layout.pavement.y, 10), start=2)
    scene.script.actors[0] = walker._replace(look=walker.look._replace(height=1.6))
    assert np.median([truth.height for truths in scene.truths() for truth in truths]) < 14.5
    watch = watched(scene)
    watch.one_track(walker.track)
    assert watch.kind_of(walker.track) == Kind.PERSON


@either_aisle
def test_a_passing_car_is_one_vehicle_and_raises_no_alarm(aisle, model):
    scene = Simulation(16)
    script = scene.script
    drive = script.driving(across(scene.layout, scene.layout.aisles[aisle].y, 25), 1, 5)
    car = script.add(Car.random(script.rng), drive, "scripted")
    watch = watched(scene, model)
    watch.one_track(car.track)
    assert watch.kind_of(car.track) == Kind.VEHICLE
    assert (watch.false_people(), watch.incidents) == ([], [])


def door_to_building(scene, bay):
    """From the driver's seat, by the aisle and the footpath."""
    door, mouth = bay.beside(bay.inward), bay.beside(bay.inward, -3.2)
    path, pavement = scene.layout.footpaths[0], scene.layout.pavement.y
    onward = [(path, mouth[1]), (path, pavement), (scene.layout.door.x, pavement), *scene.layout.door.approach]
    return [SEATED, (bay.x + 0.4 * bay.inward, bay.y), door, Pause(1.5), mouth, *onward]


def is_beside(seen, scene, bay):
    """Within 3 m of the car's door, in the picture."""
    door = scene.layout.camera.project([*bay.beside(bay.inward), 0.9])[0]
    return np.hypot(*door - (seen.x, seen.y)) < seen.subject.height * 3 / 1.7


@pytest.mark.parametrize("row", [0, 1])
def test_getting_out_of_a_car_begins_a_persons_track_there_and_is_normal(row, model):
    scene = Simulation(50)
    bay = bay_ahead(scene.layout, row)
    parked = scene.script.park(bay, start=1)
    driver = scene.script.walk(door_to_building(scene, bay), start=parked.start + 3)
    watch = watched(scene, model)
    track = watch.one_track(driver.track)
    first = next(seen for seen in watch.of(driver.track) if seen.track == track)
    assert is_beside(first, scene, bay)
    assert min(seen.time for seen in watch.seen if seen.track == track) >= driver.motion.start
    assert (watch.kind_of(1), watch.kind_of(driver.track)) == (Kind.VEHICLE, Kind.PERSON)
    assert [(incident.time, incident.kind, incident.track) for incident in watch.incidents] == []


@pytest.mark.parametrize("row", [0, 1])
def test_getting_into_a_car_ends_a_persons_track_there_and_is_normal(row, model):
    scene = Simulation(62)
    bay = bay_ahead(scene.layout, row)
    driver = scene.script.walk(door_to_building(scene, bay)[::-1], start=1)
    car = scene.script.leave(scene.script.park(bay), start=driver.motion.end + 4)
    watch = watched(scene, model)
    track = watch.one_track(driver.track)
    assert is_beside(watch.of(driver.track)[-1], scene, bay)
    assert max(seen.time for seen in watch.seen if seen.track == track) < car.motion.start
    assert (watch.kind_of(car.track), watch.kind_of(driver.track)) == (Kind.VEHICLE, Kind.PERSON)
    assert [(incident.time, incident.kind, incident.track) for incident in watch.incidents] == []


def test_training_learns_the_perspective(model):
    layout = Simulation(1).layout
    for lane in layout.lanes:
        feet, head = layout.camera.project([(layout.ahead(lane.y), lane.y, z) for z in (0, 1.72)])[0][:, 1]
        learned = model.perspective.height_at(round((feet + head) / 2 * PICTURE / 320)) * 320 / PICTURE
        assert learned == pytest.approx(feet - head, rel=0.15)


@pytest.mark.parametrize("source", ["model", "earlier walker"])
def test_the_perspective_tells_that_a_wide_silhouette_is_two_people(source, request):
    """They are arm in arm from their first frame. With a model, nobody has been seen before them."""
    model, start = (request.getfixturevalue("model"), 0.5) if source == "model" else (None, 22)
    scene = Simulation(start + 9)
    x = scene.layout.ahead(20)
    script = scene.script
    motion = script.walking([(x, 20), (x, 30)], start, 1.3)
    pair = [
        script.add(Person.random(script.rng)._replace(top=top), motion.beside(gap), "pair")
        for gap, top in ((-0.35, (200, 30, 30)), (0.35, (230, 230, 220)))
    ]
    if not model:
        script.walk([(scene.layout.footpaths[0], y) for y in (9, 34)], start=1, speed=1.4)
    watch = watched(scene, model)
    watch.separate_tracks(*pair)
    assert all(watch.of(each.track)[0].time < start + 2 for each in pair)
