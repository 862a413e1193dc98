import numpy as np
import pytest
from hypothesis import given

from lotwatch_edge.vision.background import FAST, FROZEN, TRACKED, UNEXPLAINED, Background
from lotwatch_edge.vision.levels import BLACK, GREY, LEVEL, WHOLE
from lotwatch_edge.vision.light import Light
from lotwatch_edge.vision.settings import VisionSettings
from lotwatch_hw.frames import BLOCK, Size
from tests.edge.vision.pictures import SIZE, Block, flat, i420, lit, painted, randoms, sizes, texture

SMALL = Size(32, 32)


def started(yuv, **settings):
    background = Background(Size(yuv.shape[1], len(yuv) * 2 // 3), VisionSettings(**settings))
    background.start(yuv)
    return background


def grades(background, yuv):
    evidence = np.full(background.luma.shape, 99, np.uint8)
    background.compare(yuv, evidence)
    return evidence


def show(background, yuv, paces, seconds, fps):
    paces = np.broadcast_to(paces, background.luma.shape).astype(np.uint8, order="C")
    for number in range(round(seconds * fps)):
        background.learn(yuv, paces, round((number + 1) * 1000 / fps) - round(number * 1000 / fps))


def settled(fps, **settings):
    """Past its first frames, which it learns from faster."""
    background = started(i420(flat(100, SMALL)), **settings)
    show(background, i420(flat(100, SMALL)), FAST, 120, fps)
    return background


def grade_of_each_level(known):
    return grades(started(i420(flat(known, Size(256, 32)))), i420(np.tile(np.arange(256), (32, 1))))[0]


@pytest.mark.parametrize("known", [0, 16, 70, 128, 235, 255])
def test_grades_rise_with_the_size_of_a_difference_whatever_its_sign(known):
    table, difference = grade_of_each_level(known).astype(int), abs(np.arange(256) - known)
    assert (np.diff(table[np.argsort(difference)]) >= 0).all()
    assert (np.diff(table[np.argsort(difference)])[np.diff(np.sort(difference)) == 0] == 0).all()
    assert set(table) == {0, 1, 2, 3}
    assert not table[difference <= 3].any()
    assert (table[difference >= 60] == 3).all()


@given(randoms, sizes)
def test_each_pixel_is_graded_against_its_own_background(rng, size):
    levels = rng.integers(0, 256, 4)
    which, seen = rng.integers(0, 4, size[::-1]), rng.integers(0, 256, size[::-1])
    tables = np.array([grade_of_each_level(level) for level in levels])
    assert (grades(started(i420(levels[which])), i420(seen)) == tables[which, seen]).all()


@given(randoms, sizes)
def test_colour_adds_to_the_grade_of_its_four_pixels_up_to_three(rng, size):
    luma, half = rng.integers(60, 200, size[::-1]), (2, size.height // 2, size.width // 2)
    colours, tint = rng.integers(90, 166, half), rng.choice([0, 0, -60, 60], half)
    background, other_luma = started(i420(luma, *colours)), luma + rng.integers(-40, 40, luma.shape)
    by_colour = grades(background, i420(luma, *colours + tint))
    by_luma = grades(background, i420(other_luma, *colours))
    assert ((by_colour > 0) == tint.any(axis=0).repeat(2, 0).repeat(2, 1)).all()
    assert (grades(background, i420(other_luma, *colours + tint)) == np.minimum(by_luma + by_colour, 3)).all()


def test_thresholds_adapt_to_the_noise_of_each_pixel():
    rng, background = np.random.default_rng(0), started(i420(flat(120)))
    deviation = np.where(np.arange(SIZE.width) < 80, 1, 10)
    for _ in range(300):
        show(background, i420(rng.normal(flat(120), deviation)), FAST, 0.1, 10)
    faint, strong = grades(background, i420(flat(134))), grades(background, i420(flat(200)))
    assert faint[:, :80].all()
    assert faint[:, 80:].mean() < 0.01
    assert (strong >= 2).all()


@pytest.mark.parametrize("fps", [5, 30])
@pytest.mark.parametrize("step", [-60, 60])
@pytest.mark.parametrize(("pace", "constant"), [(FAST, 8), (UNEXPLAINED, 100), (TRACKED, 100)])
def test_both_rates_follow_their_time_constants(pace, constant, step, fps):
    background = settled(fps, background_seconds=8, foreground_seconds=100)
    for constants in (1, 2):
        show(background, i420(flat(100 + step, SMALL), GREY + step, GREY - step), pace, constant, fps)
        u, v = background.chroma.reshape(2, -1) / LEVEL
        for moved in (background.picture() - 100.0, u, -v):
            assert moved / step == pytest.approx(1 - np.exp(-constants), abs=0.05)


@pytest.mark.parametrize("fps", [5, 30])
@pytest.mark.parametrize("step", [-10, 10])
def test_the_slow_rate_does_not_round_to_zero_at_the_longest_setting(step, fps):
    background = settled(fps, foreground_seconds=3600)
    show(background, i420(flat(100 + step, SMALL)), TRACKED, 1200, fps)
    moved = background.luma / LEVEL + BLACK - 100
    assert moved / step == pytest.approx(1 - np.exp(-1200 / 3600), abs=0.05)


@given(randoms, sizes)
def test_frozen_pixels_learn_nothing_while_their_neighbours_do(rng, size):
    frozen = rng.random(size[::-1]) < 0.2
    background = started(i420(flat(100, size)))
    noise = background.luma_noise.copy()
    show(background, i420(flat(180, size), 60, 200), np.where(frozen, FROZEN, FAST), 40, 2)
    assert (background.picture() == np.where(frozen, 100, 180)).all()
    assert (background.luma_noise == noise)[frozen].all()
    any_frozen = frozen.reshape(size.height // 2, 2, -1, 2).any(axis=(1, 3))
    assert ((background.chroma == 0) == np.tile(any_frozen, (2, 1))).all()


@given(randoms, sizes)
def test_relighting_multiplies_each_block(rng, size):
    luma = rng.integers(BLACK, 256, size[::-1])
    colours = rng.integers(16, 240, (2, size.height // 2, size.width // 2))
    gains = rng.integers(1 - WHOLE, WHOLE, (size.height // BLOCK, size.width // BLOCK)).astype(np.int16)
    gains[rng.random(len(gains)) < 0.3] = 0
    background = started(i420(luma, *colours))
    factor = np.kron(1 + gains / WHOLE, np.ones((BLOCK, BLOCK)))
    background.relight(i420(lit(luma, factor)), gains, np.full(luma.shape, FAST, np.uint8))
    assert abs(background.picture() - np.minimum(lit(luma, factor), 255)).max() < 0.6
    assert abs(background.chroma.reshape(colours.shape) / LEVEL - (colours - GREY) * factor[::2, ::2]).max() < 0.1


def measured_gains(known, seen, busy=0):
    light = Light(SIZE)
    light.measure(i420(seen), started(i420(known)).luma, (flat(0) + busy).astype(np.uint8))
    return 1 + light.gains / WHOLE


@given(randoms)
def test_a_change_of_light_is_measured_and_an_object_is_no_part_of_it(rng):
    known, gain = texture(rng, 80, 170), rng.uniform(0.7, 1.3)
    seen = painted(lit(known, gain), Block(40, 40, 32, 48, level=20))
    assert measured_gains(known, seen) == pytest.approx(gain, abs=0.03)


def test_light_is_measured_locally():
    known, gain = texture(np.random.default_rng(0), 80, 170), np.linspace(0.92, 1.08, SIZE.width)
    assert abs(measured_gains(known, lit(known, gain)) - gain[BLOCK // 2 :: BLOCK]).max() < 0.025


def test_light_is_not_measured_on_foreground():
    known, busy = texture(np.random.default_rng(0), 80, 170), np.arange(SIZE.width) < 112
    assert measured_gains(known, lit(known, np.where(busy, 0.6, 1)), busy) == pytest.approx(1, abs=0.01)
