import numpy as np
import pytest

from lotwatch_edge.detectors.fixed import ONE
from lotwatch_edge.detectors.motion import steps_of
from lotwatch_edge.model.learned import DETECTORS, REMOTE
from lotwatch_edge.sightings import PICTURE
from lotwatch_hw.frames import Size
from lotwatch_tools.tracks import recorded
from lotwatch_tools.training import fitting
from lotwatch_tools.training.calibration import LEAST, HeldOut, alarmed, calibrate
from lotwatch_tools.training.habits import fit_habits, typical_pace
from lotwatch_tools.training.kohonen import organise
from lotwatch_tools.training.scale import fit_scale, fit_tempo
from lotwatch_tools.training.walks import Walks
from tests.walks import FLAT, HEIGHT, PACE, WIDTH, footage_of, ordinary, walk

SIZE = Size(320, 240)
PIXEL = PICTURE / WIDTH


def tracks_of(paths):
    return footage_of(paths).tracks


def test_kohonen_matches_numpy():
    random = np.random.default_rng(0)
    shown, weights = random.random((300, 8), np.float32), random.random((8, 25), np.float32)
    expected, grid = weights.astype(float), np.indices((5, 5)).reshape(2, -1)
    for done, vector in zip(np.arange(300) / 300, shown[:, :, None], strict=True):
        winner = ((expected - vector) ** 2).sum(axis=0).argmin()
        apart = ((grid - grid[:, [winner]]) ** 2).sum(axis=0)
        expected += 0.5 * 0.04**done * np.exp(-apart / (2 * (2.5 * 0.16**done) ** 2)) * (vector - expected)
    organise(weights, 5, shown)
    assert weights == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("source", ["heights", "speeds"])
def test_perspective_ignores_odd_tracks(source):
    rows = np.linspace(60, 220, 40)
    odd = np.where(np.arange(40) % 7, 1, 2.5)  # groups, or cyclists
    tracks = tracks_of(walk((10, y), (200, y), speed=0.8 * y / 5 * by) for y, by in zip(rows, odd, strict=True))
    if source == "heights":
        tracks.sightings["height"] = tracks.sightings["y"] / 5 * odd[tracks.sightings["track"] - 1]
    scale, came_from = fit_scale(tracks, people=True)
    assert came_from == source
    assert [scale.height_at(round(y * PIXEL)) / PIXEL for y in (60, 220)] == pytest.approx([12, 44], rel=0.05)


def test_a_view_from_above_is_flat():
    scale, _ = fit_scale(tracks_of(ordinary(100, seed=0)), people=True)
    assert scale.slope == 0
    assert scale.height_at_top / PIXEL == pytest.approx(HEIGHT, rel=0.05)


def test_each_place_has_its_own_habits():
    slow_lane = [walk((10, 200), (150, 200), 10, (310, 200), speed=0.6 * PACE)] * 30
    tracks = tracks_of([*ordinary(60, seed=0), *slow_lane])
    steps = steps_of(*tracks, FLAT)
    walks = Walks(steps, tracks.sightings["track"][steps["row"]])
    paces, impatience, remoteness, gates = fit_habits(walks, SIZE, FLAT, typical_pace(walks))
    assert paces[[10, 20], 5, 0] / ONE * HEIGHT == pytest.approx([PACE, 0.6 * PACE], rel=0.1)
    assert impatience[20, 15] < ONE / 2 < 0.95 * ONE < impatience[10, 15]
    assert remoteness[100, 80] == 0
    assert remoteness[110, 80] / REMOTE == pytest.approx(1, abs=0.25)  # 20 px from the slow lane
    assert gates[50, [12, 80, 153]].tolist() == [1, 0, 1]


def calibrated(peaks, walks_a_day=100, false_alarms_a_day=None):
    tracks = np.arange(peaks.shape[1])
    return calibrate(HeldOut(tracks, peaks, 0 * tracks, peaks, tracks < 0), 0, walks_a_day, false_alarms_a_day)


def rate_of(sensitivity, peaks):
    return alarmed(peaks, sensitivity.thresholds_at(sensitivity.walks_an_alarm)) / peaks.shape[1]


def heavy_tailed(random, tracks):
    return random.lognormal(10, 0.7, (len(DETECTORS), tracks)).astype(np.int32)


@pytest.mark.parametrize(("tracks", "most"), [(12, 13**-1 * len(DETECTORS)), (300, 0.01), (2000, 0.01)])
def test_false_alarms_on_unseen_tracks(tracks, most):
    random = np.random.default_rng(0)
    rates = [rate_of(calibrated(heavy_tailed(random, tracks)), heavy_tailed(random, 2000)) for _ in range(40)]
    assert 0.002 < np.mean(rates) <= most


@pytest.mark.parametrize(("tracks", "walks_an_alarm"), [(100, 100), (900, 300), (9000, 1000)])
def test_the_default_tightens_toward_one_a_day_as_far_as_the_tracks_allow(tracks, walks_an_alarm):
    assert calibrated(heavy_tailed(np.random.default_rng(0), tracks), 1000).walks_an_alarm == walks_an_alarm


@pytest.mark.parametrize("a_day", [2, 10, 40])
def test_the_sensitivity_asked_for_holds(a_day):
    random = np.random.default_rng(0)
    sensitivity = calibrated(heavy_tailed(random, 5000), 1000, a_day)
    assert a_day / 5 < 1000 * rate_of(sensitivity, heavy_tailed(random, 100_000)) <= a_day


def test_uniform_walks_leave_the_least_thresholds():
    assert calibrated(np.ones((len(DETECTORS), 50), np.int32)).thresholds_at(100).tolist() == list(LEAST.values())


@pytest.mark.parametrize(("speed", "tempo"), [(PACE, 1), (50, 1), (150, 8)])
def test_only_traffic_that_is_gone_in_seconds_is_slowed(speed, tempo):
    assert fit_tempo(tracks_of([walk((10, 100), (310, 100), speed=speed)] * 20)) == tempo


def test_training_draws_from_more_than_it_can_hold(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_STEPS", 2000)
    monkeypatch.setattr(fitting, "MOST_FITTED_STEPS", 1000)
    trained = fitting.fit_model(footage_of(ordinary(100, seed=0)), fitting.Wishes())
    assert 1800 < len(trained.walks.steps) <= 2000
    assert np.ptp(trained.walks.owners) > 70


def test_batches_hold_whole_tracks(monkeypatch):
    monkeypatch.setattr(recorded, "BATCH_STEPS", 200)
    tracks = tracks_of(ordinary(20, seed=0))
    batches = list(tracks.batches())
    assert len(batches) > 5
    assert sum(batch.number for batch in batches) == 20
    assert np.array_equal(np.concatenate([batch.sightings for batch in batches]), tracks.sightings)
