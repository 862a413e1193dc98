import numpy as np
import pytest

from lotwatch_edge.detectors.fixed import ONE
from lotwatch_edge.detectors.motion import Motion, steps_of
from lotwatch_edge.sightings import MAX_TRACKS, PICTURE, Kind
from lotwatch_edge.vision.perspective import Perspective
from tests.walks import FLAT, HEIGHT, WIDTH, sightings, walk

MOTION = ["vx", "vy", "trace_vx", "trace_vy", "drift_x", "drift_y"]


def curve(times):
    return times, 20 + 12 * times, 120 + 30 * np.sin(times / 3)


def motion_of(steps):
    return np.array(steps[MOTION].tolist()) / ONE


def smoothed(values, steps):
    out = np.zeros_like(values)
    for index, value in enumerate(values):
        out[index] = out[index - 1] + (value - out[index - 1]) / min(index + 1, steps)
    return out


def test_matches_floating_point():
    times, x, y = curve(np.arange(0, 20.01, 0.1))
    fine = np.arange(0.0005, 20, 0.001)
    means = np.column_stack([np.interp(fine, times, axis).reshape(-1, 250).mean(axis=1) for axis in (x, y)])
    velocity = smoothed(np.diff(means, axis=0) * 4 / HEIGHT, 2)[2:]
    steps = steps_of(*sightings((times, x, y)), FLAT)
    assert np.array(steps[["x", "y"]].tolist()) * WIDTH / PICTURE == pytest.approx(means[3:], abs=0.02)
    expected = np.hstack([velocity, smoothed(velocity, 6), smoothed(velocity, 20)])
    assert motion_of(steps) == pytest.approx(expected, abs=0.008)


@pytest.mark.parametrize("rate", [1, 3, 7, 12.5, "uneven"])
def test_frame_rate_makes_little_difference(rate):
    if rate == "uneven":
        times = np.unique(np.r_[0, np.random.default_rng(0).uniform(0, 20, 100).round(2), 20])
        times = times[(times < 8) | (times > 9)]
    else:
        times = np.arange(0, 20.001, 1 / rate)
    steps, reference = (steps_of(*sightings(curve(at)), FLAT) for at in (times, np.arange(601) / 30))
    assert motion_of(steps) == pytest.approx(motion_of(reference), abs=0.07)


def test_speed_is_in_heights_near_and_far():
    scale = Perspective(0, PICTURE // 5)
    for row in (50, 200):
        steps = steps_of(*sightings(walk((10, row), (300, row), speed=0.8 * row / 5)), scale)
        assert steps["vx"] / ONE == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize("at", [0.15, 5.05, 5.25])
def test_a_jump_of_the_tracker_is_no_motion(at):
    times, x, y = walk((10, 100), (200, 100))
    steps = steps_of(*sightings((times, x + 80 * (times > at), y)), FLAT)
    assert steps["vx"] / ONE == pytest.approx(0.8, abs=0.1)
    assert steps["x"][-1] * WIDTH / PICTURE == pytest.approx(280, abs=6)


def test_speeds_stay_sane_above_the_horizon():
    steps = steps_of(*sightings(walk((10, 20), (100, 20), speed=4)), Perspective(-PICTURE // 20, PICTURE // 4))
    assert steps["vx"].max() < ONE


def test_a_long_gap_starts_afresh():
    times, x, y = walk((10, 100), (200, 100))
    steps = steps_of(*sightings((times + 3600 * (times > 5), x, y)), FLAT)
    assert (steps["age"] == 0).sum() == 2
    assert len(steps) < 4 * times[-1]


def test_frame_by_frame_is_the_same_as_whole_tracks():
    rows, times_ms = sightings(curve(np.r_[0:5:0.1, 35 - 0.1 : 40 : 0.1]))  # with the longest gap that is bridged
    motion, taken = Motion(FLAT), []
    for row, time_ms in zip(rows, times_ms, strict=True):
        frame = np.repeat(row, MAX_TRACKS)
        frame["slot"], frame["track"] = range(MAX_TRACKS), range(1, MAX_TRACKS + 1)
        frame["kind"][5] = Kind.VEHICLE
        taken.append(motion.steps[: motion.advance(time_ms, frame)].copy())
    steps = np.concatenate(taken)
    assert set(steps["slot"]) == set(range(MAX_TRACKS)) - {5}
    assert np.array_equal(motion_of(steps[steps["slot"] == 63]), motion_of(steps_of(rows, times_ms, FLAT)))
