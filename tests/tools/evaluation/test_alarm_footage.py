"""From a video and a file of training tracks to the paper's tables."""

import shutil

import cv2
import numpy as np
import pytest

from lotwatch_edge.config import load_config
from lotwatch_edge.model.file import encode_model, load_model
from lotwatch_hw.errors import InputError
from lotwatch_hw.frames import Size
from lotwatch_tools.evaluation.judging import footage_of, train
from lotwatch_tools.evaluation.report import report
from lotwatch_tools.evaluation.results import evaluate_scenes
from lotwatch_tools.evaluation.scenes import find_scenes
from tests.videos import write_video
from tests.walks import HEIGHT, PACE, ordinary, plain_model, write_tracks

CONFIG = load_config(None)
FIRST, LAST = 21, 200


def evaluate(scene, variants=("original",), replay=None, model=None):
    return evaluate_scenes(find_scenes(scene), variants, replay, CONFIG, model)


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """One person keeps to the usual eastward lane; the other walks where nobody does."""
    scene = tmp_path_factory.mktemp("yard")
    yard = cv2.resize(np.random.default_rng(0).integers(150, 190, (60, 80), np.uint8), (320, 240))
    pictures, boxes = [], []
    for number in range(1, LAST + 1):
        picture = yard.copy()
        for identity, top in ((1, 90), (2, 20)) if number >= FIRST else ():
            left = 6 + round(PACE * (number - FIRST) / 10)
            picture[top : top + HEIGHT, left : left + 8] = 30
            boxes.append(f"{number},{identity},{left},{top},8,{HEIGHT},1")
        pictures.append(cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR))
    write_video(scene / "video.mkv", pictures, "ffv1")
    (scene / "gt.txt").write_text("\n".join(boxes))
    (scene / "walks.csv").write_text(
        f"track,behaviour,unusual,first_frame,last_frame\n1,walker,0,{FIRST},{LAST}\n2,off-path,1,{FIRST},{LAST}\n"
    )
    write_tracks(scene / "train.csv", dict(enumerate(ordinary(30, seed=1))), height=HEIGHT)
    return scene


@pytest.fixture(scope="module")
def results(scene):
    return evaluate(scene, ("original", "mirrored"))


@pytest.fixture(scope="module")
def replayed(scene, lotwatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("replayed")
    model = train(footage_of(scene / "train.csv", CONFIG, Size(320, 240)), CONFIG)
    (folder / "yard.model").write_bytes(encode_model(model.facts, model.learned))
    lotwatch("replay", scene / "video.mkv", "--model", folder / "yard.model", "--out", folder / "out")
    return folder / "out", load_model(folder / "yard.model")


def test_a_scene_trains_its_own_model_and_credits_the_right_detector(results):
    original, mirrored = (run.alarms for run in results.evaluations)
    assert (original.unusual.caught, original.normal_walks, original.false_alarms) == (1, 1, 0)
    assert (original.detectors["ground"].catches_alone, original.detectors["dwell"].catches_alone) == (1, 0)
    assert mirrored is None


def test_the_report_has_the_papers_tables(results):
    tables = {table.split(":")[0]: table.splitlines()[3:] for table in report(results).split("\n\n")}
    verdicts, causes, delays, watched, detectors = (
        [row.split() for row in tables[title]]
        for title in (
            "Events by verdict (the paper's Table 2)",
            "False alarms by cause (the paper's Table 3)",
            "Catch and delay to alarm",
            "Footage to watch, of 20 s",
            "Each detector's contribution",
        )
    )
    alarms = results.pooled_alarms["original"]
    assert (verdicts[0], verdicts[3]) == (["normal", "1", "0"], ["unusual", "0", "1"])
    assert [row[-1] for row in causes] == ["0", "0", "0"]
    assert delays[0][:6] == ["off-path", "1", "1", "0", "1", f"{alarms.unusual.median_delay_s:.1f}"]
    assert [row[1] for row in watched] == [f"{alarms.watching.covered_s:.0f}", "0"]
    assert ["dwell", "0", "0", "0"] in detectors


def test_a_replays_alarms_score_the_same_as_the_pipelines(scene, results, replayed):
    out, model = replayed
    assert evaluate(scene, replay=out, model=model).pooled_alarms["replay"] == results.pooled_alarms["original"]
    without_model = evaluate(scene, replay=out).pooled_alarms["replay"]
    assert (without_model.unusual.caught, without_model.detectors) == (1, None)


def test_a_replay_by_another_model_is_refused(scene, replayed):
    with pytest.raises(InputError, match="not raised by plain"):
        evaluate(scene, replay=replayed[0], model=plain_model())


def test_without_a_model_it_says_how_to_get_alarms_scored(scene, tmp_path):
    results = evaluate(shutil.copytree(scene, tmp_path / "bare", ignore=shutil.ignore_patterns("train.csv")))
    assert not results.pooled_alarms
    assert ["--model" in warning for warning in results.warnings] == [True]
