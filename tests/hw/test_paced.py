import time

import numpy as np
import pytest

from lotwatch_hw.errors import InputError
from lotwatch_hw.frames import Frame, Geometry, Size
from lotwatch_hw.paced import PacedRecording


class Reel:
    """A recording whose decoder does `at_frame` before each frame."""

    geometry = Geometry.of(Size(32, 32))
    damage = None

    def __init__(self, count, fps, at_frame=lambda number: None):
        self.count, self.fps, self.at_frame = count, fps, at_frame

    def __iter__(self):
        for index in range(self.count):
            self.at_frame(index + 1)
            yield Frame(index + 1, index / self.fps, np.zeros((48, 32), np.uint8))


def play(reel, work=lambda frame: None):
    source, numbers = PacedRecording(reel), []
    started = time.monotonic()
    source.start()
    with pytest.raises(EOFError):
        while frame := source.read(30):
            assert time.monotonic() - started >= frame.time - 0.001
            numbers.append(frame.number)
            work(frame)
    assert len(numbers) + source.skipped == reel.count
    return numbers


def test_frames_come_in_order_and_never_early():
    numbers = play(Reel(10, 50))
    assert numbers == sorted(set(numbers))


def test_a_late_reader_gets_the_newest_frame():
    numbers = play(Reel(10, 50), lambda frame: time.sleep(0.6))
    assert len(numbers) <= 2


def test_a_stalled_decoder_skips_what_it_missed():
    numbers = play(Reel(40, 50, lambda number: time.sleep(0.7 if number == 2 else 0.001)))
    assert len([number for number in numbers if number < 20]) <= 3


def test_a_decoder_that_never_catches_up_still_delivers():
    assert max(play(Reel(40, 1000, lambda number: time.sleep(0.02)))) > 26


def test_a_decoding_error_reaches_the_reader():
    def fail(number):
        raise InputError("bad pixels")

    source = PacedRecording(Reel(5, 50, fail))
    source.start()
    with pytest.raises(InputError, match="bad pixels"):
        source.read(30)
