import numpy as np
import pytest

from lotwatch_hw.frames import Size
from lotwatch_tools.simulator.cars import HALF_WIDTH
from lotwatch_tools.simulator.motion import Pause
from lotwatch_tools.simulator.simulation import Simulation
from lotwatch_tools.simulator.unusual import BEHAVIOURS


@pytest.fixture(scope="module", params=range(4))
def day(request):
    return Simulation(900, seed=request.param + 10, layout=request.param, fps=1).populate(unusual=12)


def sampled(actor):
    return actor.motion.at(np.arange(actor.motion.start, actor.motion.end, 0.1))


def doing(day, *behaviours):
    actors = [actor for actor in day.script.actors if actor.behaviour in behaviours]
    assert actors
    return actors


def on_lawn(layout, motion):
    x, y = motion.x, motion.y
    grass = sum((left < x) & (x < right) & (near < y) & (y < far) for left, near, right, far in layout.lawns)
    return (grass > 0) & (np.abs(x - layout.footpaths[0]) > 1.3) & layout.camera.sees(np.column_stack([x, y]))


def stops(motion, seconds):
    """Indices at which someone begins to stand for that long."""
    edges = np.flatnonzero(np.diff(np.r_[0, motion.speed < 0.01, 0])).reshape(-1, 2)
    return [start for start, end in edges if end - start >= seconds * 10]


def test_two_or_three_people_are_in_view_at_the_stated_sizes(day):
    frames = [
        [truth for truth in truths if truth.actor.kind == "person" and not truth.actor.unusual]
        for truths in day.truths()
    ]
    heights = [truth.height for truths in frames for truth in truths if truth.inside == 1]
    assert 1.8 < np.mean([len(truths) for truths in frames]) < 3.2
    assert 12 < np.percentile(heights, 5) < 16.5
    assert 45 < max(heights) < 70


def test_walkers_keep_an_ordinary_pace_and_stay_off_the_grass(day):
    walks = [sampled(actor) for actor in doing(day, "walker", "pair", "to-car", "from-car", "passenger")]
    paces = [np.percentile(np.hypot(np.diff(walk.x), np.diff(walk.y)), 70) * 10 for walk in walks]
    assert 1.0 < min(paces) < 1.25 and 1.45 < max(paces) < 1.75
    assert not any(on_lawn(day.layout, walk).any() for walk in walks)


def test_nobody_walks_or_drives_through_a_parked_car(day):
    for actor in day.script.actors:
        motion = sampled(actor)
        outline = [0.12, -0.12]
        if actor.kind == "vehicle":
            outline = [x * (actor.look.body.length / 2 - 0.1) + 0.85j * y for x in (-1, 0, 1) for y in (-1, 1)]
        points = motion.x + 1j * motion.y + np.outer(outline, np.exp(1j * motion.heading))
        for parked in day.script.parked:
            there = (parked.start < motion.time) & (motion.time < parked.end) & (motion.crouch == 0)
            across, along = np.abs(points.real - parked.pose.x), np.abs(points.imag - parked.pose.y)
            assert not (there & (across < HALF_WIDTH) & (along < parked.car.body.length / 2)).any(), actor.behaviour


def test_drivers_get_out_after_parking_and_in_before_leaving(day):
    for walk in doing(day, "from-car"):
        drive = day.script.actors[walk.track - 2].motion
        assert 0 < walk.motion.start - drive.end < 10
        assert np.hypot(walk.motion.x[0] - drive.x[-1], walk.motion.y[0] - drive.y[-1]) < 0.7
    for walk in doing(day, "to-car"):
        drive = day.script.actors[walk.track].motion
        assert 0 < drive.start - walk.motion.end < 10
        assert np.hypot(walk.motion.x[-1] - drive.x[0], walk.motion.y[-1] - drive.y[0]) < 0.7


def test_each_unusual_walk_does_what_its_name_says(day):
    unusual = [actor for actor in day.script.actors if actor.unusual]
    assert [actor.behaviour for actor in unusual] == [*BEHAVIOURS] * 2
    assert all(actor.motion.end < 900 for actor in unusual)
    for walk in map(sampled, doing(day, "prowler")):
        assert len(stops(walk, 2.5)) >= 3
        for stop in stops(walk, 2.5):
            cars = [car.bay for car in day.script.parked if car.start < walk.time[stop] < car.end]
            assert min(np.hypot(bay.x - walk.x[stop], bay.y - walk.y[stop]) for bay in cars) < 2
    for walk in map(sampled, doing(day, "loiterer")):
        assert (day.layout.camera.sees(np.column_stack([walk.x, walk.y])) & (walk.speed < 0.01)).sum() > 350
    for walk in map(sampled, doing(day, "runner")):
        assert np.median(walk.speed) > 2.7
    for walk in map(sampled, doing(day, "off-path")):
        assert on_lawn(day.layout, walk).sum() > 15
    for walk in map(sampled, doing(day, "meandering")):
        assert np.abs(np.diff(walk.heading)).sum() > 3 * np.pi
    for walk in map(sampled, doing(day, "turning-back")):
        assert np.hypot(walk.x[0] - walk.x[-1], walk.y[0] - walk.y[-1]) < 0.5 and walk.distance[-1] > 15


def test_the_layout_is_apart_from_the_events_and_the_resolution():
    def paths(**options):
        return [actor.motion.x.tolist() for actor in Simulation(60, **options).populate().script.actors]

    assert Simulation(1, seed=1).layout.bays == Simulation(1, seed=2).layout.bays
    assert Simulation(1, layout=0).layout.bays != Simulation(1, layout=4).layout.bays
    assert paths(seed=1) != paths(seed=2)
    assert paths() == paths(size=Size(640, 480), fps=25)


def test_a_scripted_walker_stands_exactly_where_and_as_long_as_told():
    simulation = Simulation(640, fps=1)
    aisle = simulation.layout.aisles[0]
    spot = (simulation.layout.ahead(aisle.y), aisle.y)
    left, right = aisle.ends()
    simulation.script.walk([left, spot, Pause(600), right], start=2, speed=1.3)
    places = [truth.ground for truths in simulation.truths() for truth in truths]
    assert sum(np.allclose(place, spot) for place in places) in (600, 601)


def test_the_camera_is_a_pinhole():
    camera = Simulation(1).layout.camera
    ground = camera.ground_at([(10, 70), (160, 120), (300, 230)])
    assert np.allclose(camera.project(ground)[0], [(10, 70), (160, 120), (300, 230)])
    point = np.array([*ground[0], 0])
    assert np.allclose(camera.project((point + camera.position) / 2)[0], (10, 70))
