import numpy as np

from lotwatch_edge.vision.segmenter import Segmenter
from lotwatch_edge.vision.settings import VisionSettings
from lotwatch_edge.vision.steering import steer
from lotwatch_edge.vision.tracker import Tracker
from lotwatch_edge.vision.vision import Vision
from lotwatch_hw.frames import Frame, Geometry
from tests.edge.vision.pictures import SIZE, Block, flat, i420, painted, texture

GROUND = texture(np.random.default_rng(0), 150, 165)
FPS = 10
HEAD_AND_BODY = (Block(14, 20, 14, 20), Block(0, 40, 42, 40, 70), Block(8, 80, 26, 40))  # cut off at the knees
DOOR = (Block(0, 20, 42, 100),)


def arriving(blocks):
    """Slides in from the left, and stops at once."""
    return [[]] * 20 + [[block.moved(across) for block in blocks] for across in range(4, 44, 5)]


def last_mask(scenes):
    vision = Vision(Geometry.of(SIZE), VisionSettings(), None)
    for number, blocks in enumerate(scenes, 1):
        vision.segment(Frame(number, number / FPS, i420(painted(GROUND, *blocks))))
        vision.track()
    return vision.mask() > 0


def staying(scenes, seconds):
    return scenes + scenes[-1:] * (seconds * FPS)


def test_someone_near_who_stops_before_they_are_a_walker_is_not_absorbed():
    scenes = staying(arriving(HEAD_AND_BODY), 90)
    assert last_mask(scenes)[painted(flat(0), *scenes[-1]) > 0].mean() > 0.95


def test_they_leave_nothing_behind():
    scenes = staying(arriving(HEAD_AND_BODY), 20)
    assert not last_mask(staying([*scenes, *reversed(arriving(HEAD_AND_BODY))], 1)).any()


def test_a_door_that_opens_is_absorbed():
    assert not last_mask(staying(arriving(DOOR), 15)).any()


def test_what_never_moves_again_is_absorbed_in_the_end():
    assert not last_mask(staying(arriving(HEAD_AND_BODY), 7 * 60)).any()


def test_their_place_is_held_for_a_minute_after_their_track_is_lost():
    segmenter, tracker = Segmenter(SIZE, VisionSettings()), Tracker(Geometry.of(SIZE), None)
    silhouettes, holds = segmenter.silhouettes, np.zeros(segmenter.light.gains.shape, np.int64)
    scenes, lost_at, absorbed_at = staying(arriving(HEAD_AND_BODY), 90), 10 * FPS, None
    for number, blocks in enumerate(scenes):
        segmenter.segment(i420(painted(GROUND, *blocks)))
        tracker.update(
            silhouettes, segmenter.yuv, segmenter.background.luma, segmenter.mask, segmenter.light.gains, 1000 // FPS
        )
        objects = tracker.objects if number < lost_at else tracker.objects[:0]
        now = number * 1000 // FPS
        steer(objects, silhouettes.found, silhouettes.runs, tracker.matrix, segmenter.paces, holds, now)
        segmenter.learn(1000 // FPS)
        if number > lost_at and not len(silhouettes.found):
            absorbed_at = absorbed_at or number
    assert 60 < (absorbed_at - lost_at) / FPS < 70
