"""Alarms set against made-up ground truth, at 10 frames a second."""

import numpy as np
import pytest

from lotwatch_edge.alarms.incident import Incident
from lotwatch_hw.errors import InputError
from lotwatch_tools.evaluation.alarms import Contribution, score_alarms
from lotwatch_tools.evaluation.boxes import make_boxes
from lotwatch_tools.evaluation.following import Following
from lotwatch_tools.evaluation.outcomes import Hindsight, find_outcomes
from lotwatch_tools.evaluation.walks import Walk, read_walks
from lotwatch_tools.evaluation.watching import Clip, watching

FIRST, LAST = 101, 400
NORMAL, PROWLER = Walk(False, "walker", False, FIRST, LAST), Walk(False, "prowler", True, FIRST, LAST)
DRIVE = Walk(True, "arriving", False, FIRST, LAST)


def boxes(identity, lane, first=FIRST, last=LAST, **sort):
    """Lanes are five heights apart."""
    rows = [(frame, identity, frame / 2, 200 * lane, 15, 40) for frame in range(first, last + 1)]
    return make_boxes(np.array(rows), **{"vehicle": False, **sort})


def alarm(track, frame, kind="loitering"):
    return Incident(frame, (frame - 1) / 10, kind, "", 1.0, None, track)


def outcomes(walks, alarms, truth=None, tracked=None, hindsight=None):
    """Unless given, walk N keeps to lane N, and track 10 + N follows it exactly."""
    truth = truth or [boxes(identity, identity, vehicle=walk.vehicle) for identity, walk in walks.items()]
    tracked = tracked or [boxes(10 + identity, identity) for identity in walks]
    following = Following(np.concatenate(truth), np.concatenate(tracked), 10)
    return find_outcomes(alarms, walks, following, 1000, hindsight)


def score(*arguments, **options):
    return score_alarms([outcomes(*arguments, **options)])


def test_walks_count_once_and_every_wrong_alarm_is_false():
    walks = {1: PROWLER, 2: PROWLER, 3: NORMAL, 4: NORMAL, 5: DRIVE}
    alarms = [alarm(11, 300, "later"), alarm(11, 221), alarm(13, 200), alarm(13, 300), alarm(15, 200), alarm(None, 900)]
    scores = score(walks, alarms)
    assert (scores.unusual.walks, scores.unusual.caught, scores.unusual.kinds) == (2, 1, {"loitering": 1})
    assert (scores.unusual.median_delay_s, scores.unusual.in_time) == (12, 1)
    assert (scores.normal_walks, scores.normal_walks_alarmed) == (2, 1)
    assert (scores.normal_drives, scores.normal_drives_alarmed, scores.alarms_on_nobody) == (1, 1, 1)
    assert (scores.false_alarms, scores.false_share, scores.second_alarms) == (4, 2, 2)
    assert scores.causes == {"tracking_failure": 2, "low_representation": 2, "interaction": 0}


def test_an_alarm_elsewhere_does_not_catch_a_prowler():
    scores = score({1: PROWLER}, [alarm(12, 200)], tracked=[boxes(11, 1), boxes(12, 2)])
    assert (scores.unusual.caught, scores.alarms_on_nobody) == (0, 1)


def test_an_alarm_is_about_whoever_its_track_followed_lately():
    swapped = [boxes(11, 1, last=250), boxes(11, 2, first=251)]
    early, late = (score({1: PROWLER, 2: NORMAL}, [alarm(11, frame)], tracked=swapped) for frame in (260, 300))
    assert (early.unusual.caught, early.false_alarms) == (1, 0)
    assert (late.unusual.caught, late.causes["tracking_failure"]) == (0, 1)


def test_a_person_in_front_of_a_car_is_the_subject():
    truth = [boxes(1, 1.05), boxes(2, 1, vehicle=True)]
    assert score({1: PROWLER, 2: DRIVE}, [alarm(11, 200)], truth, [boxes(11, 1)]).unusual.caught == 1


@pytest.mark.parametrize(
    ("tracked", "other_lane", "novel", "cause"),
    [
        ([boxes(11, 1)], 2, [], "low_representation"),
        ([boxes(11, 1)], 1.2, [], "interaction"),
        ([boxes(11, 1, first=250)], 2, [], "tracking_failure"),
        ([boxes(11, 3, last=200), boxes(11, 1, first=201)], 2, [], "tracking_failure"),
        ([boxes(11, 2, last=115), boxes(11, 1, first=116)], 2, [], "tracking_failure"),
        ([boxes(11, 1, first=250)], 2, [1], "low_representation"),
    ],
    ids=["faithful", "in company", "late", "strayed", "mixed", "late, but the true path is novel too"],
)
def test_the_cause_of_a_false_alarm(tracked, other_lane, novel, cause):
    truth = [boxes(1, 1), boxes(2, other_lane)]
    found = outcomes({1: NORMAL, 2: NORMAL}, [alarm(11, 300)], truth, tracked, Hindsight({}, novel))
    assert [(raised.subject, raised.cause) for raised in found.raised] == [(1, cause)]


def test_late_alarms_and_hidden_walks_are_told_apart():
    truth = [boxes(1, 1), boxes(2, 2, scored=False), boxes(3, 3)]
    catch = score(dict.fromkeys((1, 2, 3), PROWLER), [alarm(11, LAST + 11)], truth).unusual
    assert (catch.caught, catch.in_time, catch.worst_delay_s, catch.missed_out_of_sight) == (1, 0, 31, 1)


def test_each_detectors_contribution():
    alone = {"sofm": {11: 20.0, 12: 20.0, 13: 20.0}, "dwell": {11: 30.0}, "speed": {}}
    scores = score({1: PROWLER, 2: PROWLER, 3: NORMAL}, [], hindsight=Hindsight(alone, []))
    assert scores.detectors == {
        "sofm": Contribution(catches_alone=2, only_it_catches=1, false_alarms=1),
        "dwell": Contribution(1, 0, 0),
        "speed": Contribution(0, 0, 0),
    }


def test_scenes_are_pooled_by_their_counts():
    quiet = outcomes({1: NORMAL, 2: NORMAL, 3: NORMAL, 4: PROWLER}, [alarm(14, 301)])
    noisy = outcomes({1: NORMAL}, [alarm(11, 301)])
    scores = score_alarms([quiet, noisy])
    assert (scores.false_share, scores.footage_s, scores.detectors) == (1 / 4, 200, None)
    # Each clip runs from the arrival at 10 s to 5 s after the alarm at 30 s.
    assert (scores.watching.covered_share, scores.watching_false.covered_share) == (50 / 200, 25 / 200)


def test_overlapping_clips_are_covered_once_but_each_is_played():
    clips = [Clip.of(20, 50, 100), Clip.of(44, 45, 100), Clip.of(0, 3, 100), Clip.of(97, 98, 100)]
    watched = watching([clips], 100)
    assert (watched.covered_s, watched.playing_s) == (35 + 8 + 12, (20 / 5 + 15) + 15 + 8 + 12)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2,0,1,9", "no row for track 1"),
        ("1,0,1,9\n1,1,1,9", "line 3: a second row"),
        ("1,maybe,1,9", "line 2: unusual is 'maybe'"),
    ],
)
def test_faulty_walks_are_refused(tmp_path, rows, message):
    (tmp_path / "walks.csv").write_text(f"track,unusual,first_frame,last_frame\n{rows}\n")
    with pytest.raises(InputError, match=message):
        read_walks(tmp_path / "walks.csv", boxes(1, 1))
