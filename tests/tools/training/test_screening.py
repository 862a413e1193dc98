import json

import numpy as np
import pytest

from lotwatch_tools.training.fitting import Wishes, fit_model
from tests.tools.training.test_train_and_score import rows_of
from tests.walks import footage_of, ordinary, walk, write_tracks

SHORT_CUT = walk((5, 40), (315, 40))


def prowler(random):
    visits = [[(x, 100), (x, 75), random.uniform(3, 6), (x, 100)] for x in sorted(random.uniform(40, 280, 3))]
    return walk((10, 100), *(point for visit in visits for point in visit), (310, 100))


def test_prowlers_among_the_training_tracks_are_set_aside_and_still_caught(lotwatch, tmp_path):
    random = np.random.default_rng(0)
    tracks = {track: path if track % 33 else prowler(random) for track, path in enumerate(ordinary(300, seed=1))}
    said = lotwatch("train", write_tracks(tmp_path / "t.csv", tracks), "--out", tmp_path / "m").stdout
    assert "Set aside: 10 atypical" in said
    later = write_tracks(tmp_path / "later.csv", {track: prowler(random) for track in range(20)})
    lotwatch("score", later, "--model", tmp_path / "m", "--out", tmp_path / "s.csv")
    assert {row["alarm"] for row in rows_of(tmp_path / "s.csv").values()} == {"1"}


def test_a_track_that_jumps_is_set_aside_as_broken():
    times, x, y = walk((10, 100), (310, 100))
    aside = fit_model(footage_of([*ordinary(50, seed=1), (times, x, y + 60 * (times > 9))]), Wishes()).aside
    assert {owner: why.kind for owner, why in aside.items()} == {51: "broken"}


@pytest.fixture
def train(lotwatch, tmp_path):
    file = write_tracks(tmp_path / "t.csv", dict(enumerate(ordinary(120, seed=1))) | {"warden": SHORT_CUT})
    return lambda *options, status=0: lotwatch("train", file, "--out", tmp_path / "m", *options, status=status)


def test_a_kept_track_makes_its_route_normal(lotwatch, train, tmp_path):
    for options, alarm in (((), "1"), (("--keep", "warden"), "0")):
        train(*options)
        lotwatch("score", tmp_path / "t.csv", "--model", tmp_path / "m", "--out", tmp_path / "s.csv")
        assert rows_of(tmp_path / "s.csv")["warden"]["alarm"] == alarm


def test_a_list_from_a_spreadsheet_drops_what_the_same_ids_drop_when_typed(lotwatch, train, tmp_path):
    train("--drop", "3,5, warden")
    typed = (tmp_path / "m").read_bytes()
    (tmp_path / "drop.csv").write_text("\ufeffBad ones\r\nNote;Track\r\nx;3\r\n;\r\n;5\r\ny;warden\r\n", "utf-8")
    assert "3 dropped" in train("--drop", tmp_path / "drop.csv").stdout
    assert (tmp_path / "m").read_bytes() == typed
    assert "warden" in json.dumps(json.loads(lotwatch("inspect", tmp_path / "m", "--json").stdout)["training"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--keep", "nobody"], "no input has a track 'nobody'"),
        (["--keep", "3", "--drop", "3"], "both"),
        (["--drop", "missing.txt"], "missing.txt: No such file"),
        (["--false-alarms-a-day", "0"], "--false-alarms-a-day"),
    ],
)
def test_bad_wishes_write_nothing(train, tmp_path, options, cause):
    assert cause in train(*options, status=2).stderr
    assert not (tmp_path / "m").exists()
