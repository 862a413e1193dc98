import json

import cv2
import numpy as np
import pytest

from lotwatch_hw.recording import Recording
from lotwatch_tools.evaluation.variants import shown
from tests.videos import write_video


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """Someone crosses the left half of an empty yard, so a result carried back wrongly would miss."""
    scene = tmp_path_factory.mktemp("data") / "yard"
    (scene / "masks").mkdir(parents=True)
    (scene.parent / "unlabelled").mkdir()
    yard = cv2.resize(np.random.default_rng(0).integers(150, 190, (60, 80), np.uint8), (320, 240))
    pictures, boxes = [], []
    for number in range(1, 121):
        mask = np.zeros_like(yard)
        if 20 < number <= 90:
            left = 2 * (number - 21)
            mask[120:168, left : left + 18] = 255
            boxes.append(f"{number},1,{left},120,18,48,1,-1,-1,-1")
        if number in (45, 50, 70):
            cv2.imwrite(str(scene / f"masks/{number:06d}.png"), mask)
        pictures.append(cv2.cvtColor(np.where(mask, 30, yard), cv2.COLOR_GRAY2BGR))
    write_video(scene / "video.mkv", pictures, "ffv1")
    (scene / "gt.txt").write_text("\n".join(boxes))
    return scene


@pytest.fixture(scope="module")
def evaluations(scene, lotwatch):
    variants = [f"--variant={name}" for name in ("original", "mirrored", "reversed", "half")]
    return json.loads(lotwatch("evaluate", scene.parent, *variants, "--json").stdout)["evaluations"]


def test_every_variant_is_scored_against_the_same_truth(evaluations):
    assert [run["variant"] for run in evaluations] == ["original", "mirrored", "reversed", "half"]
    for run in evaluations:
        assert (run["scene"], run["masks"]["frames"], run["tracks"]["true_boxes"]) == ("yard", 3, 70)
        assert min(run["masks"]["f"], run["tracks"]["idf1"]) > 0.6


def test_variants_really_change_the_footage(scene):
    def seen(variant):
        return list(shown(Recording(scene / "video.mkv"), variant)[1])

    original, backward = seen("original"), seen("reversed")
    assert (seen("mirrored")[40].luma == original[40].luma[:, ::-1]).all()
    assert (backward[40].yuv == original[-41].yuv).all()
    assert (backward[40].number, backward[40].time) == (80, pytest.approx(4))
    assert seen("half")[0].luma.shape == (120, 160)


def test_a_replay_scores_the_same_as_the_pipeline(scene, evaluations, lotwatch, tmp_path):
    lotwatch("replay", scene / "video.mkv", "--out", tmp_path, "--masks")
    (replayed,) = json.loads(lotwatch("evaluate", scene, "--replay", tmp_path, "--json").stdout)["evaluations"]
    assert replayed == {**evaluations[0], "variant": "replay"}


def test_the_simulators_own_truth_scores_full_marks(lotwatch, tmp_path):
    lotwatch("simulate", "--out", tmp_path, "--seconds", 30, "--unusual", 0, "--walks-per-minute", 20, "--masks")
    rows = [line.split() for line in lotwatch("evaluate", tmp_path, "--replay", tmp_path).stdout.splitlines()]
    masks, tracks, walks = (row[2:] for row in rows if row[:2] == [tmp_path.name, "replay"])
    assert (masks[0], masks[2], tracks[:2], walks[0]) == ("300", "1.000", ["1.000", "1.000"], "100.0%")


def test_a_folder_without_truth_exits_2(scene, lotwatch):
    assert "gt.txt" in lotwatch("evaluate", scene.parent / "unlabelled", status=2).stderr
