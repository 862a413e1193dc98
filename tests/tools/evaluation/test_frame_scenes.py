import csv
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.metrics import auc, roc_auc_score

from lotwatch_edge.config import Config
from lotwatch_hw.errors import InputError
from lotwatch_tools.evaluation.frame_rates import FrameRates, Judged
from lotwatch_tools.evaluation.frames import Trials, evaluate_frames
from lotwatch_tools.evaluation.report import report
from lotwatch_tools.evaluation.results import Results
from lotwatch_tools.evaluation.scenes import find_scenes
from lotwatch_tools.scan.archive import Archive, Choices
from lotwatch_tools.scan.run import scan_archive
from tests.tools.scan.crowds import crowd
from tests.videos import write_video


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    scene = tmp_path_factory.mktemp("data") / "<yard> & lane"
    (scene / "test").mkdir(parents=True)
    write_video(scene / "test/a.mp4", crowd(90, range(50, 80)))
    write_video(scene / "test/b.mp4", [picture[::-1].copy() for picture in crowd(10, yard=1)])
    write_video(scene / "test/c.mp4", [picture // 2 for picture in crowd(90)])
    (scene / "abnormal.csv").write_text("video,first,last\na.mp4,50,60\na.mp4,61,79\n")
    return scene


@pytest.fixture(scope="module")
def scores(scene, lotwatch):
    printed = lotwatch("evaluate", scene.parent, "--paper", "--json", "--roc", scene / "plots/roc.svg").stdout
    return json.loads(printed)["labelled_frames"][0]


@pytest.mark.parametrize("decimals", [0, 6])
def test_pooled_figures_agree_with_a_library(decimals):
    random = np.random.default_rng(0)
    truth = random.random(20_000) < 0.3
    scores = random.normal(truth, 1).round(decimals)
    parts = (np.array_split(column, 3) for column in (truth, scores >= 1, scores))
    rates = FrameRates.pooled(map(Judged, *parts))
    assert (rates.tpr, rates.fpr) == ((scores[truth] >= 1).mean(), (scores[~truth] >= 1).mean())
    assert rates.auc == pytest.approx(roc_auc_score(truth, scores))
    assert auc(*zip(*rates.roc, strict=True)) == pytest.approx(rates.auc, abs=0.001)
    assert (rates.roc[0], rates.roc[-1]) == ((0, 0), (1, 1))
    assert len(rates.roc) < 1000


def test_videos_are_grouped_by_background_whatever_their_exposure(scores):
    assert scores["views"] == [["a.mp4", "c.mp4"], ["b.mp4"]]


def test_the_figures_are_those_of_what_scan_writes(scene, scores, tmp_path):
    frames = []
    for view in scores["views"]:
        scan_archive(Archive.find([scene / "test" / name for name in view]), Choices(), tmp_path)
        frames += csv.DictReader((tmp_path / "frames.csv").read_text().splitlines())
    truth = np.array([row["video"] == "a.mp4" and 50 <= int(row["frame"]) <= 79 for row in frames])
    abnormal = np.array([row["abnormal"] == "1" for row in frames])
    rates = scores["methods"]["scan"]
    assert (rates["abnormal_frames"], rates["normal_frames"]) == (30, 160)
    assert (rates["tpr"], rates["fpr"]) == (abnormal[truth].mean(), abnormal[~truth].mean())
    assert rates["accuracy"] == (abnormal == truth).mean()
    assert rates["auc"] == pytest.approx(roc_auc_score(truth, [float(row["score"]) for row in frames]), abs=0.01)


def test_both_published_variants_are_scored_and_every_method_is_plotted(scene, scores):
    methods = scores["methods"]
    assert methods["scan --paper"]["tpr"] > 0.8
    assert methods["scan --paper"]["fpr"] < methods["scan --paper --no-ambiguous"]["fpr"]
    texts = {text.text for text in ElementTree.parse(scene / "plots/roc.svg").iterfind(".//{*}text")}
    assert {scene.name, *(f"{name}: AUC {rates['auc']:.3f}" for name, rates in methods.items())} <= texts


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b.mp4,1,2", "no videos called 'b.mp4'"),
        ("a.mp4,0,2", "no range of frames from 1 to 5"),
        ("a.mp4,3,6", "no range of frames from 1 to 5"),
        ("a.mp4,3,2", "no range"),
        ("a.mp4,3,end", "last is 'end'"),
    ],
)
def test_bad_labels_are_refused_by_line(row, cause, tmp_path):
    with pytest.raises(InputError, match=f"abnormal.csv: line 2: .*{cause}"):
        evaluate_short_scene(tmp_path, row)


def test_a_scene_with_no_abnormal_frame_has_no_tpr(tmp_path):
    table = report(Results(labelled_frames=[evaluate_short_scene(tmp_path, "")]))
    assert table.splitlines()[3].split()[1:] == ["scan", "0", "5", "-", "0.000", "1.000", "-"]


def evaluate_short_scene(folder, row):
    (folder / "test").mkdir()
    write_video(folder / "test/a.mp4", crowd(5))
    (folder / "abnormal.csv").write_text(f"video,first,last\n{row}\n")
    return evaluate_frames(*find_scenes(folder), Trials(), Config(), None, [])


def test_the_plot_must_be_svg(scene, lotwatch):
    assert "ends in .svg" in lotwatch("evaluate", scene, "--roc", scene / "roc.png", status=2).stderr
