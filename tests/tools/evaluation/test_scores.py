import cv2
import numpy as np
import pytest

from lotwatch_hw.errors import InputError
from lotwatch_hw.frames import Size
from lotwatch_tools.evaluation.boxes import make_boxes, read_truth
from lotwatch_tools.evaluation.masks import MaskTally, read_mask
from lotwatch_tools.evaluation.tracks import score_tracks


def walk(identity, frames, top=0, height=100, vehicle=False, scored=True):
    rows = [(frame, identity, 5 * frame, top, 30, height) for frame in frames]
    return make_boxes(np.array(rows, float), vehicle, scored)


def score(truth, tracked):
    return score_tracks(np.concatenate(truth), np.concatenate(tracked), last_frame=50, fps=10)


ALL, FIRST, SECOND = range(1, 41), range(1, 21), range(21, 41)


def test_masks_are_pooled_with_shadow_as_background_and_other_values_left_out():
    tally = MaskTally()
    tally.add(np.array([255, 255, 255, 0, 50, 170, 85]), np.array([255, 255, 0, 0, 255, 255, 255]))
    tally.add(np.array([255, 0]), np.array([0, 0]))
    scores = tally.scores()
    assert (scores.frames, scores.precision, scores.recall, scores.f) == (2, 2 / 3, 2 / 4, 4 / 7)


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_mask_saved_in_colour_keeps_its_values(tmp_path, channels):
    values = np.tile(np.array([0, 50, 85, 170, 255], np.uint8), (32, 8))
    cv2.imwrite(str(tmp_path / "1.png"), np.dstack([values, values, values, np.full_like(values, 255)][:channels]))
    assert (read_mask(tmp_path / "1.png", Size(40, 32)) == values).all()


def test_a_mask_of_another_size_is_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "1.png"), np.zeros((24, 32), np.uint8))
    with pytest.raises(InputError, match="32x24, the video 64x48"):
        read_mask(tmp_path / "1.png", Size(64, 48))


@pytest.mark.parametrize(("offset", "mota", "misses"), [(34, 1, 0), (36, -1, 40)])
def test_a_match_is_a_centre_within_035_true_heights(offset, mota, misses):
    scores = score([walk(1, ALL)], [walk(7, ALL, top=offset - 100, height=300)])
    assert (scores.mota, scores.misses, scores.false_boxes) == (mota, misses, misses)


def test_nothing_tracked_misses_everything():
    scores = score([walk(1, ALL)], [walk(1, [])])
    assert (scores.mota, scores.idf1, scores.misses, scores.walks.missed) == (0, 0, 40, 1)


def test_a_broken_track_is_a_switch_and_a_split_walk():
    scores = score([walk(1, ALL), walk(2, ALL, 500)], [walk(7, FIRST), walk(8, SECOND), walk(9, ALL, 500)])
    assert (scores.switches, scores.mota, scores.idf1) == (1, 1 - 1 / 80, 60 / 80)
    assert (scores.walks.split, scores.walks.one_track, scores.walks.one_track_share) == (1, 1, 0.5)


def test_a_track_that_jumps_to_another_walker_or_covers_little_is_not_one_track():
    truth = [walk(1, FIRST), walk(2, SECOND), walk(3, ALL, 500)]
    walks = score(truth, [walk(7, ALL), walk(8, range(1, 16), 500)]).walks
    assert (walks.shared, walks.missed, walks.one_track) == (2, 1, 0)


def test_unscored_boxes_are_neither_missed_nor_false_and_steal_no_match():
    truth = [walk(1, ALL), walk(2, ALL, 20, scored=False), walk(3, ALL, 500, scored=False)]
    scores = score(truth, [walk(7, ALL, 20), walk(8, FIRST, 500)])
    assert (scores.true_boxes, scores.mota, scores.idf1, scores.walks.one_track_share) == (40, 1, 1, 1)


def test_counts_set_true_against_tracked_for_people_and_vehicles():
    truth = [walk(1, ALL), walk(2, FIRST, 500, vehicle=True)]
    scores = score(truth, [walk(7, ALL), walk(8, range(1, 6), 500)])
    assert scores.people_counts == [[10, 0, 0], [0, 35, 5]]
    assert scores.vehicle_counts == [[30], [20]]
    assert scores.walks.one_track + scores.walks.missed == 1


def test_walks_csv_says_which_ids_are_vehicles(tmp_path):
    (tmp_path / "gt.txt").write_text("1,4,0,0,9,9,1\n1,5,0,0,9,9,1\n")
    (tmp_path / "walks.csv").write_text("track,kind\n4,person\n5,vehicle\n")
    assert read_truth(tmp_path / "gt.txt")["vehicle"].tolist() == [False, True]


def test_ground_truth_as_windows_saves_it(tmp_path):
    (tmp_path / "gt.txt").write_bytes(b"\xef\xbb\xbf1, 9, 10, 20, 30, 40, 1,-1\r\n\r\n,,,\r\n2,9,10,20,30,40,0\r\n")
    assert read_truth(tmp_path / "gt.txt").tolist() == [(1, 9, 25, 40, 30, 40, 0, 1), (2, 9, 25, 40, 30, 40, 0, 0)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no scored boxes"),
        ("1,1,0,0,9,9,1\n2,1,0,x,9,9,1", "line 2: top is 'x'"),
        ("1,1,0,0,9,9", "line 1: no scored"),
        ("1;1;0;0;9;9;1", "comma-separated"),
        ("0,1,0,0,9,9,1", "count from 1"),
        ("1,1,0,0,9,9,1\n1,1,5,5,9,9,1", "id 1 twice"),
    ],
)
def test_bad_ground_truth_is_refused(tmp_path, text, cause):
    (tmp_path / "gt.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_truth(tmp_path / "gt.txt")


def test_a_vehicles_track_follows_no_person():
    truth = [walk(1, ALL), walk(2, ALL, 500)]
    car = [walk(7, range(1, 4)), walk(7, range(4, 16), vehicle=True)]
    walks = score(truth, [*car, walk(8, range(16, 41)), walk(9, ALL, 500, vehicle=True)]).walks
    assert (walks.one_track, walks.split, walks.missed) == (1, 0, 1)


def test_a_persons_track_that_goes_on_with_a_car_is_shared():
    assert score([walk(1, FIRST), walk(2, SECOND, vehicle=True)], [walk(7, ALL)]).walks.shared == 1


@pytest.mark.parametrize(("frames", "missed"), [(9, 0), (10, 1)])
def test_a_walk_of_under_a_second_is_not_judged(frames, missed):
    scores = score([walk(1, ALL), walk(2, range(51 - frames, 51), 500)], [walk(7, ALL)])
    assert (scores.walks.missed, scores.misses) == (missed, frames)
