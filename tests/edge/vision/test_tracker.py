"""Each step of Owens's tracker, on drawn masks.

Solid blocks are too stout to teach the tracker a perspective, so its rules about people stay out of the way. Most tests
read the match matrix, since recognising lost tracks would hide a missing step from anyone who looked only at ids.
"""

import cv2
import numpy as np
import pytest

from lotwatch_edge.sightings import PICTURE, Kind
from lotwatch_edge.vision.levels import BLACK, LEVEL
from lotwatch_edge.vision.light import Light
from lotwatch_edge.vision.matching import MATCHED
from lotwatch_edge.vision.shapes import ONE, PIXEL, SHAPE, centroid, cost
from lotwatch_edge.vision.silhouettes import MIN_AREA, Silhouettes
from lotwatch_edge.vision.splitting import SLICES, principal_axis, split
from lotwatch_edge.vision.tracker import Tracker
from lotwatch_hw.frames import Geometry, Size
from tests.edge.vision.pictures import Block, flat, i420, painted

SIZE = Size(320, 240)
DARK, MID, PALE = 40, 90, 220
either_way = pytest.mark.parametrize("way", [1, -1])


class Stage:
    def __init__(self, step_ms=100):
        self.tracker, self.silhouettes = Tracker(Geometry.of(SIZE), None), Silhouettes(SIZE)
        self._ground = ((flat(150, SIZE) - BLACK) * LEVEL).astype(np.int16)
        self._step_ms, self._gains = step_ms, Light(SIZE).gains

    def show(self, *blocks):
        luma = painted(flat(150, SIZE), *blocks)
        self.yuv, mask = i420(luma), (luma != 150).astype(np.uint8)
        self.silhouettes.find(mask, (0, SIZE.height))
        self.silhouettes.describe(self.yuv)
        self.tracker.update(self.silhouettes, self.yuv, self._ground, mask, self._gains, self._step_ms)
        self.sightings = self.tracker.sightings((0, 0))
        return self.sightings["track"].tolist()

    def establish(self, *blocks, velocity=(0, 1), beside=()):
        """Make tracks that are predicted at these blocks, and give their slots. `beside` are in the last frame only."""
        for back in range(-12, 0):
            last = [block.moved(back * velocity[0], back * velocity[1]) for block in blocks]
            tracks = self.show(*last, *(beside if back == -1 else ()))
        assert len(tracks) == len(blocks)
        return [self.holder(block) for block in last]

    def holders(self, block):
        """The slots of the objects matched to the silhouette that a block is in."""
        runs = self.silhouettes.runs
        (column,) = runs["silhouette"][
            (runs["y"] == block.top) & (runs["start"] <= block.left) & (block.left < runs["stop"])
        ]
        return {slot for slot in self.alive() if self.tracker.matrix[slot, column] == MATCHED}

    def holder(self, block):
        (slot,) = self.holders(block)
        return slot

    def alive(self):
        return np.flatnonzero(self.tracker.objects["steps"]).tolist()

    def place(self, slot):
        (sighting,) = self.sightings[self.sightings["slot"] == slot]
        return sighting["x"] * SIZE.width / PICTURE, sighting["y"] * SIZE.width / PICTURE


@pytest.fixture
def stage():
    return Stage()


def in_a_row(way, *offsets):
    return [
        Block(150 + way * offset, 100, level=level) for offset, level in zip(offsets, (DARK, MID, PALE), strict=False)
    ]


@pytest.mark.filterwarnings("ignore:(?s).*has been considered a subtype of")
def test_the_cost_sums_the_relative_differences_in_area_width_height_and_histogram(stage):
    stage.show(Block(20, 20, 10, 20, DARK), Block(60, 30, 15, 16, DARK), Block(60, 30, 15, 4, PALE))
    expected = 40 / 200 + 5 / 10 + 4 / 20 + np.hypot(200 - 180, 60) / 200
    assert cost(*stage.silhouettes.found) / ONE == pytest.approx(expected, abs=0.02)


