import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lotwatch_edge.vision.background import DOUBTED, FROZEN, TRACKED, UNEXPLAINED, Background
from lotwatch_edge.vision.segmenter import Segmenter
from lotwatch_edge.vision.settings import VisionSettings
from lotwatch_edge.vision.shake import Steadier
from lotwatch_edge.vision.stillness import Stillness
from tests.edge.vision.pictures import SIZE, Block, flat, i420, lit, painted, randoms, texture

GROUND = texture(np.random.default_rng(0), 130, 160)
FIGURE = Block(60, 40, 12, 40)


def watching(luma):
    segmenter = Segmenter(SIZE, VisionSettings())
    for _ in range(40):
        show(segmenter, luma)
    return segmenter


def show(segmenter, *planes):
    """The boxes of the silhouettes that are taken for real."""
    segmenter.segment(i420(*planes))
    segmenter.learn(100)
    found = segmenter.silhouettes.found
    return found[found["phantom"] == 0][["left", "top", "right", "bottom"]].tolist()


def box(block):
    return pytest.approx((block.left, block.top, block.left + block.width, block.top + block.height), abs=1)


def test_a_figure_is_one_silhouette():
    assert show(watching(GROUND), painted(GROUND, FIGURE)) == [box(FIGURE)]


def test_a_figure_that_differs_only_in_colour_is_found():
    red = painted(flat(128), FIGURE._replace(level=190))[::2, ::2]
    assert show(watching(GROUND), GROUND, 128, red) == [box(FIGURE)]


def test_a_still_figure_with_only_colour_for_an_outline_is_no_ghost():
    marked = painted(flat(140), FIGURE._replace(level=150))
    segmenter, red = watching(marked), painted(flat(128), FIGURE._replace(level=190))[::2, ::2]
    assert [show(segmenter, flat(140), 128, red) for _ in range(8)][-1] == [box(FIGURE)]


@pytest.mark.parametrize("gain", [0.7, 1.3])
def test_a_step_in_exposure_leaves_only_the_figure(gain):
    assert show(watching(GROUND), lit(painted(GROUND, FIGURE), gain)) == [box(FIGURE)]


@given(randoms, st.integers(-4, 4), st.integers(-4, 4))
def test_a_shaken_frame_is_moved_back_onto_the_background(rng, across, down):
    luma, colours = texture(rng, 40, 220), [texture(rng, 100, 156)[::2, ::2] for _ in "uv"]
    background, steadier = Background(SIZE, VisionSettings()), Steadier(SIZE)
    background.start(i420(luma, *colours))
    seen = painted(luma, FIGURE)
    halves = (int(down / 2), int(across / 2))
    shaken = i420(np.roll(seen, (down, across), (0, 1)), *(np.roll(plane, halves, (0, 1)) for plane in colours))
    steady = steadier.steady(shaken, background.luma, background.chroma)
    assert steadier.shift == (across, down)
    assert (steady == i420(seen, *colours)).all()


def test_a_large_thing_moving_is_not_taken_for_shake():
    segmenter, lorry = watching(GROUND), texture(np.random.default_rng(1), 20, 230)[:50, :70]
    for left in range(0, 90, 3):
        luma = GROUND.copy()
        luma[30:80, left : left + 70] = lorry
        assert show(segmenter, luma)
        assert segmenter.steadier.shift == (0, 0)


@pytest.mark.parametrize("left", [24, 72])
def test_a_cast_shadow_is_cut_from_a_figure_as_dark_as_itself(left):
    shade = painted(flat(1), FIGURE._replace(level=0.55), Block(left, 74, 36, 6, 0.55))
    assert show(watching(GROUND), lit(GROUND, shade)) == [box(FIGURE)]


@pytest.mark.parametrize(("level", "red"), [(230, 128), (90, 190)])
def test_a_bright_or_coloured_thing_on_the_ground_is_no_shadow(level, red):
    trailer = Block(72, 74, 36, 6, level)
    colour = painted(flat(128), trailer._replace(level=red))[::2, ::2]
    assert show(watching(GROUND), painted(GROUND, FIGURE, trailer), 128, colour) == [box(FIGURE._replace(width=48))]


def test_the_place_that_something_left_is_a_ghost_and_the_place_where_it_stops_is_not():
    segmenter, there = watching(painted(GROUND, FIGURE)), FIGURE.moved(50)
    for _ in range(6):
        boxes = show(segmenter, painted(GROUND, there))
    assert boxes == [box(there)]
    for _ in range(40):
        show(segmenter, GROUND)
    assert abs(segmenter.background.picture() - GROUND)[FIGURE.pixels].max() < 5


def test_a_ghost_is_parted_from_what_is_slowly_leaving_it():
    def with_car(left):
        luma = GROUND.copy()
        luma[50:74, left : left + 40] = np.tile([20, 80, 50, 100], 10)
        return luma

    segmenter = watching(with_car(30))
    for left in range(31, 71):
        boxes = show(segmenter, with_car(left))
    ((left, _, right, _),) = boxes
    assert (left, right) == pytest.approx((70, 110), abs=4)


def test_a_soft_patch_of_light_is_no_thing():
    glow = cv2.GaussianBlur(painted(flat(0), Block(90, 40, 30, 30, 70)), (0, 0), 7)
    assert show(watching(GROUND), painted(GROUND + glow, FIGURE.moved(-40))) == [box(FIGURE.moved(-40))]


def seconds_until_absorbed(pace, fps=10, levels=(40,)):
    background, stillness = Background(SIZE, VisionSettings()), Stillness(SIZE)
    background.start(i420(GROUND))
    paces = painted(flat(0), FIGURE._replace(level=pace)).astype(np.uint8)
    frames = [i420(painted(GROUND, FIGURE._replace(level=level))) for level in levels]
    before = background.picture()
    for number in range(40 * fps):
        yuv = frames[number % len(frames)]
        stillness.update(yuv, background, paces, (1, SIZE.height - 1), 1000 // fps)
        if (background.picture() != before).any():
            assert (background.picture() == yuv[: SIZE.height]).all()
            return number / fps
    return None


def test_still_foreground_is_absorbed_soonest_if_doubted_and_last_if_tracked_at_any_frame_rate():
    slow, fast = ([seconds_until_absorbed(pace, fps) for pace in (DOUBTED, UNEXPLAINED, TRACKED)] for fps in (5, 25))
    assert 0 < slow[0] < slow[1] < slow[2]
    assert slow == pytest.approx(fast, abs=0.3)


def test_frozen_or_changing_foreground_is_never_absorbed():
    assert seconds_until_absorbed(FROZEN) is None
    assert seconds_until_absorbed(DOUBTED, levels=(30, 90)) is None
