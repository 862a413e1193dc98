from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lotwatch_hw.timeline import Timeline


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
