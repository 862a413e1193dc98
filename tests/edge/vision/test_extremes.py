"""To have every index checked too, run these with NUMBA_BOUNDSCHECK=1 and an empty NUMBA_CACHE_DIR."""

import gc
import tracemalloc
from itertools import cycle, islice

import numpy as np
import pytest

from lotwatch_edge.sightings import MAX_TRACKS, PICTURE
from lotwatch_edge.vision.perspective import Perspective
from lotwatch_edge.vision.settings import VisionSettings
from lotwatch_edge.vision.vision import Vision
from lotwatch_hw.frames import Frame, Geometry, Size
from tests.edge.vision import hostile
from tests.edge.vision.pictures import Block, i420, painted

SIZE = Size(320, 240)
STEPS = {"1 fps": [1], "120 fps": [1 / 120], "uneven": [0.1] * 12 + [1e-5, 3, 0.1, 0.1, 86_400]}  # s
each_kind = pytest.mark.parametrize("kind", hostile.KINDS)


def watch(vision, size, pictures, steps, time=0.0):
    """Checks each frame's output, and gives its tracks."""
    shown, slots = [], {}
    for number, (yuv, step) in enumerate(zip(pictures, cycle(steps)), 1):
        time += step
        vision.segment(Frame(number, time, yuv))
        rows = vision.track()
        assert len(set(rows["track"])) == len(set(rows["slot"])) == len(rows) <= MAX_TRACKS
        for track, slot in rows[["track", "slot"]].tolist():
            assert 0 <= slots.setdefault(track, slot) == slot < MAX_TRACKS
        for middle, start, side, pixels in (("x", "left", "width", size.width), ("y", "top", "height", size.height)):
            assert ((rows[start] >= 0) & (rows[start] <= rows[middle]) & (rows[side] > 0)).all()
            assert (np.maximum(rows[start] + rows[side], rows[middle]) <= PICTURE * pixels // size.width).all()
        assert vision.mask().shape == size[::-1]
        shown.append(rows["track"].tolist())
    return shown


@each_kind
@pytest.mark.parametrize("size", [Size(32, 32), Size(1024, 32), Size(32, 1024), SIZE], ids=str)
def test_any_picture_at_any_rate_gives_bounded_and_sane_tracks(kind, size):
    pictures = list(islice(kind(np.random.default_rng(0), size), 40))
    for steps, perspective in zip(STEPS.values(), (None, Perspective(500, 9000), None), strict=True):
        watch(Vision(Geometry.of(size), VisionSettings(), perspective), size, pictures, steps)


@each_kind
def test_a_walker_is_tracked_once_it_is_over(kind):
    rng, vision = np.random.default_rng(0), Vision(Geometry.of(SIZE), VisionSettings(), None)
    watch(vision, SIZE, islice(kind(rng, SIZE), 50), [0.1])
    ground = hostile.ground_of(SIZE)
    assert watch(vision, SIZE, [i420(ground)] * 200, [0.1], time=5)[-1] == []
    walk = (i420(painted(ground, Block(left, 100, 10, 36, 20))) for left in range(20, 140, 3))
    shown = watch(vision, SIZE, walk, [0.1], time=25)
    assert len(shown[-1]) == 1
    assert shown[10:] == [shown[-1]] * 30


def test_memory_does_not_grow_while_hundreds_of_blobs_come_and_go():
    rng, vision = np.random.default_rng(0), Vision(Geometry.of(SIZE), VisionSettings(), None)
    pictures = cycle([picture for kind in (hostile.blobs, hostile.crowd) for picture in islice(kind(rng, SIZE), 50)])
    used, most = [], 0
    tracemalloc.start()
    try:
        for number, yuv in enumerate(islice(pictures, 800), 1):
            vision.segment(Frame(number, number / 10, yuv))
            most = max(most, len(vision.track()))
            if number in (200, 800):
                gc.collect()
                used.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert most > MAX_TRACKS // 4
    assert used[1] - used[0] < 10_000
