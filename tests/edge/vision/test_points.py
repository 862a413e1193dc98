import cv2
import numpy as np
import pytest
from numba import njit

from lotwatch_edge.sightings import PICTURE
from lotwatch_edge.vision.movers import MoverFinder
from lotwatch_edge.vision.patches import difference
from lotwatch_hw.frames import Size
from tests.drifting import SIZE, film


def test_the_difference_of_squares_matches_numpy():
    random = np.random.default_rng(0)
    one, other = random.integers(256, size=(20, 30), dtype=np.uint8), random.integers(256, size=(9, 11), dtype=np.uint8)
    compiled = njit(lambda one, start, other: difference(one, start, 30, other, 14, 11))
    for y, x in random.integers(13, size=(50, 2)):
        assert compiled(one, y * 30 + x, other) == cv2.norm(one[y : y + 8, x : x + 8], other[1:, 3:], cv2.NORM_L1)


def velocities(frames):
    """Of the movers after the first half second, in px/s."""
    finder, found = MoverFinder(SIZE), [np.zeros((0, 2))]
    for frame in frames:
        step = finder.find(frame.yuv, round(frame.time * 1000))
        if step and frame.time > 0.5:
            found.append(np.column_stack([step[0]["vx"], step[0]["vy"]]) * SIZE.width / PICTURE)
    return np.concatenate(found)


@pytest.mark.parametrize("fps", [5, 10, 30])
@pytest.mark.parametrize("velocity", [(7, 0), (-16, 9), (0, -20), (90, 20)])
def test_speed_is_measured_to_a_fraction_of_a_pixel_at_any_frame_rate(velocity, fps):
    start = np.array([160, 120]) - velocity
    found = velocities(film(2, [(0, start, velocity)], fps))
    assert len(found) > 10
    assert np.median(found, axis=0) == pytest.approx(velocity, abs=0.8 + 0.03 * np.hypot(*velocity))


@pytest.mark.parametrize("trouble", [{"noise": 8}, {"shake": 2}, {"flicker": 0.2}], ids=str)
def test_an_empty_scene_has_few_movers(trouble):
    assert len(velocities(film(3, [], **trouble))) < 30  # in 25 frames; one walker gives about 300


def test_shake_is_no_part_of_a_movers_speed():
    found = velocities(film(3, [(0, (100, 120), (20, 0))], shake=2))
    assert np.median(abs(found - (20, 0))) < 1


@pytest.mark.parametrize("size", [Size(32, 32), Size(384, 288)])
def test_pure_noise_keeps_every_mover_in_the_picture(size):
    finder, random = MoverFinder(size), np.random.default_rng(0)
    for number in range(20):
        yuv = cv2.resize(
            random.integers(256, size=(size.height // 2, size.width // 3), dtype=np.uint8), None, fx=3, fy=3
        )
        step = finder.find(cv2.resize(yuv, (size.width, size.height * 3 // 2)), 100 * number)
        assert not step or ((step[0]["x"] >= 0) & (step[0]["x"] < PICTURE) & (step[0]["y"] >= 0)).all()
