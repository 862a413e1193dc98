import cv2
import numpy as np
import pytest

from lotwatch_hw.frames import Size
from lotwatch_tools.simulator.motion import Pause
from lotwatch_tools.simulator.simulation import Simulation


def crossing(seconds=12, **options):
    simulation = Simulation(seconds, **options)
    simulation.script.walk(simulation.layout.aisles[0].ends(), speed=1.4)
    return simulation


def mask_box(mask):
    left, top, width, height = cv2.boundingRect((mask == 255).astype(np.uint8))
    return left, top, left + width, top + height


@pytest.mark.parametrize("options", [{}, {"conditions": ["shake"]}, {"size": Size(640, 360), "fps": 4}])
def test_true_boxes_fit_the_masks(options):
    shots = [shot for shot in crossing(**options).shots() if shot.truths and shot.truths[0].inside == 1]
    assert len(shots) > 20
    for shot in shots:
        (truth,) = shot.truths
        box = (truth.left, truth.top, truth.left + truth.width, truth.top + truth.height)
        assert np.abs(np.subtract(mask_box(shot.mask), box)).max() < 2.5


def test_the_picture_changes_where_the_mask_says_and_nowhere_else():
    for shot, empty in list(zip(crossing(8).shots(), Simulation(8), strict=True))[40:]:
        changed = cv2.absdiff(shot.frame.luma, empty.luma) > 3
        assert not changed[cv2.dilate(shot.mask, np.ones((9, 9))) == 0].any()
    assert changed[shot.mask == 255].mean() > 0.7


def test_large_pictures_are_delivered_at_analysis_size():
    simulation = crossing(1, size=Size(1280, 720), fps=2)
    shot = list(simulation.shots())[-1]
    assert (shot.frame.number, shot.frame.time) == (2, 0.5)
    assert shot.frame.luma.shape == simulation.geometry.analysis[::-1] != shot.mask.shape == (720, 1280)


def test_a_car_hides_someone_behind_it_and_not_in_front():
    simulation = Simulation(1)
    layout = simulation.layout
    bay = min(layout.bays_in_view, key=lambda bay: (-bay.y, abs(bay.x - layout.ahead(bay.y))))
    simulation.script.park(bay)
    simulation.script.walk([bay.behind, Pause(5)])
    simulation.script.walk([(bay.x + 2, bay.y - 3.5), Pause(5)])
    behind, in_front = next(simulation.shots()).truths
    assert behind.inside == 1 and behind.visible < 0.5 and not behind.scored
    assert in_front.visible > 0.7 and in_front.scored


def test_a_car_joins_the_background_without_a_jump_and_leaves_no_trace():
    simulation = Simulation(70, fps=4)
    parked = simulation.script.park(simulation.layout.bays_in_view[1], start=0)
    simulation.script.leave(parked, 35)
    shots = list(simulation.shots())

    def changed(first, second):
        return (cv2.absdiff(shots[first].frame.luma, shots[second].frame.luma) > 20).sum()

    settled = int(parked.start * 4) + 1
    assert shots[settled - 1].mask.any() and not shots[settled].mask.any() and not shots[settled].truths
    assert changed(settled - 1, settled) == changed(0, -1) == 0
    assert changed(0, settled) > 300
    assert [truth.actor.behaviour for truth in shots[35 * 4 + 8].truths] == ["leaving"]


def test_the_same_seed_gives_the_same_frames():
    def footage(seed):
        simulation = Simulation(4, seed=seed, conditions=["rain", "shake", "sun"]).populate(30)
        return np.array([frame.yuv for frame in simulation])

    assert np.array_equal(footage(1), footage(1))
    assert not np.array_equal(footage(1), footage(2))


@pytest.mark.parametrize("condition", ["sun", "wet"])
def test_shadows_and_reflections_are_not_foreground(condition):
    plain, changed = (list(crossing(7, conditions=names).shots())[-1].mask for names in ([], [condition]))
    assert np.array_equal(plain == 255, changed == 255)
    assert (changed == 50).sum() > (plain == 50).sum() + 0.3 * (plain == 255).sum()


def test_a_wet_car_mirrors_someone_beside_it():
    def shot(with_car, with_person):
        simulation = Simulation(1, conditions=["wet"])
        bay = next(bay for bay in simulation.layout.bays_in_view if bay.x > simulation.layout.footpaths[0])
        if with_car:
            simulation.script.park(bay)
        if with_person:
            simulation.script.walk([(bay.x, bay.y - 2.6), Pause(5)])
        return next(simulation.shots())

    both, without_car = shot(True, True), shot(False, True)
    assert ((both.mask == 50) & (without_car.mask == 0)).sum() > 10


def test_wind_moves_the_trees_which_stay_background():
    def motion(conditions):
        shots = list(Simulation(2, conditions=conditions).shots())
        assert not shots[-1].mask.any()
        return (cv2.absdiff(shots[0].frame.luma, shots[-1].frame.luma) > 16).sum()

    assert motion([]) == 0
    assert motion(["wind"]) > 100