def test_prediction_looks_ahead_of_where_an_object_was(stage):
    ahead = Block(200, 100)
    (slot,) = stage.establish(ahead, velocity=(14, 0))
    stage.show(ahead, ahead.moved(-14))
    assert stage.holders(ahead) == {slot}
    assert stage.place(slot) == pytest.approx(ahead.centre, abs=2)


def test_the_gate_keeps_an_object_from_a_distant_twin(stage):
    (slot,) = stage.establish(Block(100, 100))
    stage.show(Block(160, 100))
    assert slot not in stage.holders(Block(160, 100))


@either_way
def test_the_nearest_silhouette_in_the_gate_is_matched(stage, way):
    block = Block(100, 100)
    (slot,) = stage.establish(block)
    near, far = block.moved(-4 * way), block.moved(10 * way)
    stage.show(near, far)
    assert stage.holders(near) == {slot}
    assert slot not in stage.holders(far)


def test_many_objects_share_one_silhouette(stage):
    slots = stage.establish(*in_a_row(1, 0, 13, 26))
    merged = in_a_row(1, 1, 13, 25)
    stage.show(*merged)
    assert stage.holders(merged[0]) == set(slots)


def test_one_object_holds_many_silhouettes(stage):
    (slot,) = stage.establish(Block(100, 100))
    pieces = [Block(100, top, 12, 7) for top in (100, 108, 117)]
    stage.show(*pieces)
    assert [stage.holders(piece) for piece in pieces] == [{slot}] * 3
    assert stage.place(slot) == pytest.approx(Block(100, 100).centre, abs=1)


def test_a_transient_loses_a_conflict_even_where_the_union_fits(stage):
    person, reflection = in_a_row(1, 0, 13)
    (slot,) = stage.establish(person, beside=[reflection])
    assert stage.holder(reflection) != slot
    stage.show(person, reflection.moved(-1))
    assert stage.holders(person) == {slot}


def test_the_merge_test_keeps_both_matches_where_the_union_fits_best(stage):
    """Each has a twin within reach, which it would take if it were turned away."""
    one, other = in_a_row(1, 0, 13)
    slots = stage.establish(one, other)
    stage.show(one.moved(-13), one, other.moved(-1), other.moved(13))
    assert stage.holders(one) == set(slots)


@either_way
def test_the_merge_test_breaks_the_dearer_match_where_one_object_fits_best(stage, way):
    own, _ = stage.establish(*in_a_row(way, 0, 14))
    (between,) = in_a_row(way, 5)
    stage.show(between)
    assert stage.holders(between) == {own}


@either_way
def test_the_loser_is_reassigned_to_its_cheapest_other_silhouette(stage, way):
    one, other = in_a_row(1, 0, 14)
    slots = stage.establish(one, other)
    twin, stranger = other.moved(5, 25 * way), other.moved(5, -25 * way)._replace(level=PALE)
    stage.show(one.moved(5), twin, stranger)
    assert [stage.holder(one.moved(5)), stage.holder(twin)] == slots


@either_way
def test_reassignment_is_repeated_until_no_conflict_remains(stage, way):
    """The second and the third are each nearest to the silhouette of the one before."""
    slots = stage.establish(*in_a_row(way, 0, 14, 36))
    blocks = in_a_row(way, 5, 27, 49)
    stage.show(*blocks)
    assert [stage.holders(block) for block in blocks] == [{slot} for slot in slots]


