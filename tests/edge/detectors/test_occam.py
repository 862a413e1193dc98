"""The live detector, through the whole pipeline."""

import csv
from itertools import islice

import numpy as np
import pytest

from lotwatch_edge.config import Config
from lotwatch_edge.detectors.flow import FlowMap
from lotwatch_edge.detectors.settings import AlarmSettings
from lotwatch_edge.model.remembered import FILE_NAME, Remembered
from lotwatch_edge.pipeline import Pipeline
from lotwatch_hw.frames import Frame, Geometry, Size
from lotwatch_hw.recording import Recording
from lotwatch_tools.simulator.simulation import Simulation
from tests.drifting import SIZE, film
from tests.walks import plain_model

GEOMETRY = Geometry.of(SIZE)
RUNNER = [(1, (20, 120), (70, 0))]


def watch(frames, flow=None, model=None, geometry=GEOMETRY, **settings):
    pipeline = Pipeline(geometry, Config(alarms=AlarmSettings(**settings)), model, flow)
    return [incident for frame in frames for incident in pipeline.process(frame).incidents], pipeline.flow


@pytest.fixture(scope="module")
def flow():
    """Of two minutes in which sixty walk east."""
    random = np.random.default_rng(0)
    walkers = [(2 * turn + 1, (10, random.uniform(110, 130)), (random.uniform(20, 26), 0)) for turn in range(60)]
    incidents, learned = watch(film(130, walkers))
    assert incidents == []
    return learned


@pytest.mark.parametrize(
    ("figures", "kinds"),
    [
        pytest.param([(1, (20, 120), (25, 0))], [], id="walker"),
        pytest.param(RUNNER, ["running"], id="runner"),
        pytest.param([(1, (300, 120), (-23, 0))], ["wrong_way"], id="against the flow"),
        pytest.param([(1, (140, 110), (-70, 0)), (1, (180, 130), (70, 0)), (1, (160, 80), (50, -20))], ["scattering"]),
    ],
)
def test_one_alarm_names_the_motion_with_no_model(flow, figures, kinds):
    assert [incident.kind for incident in watch(film(8, figures), flow)[0]] == kinds


def test_the_alarm_is_about_the_runner(flow):
    (incident,), _ = watch(film(6, [*RUNNER, (1, (200, 60), (22, 0))]), flow)
    left, top, width, height = incident.box
    assert (left + width / 2, top + height / 2) == pytest.approx((20 + 70 * (incident.time - 1), 120), abs=12)
    assert incident.score >= 1


def test_a_runner_whom_the_model_sees_too_causes_one_alarm(flow):
    for motion, words in ((False, "Moving"), (True, "Running or riding")):
        (incident,), _ = watch(film(7, [(1, (20, 120), (50, 0))]), flow, plain_model(height=36), unusual_motion=motion)
        assert words in incident.reason
    assert watch(film(6, RUNNER), flow, unusual_motion=False)[0] == []


def test_what_keeps_happening_becomes_usual(flow):
    incidents, _ = watch(film(240, [(1 + 14 * turn, (20, 120), (55, 0)) for turn in range(17)]), flow)
    assert incidents[0].time < 10
    assert incidents[-1].time < 210


def test_it_forgets_slowly(flow):
    fading = FlowMap(SIZE, flow)
    for _ in range(24):
        fading.forget(256)
    assert 0.85 < fading.flow.speeds.sum() / flow.speeds.sum() < 0.95


def test_it_survives_a_restart_but_not_damage_or_another_view(flow, tmp_path, caplog):
    Remembered(tmp_path, SIZE).close(flow)
    assert len(watch(film(6, RUNNER), Remembered(tmp_path, SIZE).recall(plain_model()))[0]) == 1
    assert Remembered(tmp_path, Size(1280, 720)).recall(None) is None
    (tmp_path / FILE_NAME).write_bytes((tmp_path / FILE_NAME).read_bytes()[:-9] + bytes(9))
    assert Remembered(tmp_path, SIZE).recall(None) is None
    assert "learned afresh" in caplog.text


def test_a_new_model_trained_on_video_replaces_what_was_learned(flow, tmp_path):
    model, doubled = plain_model(flow), flow.plus(flow)
    Remembered(tmp_path, SIZE).close(doubled)
    remembered = Remembered(tmp_path, SIZE)
    assert np.array_equal(remembered.recall(model).speeds, flow.speeds)
    remembered.close(doubled)
    assert np.array_equal(Remembered(tmp_path, SIZE).recall(model).speeds, doubled.speeds)


def test_a_simulated_car_parks_first_minutes_are_quiet():
    scene = Simulation(240, seed=5, layout=2).populate(unusual=0)
    assert sum(actor.behaviour in ("arriving", "leaving", "drop-off") for actor in scene.script.actors) >= 3
    assert watch(scene)[0] == []


@pytest.mark.parametrize("clip", ["01.mp4", "03.mp4", "08.mp4"])
def test_a_real_crowd_scattering_is_one_alarm_with_no_model(data, clip):
    recording = Recording(data / "umn/test" / clip)
    with (data / "umn/abnormal.csv").open() as file:
        (truth,) = (row for row in csv.DictReader(file) if row["video"] == clip)
    (incident,), _ = watch(recording, geometry=recording.geometry)
    assert int(truth["first"]) - recording.fps <= incident.frame <= int(truth["last"])


@pytest.mark.parametrize("video", ["cdnet-highway/video.mp4", "unlabelled/shaking-camera.mp4"])
def test_real_traffic_and_shake_are_quiet(data, video):
    recording = Recording(data / video)
    assert watch(recording, geometry=recording.geometry)[0] == []


def real_walk(data):
    """A few seconds in which people walk one way."""
    recording = Recording(data / "pets2001-carpark/video.mp4")
    return [frame.yuv for frame in islice(recording, 730, 785)], recording


def test_a_real_walker_played_backwards_goes_the_wrong_way(data):
    pictures, recording = real_walk(data)
    played = 40 * pictures + pictures[::-1]
    incidents, _ = watch(Frame(index + 1, index / recording.fps, yuv) for index, yuv in enumerate(played))
    assert [(one.kind, one.frame > 40 * len(pictures)) for one in incidents] == [("wrong_way", True)]
