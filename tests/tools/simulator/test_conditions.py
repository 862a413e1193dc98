import cv2
import numpy as np
import pytest

from lotwatch_hw.errors import InputError
from lotwatch_tools.simulator.conditions import PICTURE_CONDITIONS, overlay
from lotwatch_tools.simulator.simulation import Simulation


@pytest.fixture(scope="module")
def still():
    """One picture for 80 s, at 2 frames a second."""
    frame = next(iter(Simulation(1).populate()))
    frame.yuv.flags.writeable = False
    return [frame._replace(number=index + 1, time=index / 2) for index in range(160)]


def gains(still, condition):
    """Frame by frame, the light on each part of the picture relative to the original."""

    def light(frame):
        return cv2.resize(frame.luma.astype(np.float32) - 16, (16, 12), interpolation=cv2.INTER_AREA)

    return np.array([light(frame) for frame in overlay(still, [condition])]) / light(still[0])


@pytest.mark.parametrize("name", PICTURE_CONDITIONS)
def test_a_condition_is_seeded_and_changes_only_its_own_time(still, name):
    first, again = (np.array([frame.yuv for frame in overlay(still[:40], [f"{name}@2-18"], 5)]) for _ in range(2))
    changed = (np.abs(first.astype(int) - still[0].yuv) > 12).sum(axis=(1, 2))
    assert np.array_equal(first, again)
    assert changed[4:36].max() > 50
    assert not changed[:4].any() and not changed[36:].any()


def test_exposure_swings_the_whole_picture_by_30_percent(still):
    gain = np.median(gains(still, "exposure"), axis=(1, 2))
    assert (gain.min(), gain.max()) == pytest.approx((0.7, 1.3), abs=0.02)
    assert np.abs(np.diff(gain)).max() > 0.28


def test_cloud_is_a_40_percent_shadow_and_a_whole_scene_change(still):
    gain = gains(still, "cloud")
    darkest, lightest = gain.min(axis=(1, 2)), gain.max(axis=(1, 2))
    assert ((np.abs(darkest - 0.6) < 0.02) & (lightest > 0.98)).any()
    assert ((darkest > 0.68) & (lightest < 0.72)).any()


def test_night_is_dark_and_noisy(still):
    first, second = (frame.luma.astype(float) for frame in overlay(still[:2], ["night"]))
    assert first.mean() - 16 < 0.4 * (still[0].luma.mean() - 16)
    assert (first - second).std() / np.sqrt(2) == pytest.approx(6, abs=0.5)


def test_infrared_is_grey_in_other_tones_than_grey(still):
    grey, infrared = (list(overlay(still[:9], [name]))[-1] for name in ("grey", "infrared"))
    assert (grey.yuv[240:] == 128).all() and (infrared.yuv[240:] == 128).all()
    assert np.array_equal(grey.luma, still[0].luma)
    assert 0.3 < np.corrcoef(grey.luma.ravel(), infrared.luma.ravel())[0, 1] < 0.9


def test_shake_is_one_to_four_pixels(still):
    steady = still[0].luma.astype(np.float32)
    shifts = [cv2.phaseCorrelate(steady, frame.luma.astype(np.float32))[0] for frame in overlay(still, ["shake"])]
    reach = np.hypot(*np.transpose(shifts))
    assert 0.5 < reach.min() < 1.3 and 3.3 < reach.max() < 4.5


@pytest.mark.parametrize(
    ("text", "cause"), [("fog", "no condition"), ("sun", "scene"), ("rain@9-3", "rising"), ("rain@", "seconds")]
)
def test_a_bad_condition_is_refused_at_once(text, cause):
    with pytest.raises(InputError, match=cause):
        overlay([], [text])
