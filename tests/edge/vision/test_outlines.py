import cv2
import numpy as np
import pytest
from hypothesis import given

from lotwatch_edge.vision.background import Background
from lotwatch_edge.vision.outlines import redraw
from lotwatch_edge.vision.settings import VisionSettings
from tests.edge.vision.pictures import SIZE, Block, flat, i420, lit, painted, randoms, sizes, texture

GROUND = texture(np.random.default_rng(0), 150, 165)
FIGURE = Block(60, 20, 24, 80)


def area(*blocks):
    return painted(flat(0), *blocks) > 0


def redrawn(luma, known=GROUND, still=0):
    """From the generous silhouettes that a low threshold gives."""
    background = Background(SIZE, VisionSettings())
    background.start(i420(known))
    rough = (abs(luma - known) > 14).astype(np.uint8)
    return redraw(rough, i420(luma), background, flat(still).astype(np.uint8)) > 0


def blurred(luma, sigma):
    return cv2.GaussianBlur(luma, (0, 0), sigma)


def assert_is(mask, *blocks):
    assert np.count_nonzero(mask ^ area(*blocks)) < 0.03 * np.count_nonzero(area(*blocks))


def test_the_blur_around_a_figure_is_trimmed():
    assert_is(redrawn(blurred(painted(GROUND, FIGURE), 0.9)), FIGURE)


@pytest.mark.parametrize("gain", [0.7, 1.3])
def test_soft_shade_or_light_beside_a_figure_is_left_out(gain):
    light = blurred(painted(flat(1), Block(80, 30, 30, 60, gain)), 5)
    assert_is(redrawn(painted(lit(GROUND, light), FIGURE)), FIGURE)


def test_clothes_of_the_colour_of_shade_are_kept():
    assert_is(redrawn(lit(GROUND, painted(flat(1), FIGURE._replace(level=0.7)))), FIGURE)


def test_a_reflection_underfoot_is_left_out():
    assert_is(redrawn(painted(GROUND, FIGURE, Block(60, 100, 24, 14, 120))), FIGURE)


def test_a_faint_shirt_is_filled_in_and_the_gap_between_legs_is_not():
    shirt, gap = Block(60, 34, 24, 12), Block(68, 70, 8, 30)
    luma = painted(GROUND, FIGURE)
    luma[shirt.pixels], luma[gap.pixels] = GROUND[shirt.pixels] + 13, GROUND[gap.pixels]
    mask = redrawn(luma)
    assert mask[shirt.pixels].mean() > 0.8
    assert not mask[gap.pixels].any()


def test_a_small_hole_is_filled():
    badge, luma = Block(68, 40, 8, 8), painted(GROUND, FIGURE)
    luma[badge.pixels] = GROUND[badge.pixels]
    assert redrawn(luma)[badge.pixels].all()


def test_the_place_that_someone_left_is_parted_from_them():
    before = FIGURE.moved(-24)._replace(level=60)
    assert_is(redrawn(painted(GROUND, FIGURE), known=painted(GROUND, before), still=3), FIGURE)


def test_someone_standing_before_a_thing_of_their_own_colour_is_no_ghost():
    known = painted(GROUND, Block(50, 50, 22, 8))
    assert np.count_nonzero(area(FIGURE) & ~redrawn(painted(known, FIGURE), known, still=3)) <= 12 * 8


@given(randoms, sizes)
def test_any_silhouettes_give_a_mask(rng, size):
    background = Background(size, VisionSettings())
    background.start(i420(rng.integers(0, 256, size[::-1])))
    rough = (texture(rng, 0, 1, size, grain=4) > rng.uniform(0.1, 0.95)).astype(np.uint8)
    mask = redraw(rough, i420(rng.integers(0, 256, size[::-1])), background, rough)
    assert (mask.shape, mask.dtype) == (rough.shape, np.uint8)
    assert mask.max() <= 1
