import numpy as np
import pytest

from lotwatch_edge.detectors.fixed import ONE
from lotwatch_edge.detectors.motion import steps_of
from lotwatch_edge.sightings import PICTURE
from lotwatch_hw.frames import Size
from lotwatch_tools.tracks import recorded
from lotwatch_tools.tracks.recorded import Tracks
from lotwatch_tools.training import fitting
from lotwatch_tools.training.calibration import LEAST, calibrate
from lotwatch_tools.training.habits import fit_habits, typical_pace
from lotwatch_tools.training.inputs import Footage
from lotwatch_tools.training.kohonen import organise
from lotwatch_tools.training.scale import fit_scale
from lotwatch_tools.training.walks import Walks
from tests.walks import FLAT, HEIGHT, PACE, WIDTH, ordinary, sightings, walk

SIZE = Size(320, 240)
PIXEL = PICTURE / WIDTH


def tracks_of(paths):
    return Tracks.joined([Tracks(*sightings(path)) for path in paths])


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
    paces, impatience, remoteness = fit_habits(walks, SIZE, FLAT, typical_pace(walks))
    assert paces[[10, 20], 5, 0] / ONE * HEIGHT == pytest.approx([PACE, 0.6 * PACE], rel=0.1)
    assert impatience[20, 15] < ONE / 2 < 0.95 * ONE < impatience[10, 15]
    assert remoteness[60, 48] == 0
    assert remoteness[66, 48] / ONE == pytest.approx(1, abs=0.25)  # 20 px from the slow lane


@pytest.mark.parametrize(("tracks", "most"), [(12, 0.12), (100, 0.025), (2000, 0.013)])
def test_false_alarms_on_unseen_tracks(tracks, most):
    random, rates = np.random.default_rng(0), []
    for _ in range(40):
        peaks = random.gamma(3, 20_000, (4, tracks + 2000)).astype(np.int32)
        calibration = calibrate(peaks[:, :tracks])
        assert calibration.alarmed <= tracks // 100
        rates.append(calibration._replace(peaks=peaks[:, tracks:]).alarmed / 2000)
    assert 0.005 < np.mean(rates) < most


@pytest.mark.parametrize(("tracks", "wild"), [(12, 1), (100, 5), (300, 1)])
def test_wild_tracks_are_counted_but_set_no_threshold(tracks, wild):
    peaks = np.random.default_rng(0).gamma(3, 20_000, (4, tracks)).astype(np.int32)
    peaks[3, :wild] = 10_000_000
    calibration = calibrate(peaks)
    assert max(calibration.thresholds.values()) < 400_000
    assert calibration.alarmed >= calibration.wild == wild


def test_uniform_walks_leave_the_least_thresholds():
    assert calibrate(np.ones((4, 50), np.int32)).thresholds == LEAST


def test_training_draws_from_more_than_it_can_hold(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_STEPS", 2000)
    monkeypatch.setattr(fitting, "MOST_FITTED_STEPS", 1000)
    trained = fitting.fit_model(Footage("t", tracks_of(ordinary(100, seed=0)), SIZE, True, None, []), None)
    assert 1800 < len(trained.walks.steps) <= 2000
    assert np.ptp(trained.walks.owners) > 70


def test_batches_hold_whole_tracks(monkeypatch):
    monkeypatch.setattr(recorded, "BATCH_STEPS", 200)
    tracks = tracks_of(ordinary(20, seed=0))
    batches = list(tracks.batches())
    assert len(batches) > 5
    assert sum(batch.number for batch in batches) == 20
    assert np.array_equal(np.concatenate([batch.sightings for batch in batches]), tracks.sightings)