@pytest.mark.parametrize(
    ("other", "apart"),
    [
        pytest.param(Block(112, 100, 12, 30, PALE), (1, 0), id="side by side"),
        pytest.param(Block(80, 100, 20, 30, PALE), (-1, 0), id="unequal"),
        pytest.param(Block(100, 130, 12, 30, PALE), (0, 1), id="one above the other"),
        pytest.param(Block(112, 124, 12, 30, PALE), (1, 0), id="falling diagonal"),
        pytest.param(Block(112, 76, 12, 30, PALE), (1, 0), id="rising diagonal"),
    ],
)
def test_a_merged_silhouette_is_split_along_its_principal_axis(stage, other, apart):
    one = Block(100, 100, 12, 30)
    slots = stage.establish(one, other.moved(*apart))
    stage.show(one, other)
    parts, silhouettes = np.zeros(len(stage.tracker.objects), SHAPE), stage.silhouettes
    (merged,) = silhouettes.found
    split(stage.tracker.objects, merged, silhouettes.runs, stage.yuv, parts, np.zeros(SLICES, np.int64))
    assert parts["area"].sum() == merged["area"]
    for slot, block in zip(slots, (one, other), strict=True):
        assert np.array(centroid(parts[slot])) / PIXEL == pytest.approx(block.centre, abs=1)
        assert parts[slot]["histogram"][block.level // 16] >= 0.95 * block.width * block.height


@pytest.mark.parametrize("degrees", range(0, 180, 15))
def test_the_principal_axis_runs_along_a_slanting_silhouette(degrees):
    mask, silhouettes = flat(0, SIZE).astype(np.uint8), Silhouettes(SIZE)
    cv2.ellipse(mask, (100, 100), (40, 14), degrees, 0, 360, 1, cv2.FILLED)
    silhouettes.find(mask, (0, SIZE.height))
    silhouettes.describe(i420(mask))
    axis = np.array(principal_axis(silhouettes.found[0], silhouettes.runs, 20, 20)) / ONE
    _, vectors = np.linalg.eigh(np.cov(np.nonzero(mask)[::-1]))
    assert abs(axis @ vectors[:, -1]) == pytest.approx(1, abs=0.01)


def test_two_who_stay_merged_are_each_judged_by_their_own_part(stage):
    """Together they have the shape of a vehicle."""
    slots = stage.establish(*in_a_row(1, 0, 13))
    for down in range(30):
        blocks = [block.moved(0, down) for block in in_a_row(1, 0, 12)]
        stage.show(*blocks)
        for slot, block in zip(slots, blocks, strict=True):
            assert stage.place(slot) == pytest.approx(block.centre, abs=3)
        assert Kind.VEHICLE not in stage.sightings["kind"]


def test_a_fragment_that_makes_the_match_worse_is_not_joined(stage):
    whole, neighbour = Block(100, 100), Block(113, 100, 6, 12)
    (slot,) = stage.establish(whole)
    stage.show(whole, neighbour)
    assert slot not in stage.holders(neighbour)


@pytest.mark.parametrize("is_whole", [False, True])
def test_a_fragment_goes_to_a_transient_only_if_no_established_object_gains_by_it(stage, is_whole):
    """The transient would gain more."""
    person, newcomer = Block(100, 100), Block(100, 131, 12, 12)
    (slot,) = stage.establish(person, beside=[newcomer])
    transient, fragment = stage.holder(newcomer), Block(100, 125, 12, 5)
    stage.show(person if is_whole else Block(100, 106, 12, 18), fragment, newcomer._replace(height=6))
    assert stage.holders(fragment) == {transient if is_whole else slot}


def test_a_spare_silhouette_gives_birth_to_one_object(stage):
    for across in range(0, 20, 2):
        tracks = stage.show(Block(100 + across, 100), Block(200 - across, 50))
        assert len(stage.alive()) == 2
    assert sorted(tracks) == [1, 2]


def test_a_silhouette_may_be_too_small_for_a_birth(stage):
    for across in range(10):
        stage.show(Block(100 + across, 100, 2, (MIN_AREA + 1) // 2))
        assert (len(stage.silhouettes.found), stage.alive()) == (1, [])


def test_an_unmatched_transient_is_deleted_at_once(stage):
    stage.show(Block(100, 100))
    assert stage.alive()
    stage.show()
    assert not stage.alive()


def test_an_unmatched_track_is_deleted_and_its_id_is_not_used_again(stage):
    stage.establish(Block(100, 100))
    shown = [stage.show() for _ in range(150)]
    assert not any(shown[10:])
    assert not stage.alive()
    stage.establish(Block(100, 100))
    assert stage.sightings["track"].tolist() == [2]


@pytest.mark.parametrize("step_ms", [200, 500])
def test_a_track_counts_from_its_third_step(step_ms):
    stage = Stage(step_ms)
    assert [stage.show(Block(100 + 6 * step, 100)) for step in range(4)] == [[], [], [1], [1]]
