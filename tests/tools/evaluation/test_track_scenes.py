"""Scenes of track files, with labels and without."""

import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from lotwatch_edge.config import load_config
from lotwatch_edge.model.learned import DETECTORS
from lotwatch_hw.errors import InputError
from lotwatch_hw.frames import Size
from lotwatch_tools.evaluation.labelled import read_labels
from lotwatch_tools.evaluation.ranking import rank
from lotwatch_tools.evaluation.report import report
from lotwatch_tools.evaluation.results import evaluate_scenes
from lotwatch_tools.evaluation.scenes import find_scenes
from lotwatch_tools.evaluation.unlabelled import training_parts
from lotwatch_tools.evaluation.wrong_routes import spliced, turned_back, wrong_routes
from lotwatch_tools.tracks.scoring import Verdict
from tests.walks import HEIGHT, ordinary, plain_model, walk, write_tracks

SIZE = Size(320, 240)


def evaluate(*folders, model=None):
    scenes = [scene for folder in folders for scene in find_scenes(folder)]
    return evaluate_scenes(scenes, ["original"], None, load_config(None), model)


def route(*waypoints):
    times, x, y = walk(*waypoints)
    return np.column_stack((x, y, np.rint(times * 1000)))


@pytest.fixture
def labelled(tmp_path):
    write_tracks(tmp_path / "train.csv", dict(enumerate(ordinary(30, seed=1))), height=HEIGHT)
    loiterer = walk((10, 100), (150, 100), 90, (310, 100))
    write_tracks(tmp_path / "test.csv", {"a": loiterer, **dict(enumerate(ordinary(4, seed=2)))}, height=HEIGHT)
    (tmp_path / "labels.csv").write_text("track,unusual\n3,0\n2,0\na,1\n1,0\n0,0\n")
    return tmp_path


def test_a_labelled_scene_is_trained_and_scored(labelled, lotwatch):
    (scores,) = json.loads(lotwatch("evaluate", labelled, "--json").stdout)["labelled_tracks"]
    ranking = scores["ranking"]
    assert (ranking["auc"], ranking["detector_aucs"]["dwell"]) == (1, 1)
    assert (ranking["normal"]["tracks"], ranking["unusual"]) == (4, {"tracks": 1, "alarmed": 1, "share": 1})


def test_scenes_of_one_name_each_get_a_row(labelled):
    assert report(evaluate(labelled, labelled, model=plain_model())).count(labelled.name) == 2


def test_footage_only_passes_over_track_files(labelled, lotwatch):
    assert "leaves nothing" in lotwatch("evaluate", labelled, "--footage-only", status=2).stderr


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,1", "no label for track '0'"),
        ("a,maybe", "line 2: unusual is 'maybe'"),
        ("a,1\na,0", "line 3: .* labels otherwise"),
    ],
)
def test_faulty_labels_are_refused(labelled, rows, message):
    (labelled / "labels.csv").write_text(f"track,unusual\n{rows}\n")
    with pytest.raises(InputError, match=message):
        evaluate(labelled)


def test_labels_are_read_as_people_save_them(tmp_path):
    (tmp_path / "labels.csv").write_text("Tuesday\n\nUnusual;Track\nTRUE; 7\nno;8\n1.0;9\n0,00;10\n", "utf-8-sig")
    assert read_labels(tmp_path / "labels.csv") == {"7": True, "8": False, "9": True, "10": False}


def test_aucs_agree_with_scikit_learn_where_scores_tie():
    scores = np.random.default_rng(0).integers(0, 30, (60, len(DETECTORS))) / 30
    verdicts, labels = [Verdict(row.max(), tuple(row)) for row in scores], np.arange(60) >= 40
    ranking = rank(verdicts[:40], verdicts[40:])
    expected = [roc_auc_score(labels, column) for column in (scores.max(axis=1), *scores.T)]
    assert [ranking.auc, *ranking.detector_aucs.values()] == pytest.approx(expected)
    assert rank(verdicts, []).auc is None


def test_an_unlabelled_scene_judges_only_tracks_it_did_not_train_on(tmp_path):
    tracks = [*ordinary(20, seed=1), walk((10, 100), (150, 100), 90, (310, 100))]
    in_turn = {index: (times + 60 * index, x, y) for index, (times, x, y) in enumerate(tracks)}
    write_tracks(tmp_path / "tracks.csv", in_turn, height=HEIGHT)
    results = evaluate(tmp_path, model=plain_model())
    (scores,) = results.unlabelled_tracks
    assert [(split.training_tracks, split.unseen.tracks) for split in scores.splits] == [
        *((11, 10), (10, 11), (10, 11), (11, 10))
    ]
    first_half, second_half = (split.unseen.alarmed for split in scores.splits[2:])
    assert (first_half, second_half) == (1, 0)  # the loiterer comes last
    turned = scores.made_up_wrong_routes["turned back"]
    assert (turned.normal.tracks, turned.unusual.tracks) == (21, 21)
    assert "Made-up anomalies" in report(results)
    assert "--model was not used" in results.warnings[0]


def test_splits_go_by_time_and_not_by_id():
    parts = training_parts(np.arange(900.0)[::-1])
    assert np.flatnonzero(parts["first 300"]).tolist() == list(range(600, 900))
    assert np.flatnonzero(parts["300, spread evenly"]).tolist() == list(range(2, 900, 3))
    assert (parts["odd tracks"] != parts["even tracks"]).all()


def test_turned_and_spliced_routes_keep_their_pace():
    east, north_west = route((10, 100), (310, 100)), route((200, 200), (120, 0))
    back, (turning, _) = turned_back(east), spliced([east, north_west], SIZE)
    assert (back[-1, 0], back[:, 0].max()) == (10, pytest.approx(160, abs=2))
    assert turning[[0, -1], :2].ravel() == pytest.approx([10, 100, 120, 0], abs=3)
    for wrong in (back, turning):
        x, y, ms = np.diff(wrong, axis=0).T
        assert np.hypot(x, y) == pytest.approx(1.6)
        assert (ms == 100).all()


def test_routes_are_moved_only_onto_unused_ground():
    lanes = [route((10, y), (310, y)) for y in range(5, 240, 10)]
    alone, crowded = (wrong_routes(lanes[3:4], everyone, SIZE) for everyone in (lanes[3:4], lanes))
    assert (alone["mirrored"][0][0, 1], alone["shifted"][0][0, 1]) == (205, 65)
    assert crowded["mirrored"] == crowded["shifted"] == []


@pytest.mark.parametrize("beside", ["labels.csv", "walks.csv", "scores.csv"])
def test_tracks_that_may_be_unusual_are_not_taken_for_normal(tmp_path, beside):
    for name in ("tracks.csv", beside):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match="neither it nor a subfolder"):
        find_scenes(tmp_path)
