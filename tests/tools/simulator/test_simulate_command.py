import csv

import cv2
import numpy as np
import pytest

from lotwatch_hw.recording import Recording
from lotwatch_tools.simulator.simulation import Simulation

OPTIONS = ("--seconds", 30, "--fps", 5, "--seed", 3, "--unusual", 1, "--behaviour", "Runner")


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def out(lotwatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    assert "unusual: 1" in lotwatch("simulate", "--out", folder, "--masks", *OPTIONS).stdout
    return folder


def test_the_files_hold_what_the_python_interface_gives(out):
    shots = list(Simulation(30, fps=5, seed=3).populate(unusual=1, behaviours=["runner"]).shots())
    recording = Recording(out / "video.mp4")
    assert recording.fps == 5
    for shot, frame in zip(shots, recording, strict=True):
        assert cv2.absdiff(shot.frame.luma, frame.luma).mean() < 2.5
        assert np.array_equal(cv2.imread(str(out / f"masks/{frame.number:06d}.png"), 0), shot.mask)
    expected = [
        (shot.frame.number, truth.actor.track, *truth[1:5], truth.scored, *truth.ground, 0)
        for shot in shots
        for truth in shot.truths
    ]
    written = np.loadtxt(out / "gt.txt", delimiter=",")
    assert np.allclose(written, expected, atol=0.006)
    assert set(written[:, 6]) == {0, 1}


def test_walks_describe_the_tracks(out):
    tracks, walks = rows(out / "tracks.csv"), rows(out / "walks.csv")
    assert ",".join(tracks[0]) == "track,time,x,y,frame,left,top,width,height,kind"
    assert [walk["behaviour"] for walk in walks if walk["unusual"] == "1"] == ["runner"]
    assert {walk["track"] for walk in walks} == {row["track"] for row in tracks}
    for walk in walks:
        frames = [row["frame"] for row in tracks if row["track"] == walk["track"]]
        assert (frames[0], frames[-1]) == (walk["first_frame"], walk["last_frame"])


def test_a_second_run_is_identical_and_replaces_only_its_own_files(lotwatch, out, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    lotwatch("simulate", "--out", tmp_path, "--masks", *OPTIONS)
    assert (tmp_path / "video.mp4").read_bytes() == (out / "video.mp4").read_bytes()
    lotwatch("simulate", "--out", tmp_path, "--tracks-only", *OPTIONS)
    assert {path.name for path in tmp_path.iterdir()} == {"SIMULATED.txt", "notes.txt", "tracks.csv", "walks.csv"}
    assert (tmp_path / "tracks.csv").read_text() == (out / "tracks.csv").read_text()


def test_someone_elses_video_is_not_overwritten(lotwatch, tmp_path):
    (tmp_path / "video.mp4").write_text("mine")
    assert "would be lost" in lotwatch("simulate", "--out", tmp_path, status=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_conditions_are_laid_over_a_video(lotwatch, out, tmp_path):
    video = out / "video.mp4"
    lotwatch("simulate", "--over", video, "--condition", "night@10", "--out", tmp_path)
    light = [frame.luma.mean() for frame in Recording(tmp_path / "video.mp4")]
    assert len(light) == 150 and max(light[50:]) < 0.6 * min(light[:50])
    assert "replace" in lotwatch("simulate", "--over", video, "--condition", "rain", "--out", out, status=2).stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--size big", "--size"),
        ("--size 321x240", "even"),
        ("--seconds nan", "seconds"),
        ("--behaviour dancer", "prowler"),
        ("--condition fog", "rain"),
        ("--masks --tracks-only", "--masks"),
        ("--over missing.mp4 --condition rain", "missing.mp4"),
        ("--over missing.mp4 --condition rain --seconds 5", "--seconds"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(lotwatch, tmp_path, options, cause):
    assert cause in lotwatch("simulate", "--out", tmp_path / "out", *options.split(), status=2).stderr
    assert not (tmp_path / "out").exists()
