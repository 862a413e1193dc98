from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lotwatch_hw.timeline import SLACK, LiveTimeline, Timeline


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        pytest.param([7, 7.1, 7.5, 67], [0, 0.1, 0.5, 60], id="late start, pauses"),
        pytest.param([None, None, 5, None, 5.4], [0, 0.1, 0.2, 0.3, 0.6], id="missing"),
        pytest.param([0, 0.1, 0.1, 0.15, 0.4], [0, 0.1, 0.2, 0.3, 0.4], id="a burst leaves no drift"),
        pytest.param([50, 50.1, 3, 50.3], [0, 0.1, 0.2, 0.3], id="one backward"),
        pytest.param([50, 50.1, 9e9, 50.3], [0, 0.1, 0.2, 0.3], id="one wild"),
        pytest.param([50, 50.1, 0, 0.3, 0.5], [0, 0.1, 0.2, 0.5, 0.7], id="restart"),
    ],
)
def test_times_follow_the_stamps_that_can_be_right(stamps, times):
    timeline = Timeline(10)
    assert [timeline.place(stamp) for stamp in stamps] == pytest.approx(times)


@given(st.lists(st.none() | st.floats(-1e9, 1e9) | st.floats(0, 3), min_size=1))
def test_times_start_at_zero_and_rise(stamps):
    timeline = Timeline(25)
    times = [timeline.place(stamp) for stamp in stamps]
    assert times[0] == 0
    assert all(earlier < later for earlier, later in pairwise(times))


@pytest.mark.parametrize(
    ("stamps", "arrivals", "times"),
    [
        pytest.param([7, 7.1, 7.2, 7.3], [50, 50.3, 50.3, 50.3], [0, 0.1, 0.2, 0.3], id="a burst"),
        pytest.param([7, 7.1, 3607, 3607.1], [50, 50.1, 50.2, 50.35], [0, 0.1, 0.2, 0.3], id="the clock is set"),
        pytest.param([7, 7.1, 0, 0.1], [50, 50.1, 50.2, 50.35], [0, 0.1, 0.2, 0.3], id="the clock restarts"),
        pytest.param([None, None, 4, 4], [50, 50.1, 50.2, 50.3], [0, 0.1, 0.2, 0.3], id="missing or stuck"),
    ],
)
def test_live_times_follow_the_stamps_that_agree_with_the_clock(stamps, arrivals, times):
    assert list(map(LiveTimeline().place, stamps, arrivals)) == pytest.approx(times)


@pytest.mark.parametrize("speed", [0.5, 0.999, 1.001, 2])
def test_live_times_rise_and_stay_near_the_clock_when_stamps_drift(speed):
    timeline = LiveTimeline()
    times = [timeline.place(speed * second, second) for second in range(20_000)]
    assert all(earlier < later for earlier, later in pairwise(times))
    assert abs(times[-1] - 19_999) <= SLACK + 0.001
