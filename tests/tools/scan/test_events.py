from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lotwatch_tools.scan.events import CLIP_S, find_events
from lotwatch_tools.scan.method import Verdicts
from lotwatch_tools.scan.report import COLUMNS, Timeline


def verdicts(scores):
    scores = np.array(scores, np.float32)
    return Verdicts(scores, scores >= 1, None, 1.0)


def test_short_pauses_do_not_end_an_event():
    scores = np.zeros(200)
    scores[[0, 15, 30, 100, 199]] = 1, 3, 1, 2, 1
    events = find_events(verdicts(scores), np.arange(200) / 10, 5)
    assert [event[:4] for event in events] == [(5, 1, 31, 16), (6, 101, 101, 101), (7, 200, 200, 200)]


@given(st.lists(st.tuples(st.sampled_from([0, 0, 0, 1, 2]), st.sampled_from([0.04, 0.1, 1, 9])), min_size=1))
def test_clips_are_short_hold_their_peaks_and_never_overlap(frames):
    scores, periods = zip(*frames, strict=True)
    times = np.cumsum(periods) - periods[0]
    events = find_events(verdicts(scores), times)
    assert sum(np.count_nonzero(scores[event.first - 1 : event.last]) for event in events) == np.count_nonzero(scores)
    assert all(event.peak in event.shown for event in events)
    assert all(times[event.shown[-1] - 1] - times[event.shown[0] - 1] <= CLIP_S + 1e-9 for event in events)
    assert all(one.shown.stop <= next_one.shown.start for one, next_one in pairwise(events))


def test_the_timeline_of_ten_hours_is_small_and_keeps_a_single_abnormal_frame():
    scores = np.random.default_rng(0).random(900_000) ** 999 * 0.9
    scores[450_001] = 1.5
    timeline = Timeline.of(verdicts(scores), np.arange(len(scores)) / 25, 36_000)
    assert len(timeline.scores) < 10 * COLUMNS
    assert timeline.abnormal == "M250 0H251V100H250z"
