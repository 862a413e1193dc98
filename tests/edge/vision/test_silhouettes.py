import cv2
import numpy as np
import pytest
from hypothesis import given

from lotwatch_edge.vision.morphology import _VOTES, clean, scratch_size
from lotwatch_edge.vision.shapes import PIXEL, centroid
from lotwatch_edge.vision.silhouettes import MAX_SILHOUETTES, MIN_AREA, NONE, Silhouettes
from lotwatch_hw.frames import Size
from tests.edge.vision.pictures import Block, flat, i420, painted, randoms, sizes, texture

SQUARE = np.ones((3, 3), np.uint8)


def framed(picture):
    return np.pad(picture[1:-1, 1:-1], 1).astype(np.uint8)


def cleaned(evidence):
    """The buffers start dirty, as the last frame leaves them."""
    grown, mask = np.ones(evidence.shape, np.uint8), framed(np.ones(evidence.shape))
    rows = clean(evidence.astype(np.uint8), np.zeros(scratch_size(evidence.shape[1]), np.uint8), grown, mask)
    return mask, grown, rows


def random_evidence(rng, size):
    evidence = np.clip(np.rint(texture(rng, -4, 4, size) + rng.normal(0, 1, size[::-1])), 0, 3)
    evidence[: rng.integers(-size.height, size.height).clip(0)] = 0
    return evidence[:: rng.choice([-1, 1])].copy()


def labelled(mask, luma):
    silhouettes = Silhouettes(Size(*mask.shape[::-1]))
    silhouettes.find(mask, (0, len(mask)))
    silhouettes.describe(i420(luma))
    return silhouettes


@given(randoms, sizes)
def test_cleaning_is_a_vote_and_then_a_closing(rng, size):
    evidence = random_evidence(rng, size)
    weights = np.array([[1, 1, 1], [1, 3, 1], [1, 1, 1]])
    voted = framed(cv2.filter2D(framed(evidence), -1, weights, borderType=cv2.BORDER_CONSTANT) >= _VOTES)
    mask, grown, (first, last) = cleaned(evidence)
    inner = np.s_[3:-3, 3:-3]
    assert (mask == cv2.morphologyEx(voted, cv2.MORPH_CLOSE, SQUARE))[inner].all()
    assert (grown == cv2.dilate(voted, SQUARE))[inner].all()
    assert (mask == framed(mask)).all()
    assert mask[first:last].sum() == mask.sum()


@pytest.mark.parametrize("corner", [(0, 0), (148, 0), (0, 96), (148, 96)])
def test_a_shape_in_a_corner_keeps_its_size_and_does_not_wrap_round(corner):
    evidence = painted(flat(0), Block(*corner, level=3))
    assert cv2.boundingRect(cleaned(evidence)[0]) == cv2.boundingRect(framed(evidence))


def test_specks_go_while_cracks_close_and_thin_figures_stay():
    speck, thin = Block(10, 10, 1, 1, 3), Block(30, 10, 2, 14, 3)
    body, crack = Block(60, 10, level=3), Block(60, 20, 12, 2, 0)
    assert (cleaned(painted(flat(0), speck, thin, body, crack))[0] == (painted(flat(0), thin, body) > 0)).all()


@given(randoms, sizes)
def test_components_and_their_features_are_opencvs_without_the_small_ones(rng, size):
    mask = framed(texture(rng, 0, 1, size, grain=int(rng.choice([1, 2, 8]))) > rng.uniform(0.4, 0.7))
    luma = rng.integers(0, 256, mask.shape)
    count, labels, stats, centres = cv2.connectedComponentsWithStats(mask, connectivity=8)
    kept = [label for label in range(1, count) if stats[label, cv2.CC_STAT_AREA] >= MIN_AREA]
    silhouettes = labelled(mask, luma)
    assert silhouettes.area == mask.sum()
    found = []
    for silhouette in silhouettes.found:
        drawn, index = np.zeros(mask.shape, bool), silhouette["first_run"]
        while index != NONE:
            run = silhouettes.runs[index]
            drawn[run["y"], run["start"] : run["stop"]], index = True, run["next"]
        label = labels[drawn][0]
        found.append(label)
        left, top, width, height, area = stats[label]
        assert (drawn == (labels == label)).all()
        assert silhouette[["left", "top", "right", "bottom"]].item() == (left, top, left + width, top + height)
        assert silhouette["area"] == area
        assert np.array(centroid(silhouette)) / PIXEL == pytest.approx(centres[label] + 0.5, abs=0.01)
        assert (silhouette["histogram"] == np.histogram(luma[drawn], 16, (0, 256))[0]).all()
    assert sorted(found) == kept


def test_the_least_area_is_kept_and_one_pixel_less_is_dropped():
    mask = painted(flat(0), Block(5, 5, MIN_AREA - 1, 1, 1), Block(5, 9, MIN_AREA, 1, 1)).astype(np.uint8)
    assert labelled(mask, flat(0)).found["top"].tolist() == [9]


def blobs(sides):
    places = [(2 + 15 * column, 2 + 15 * row) for row in range(16) for column in range(21)]
    blocks = [Block(*place, *side, 1) for place, side in zip(places, sides, strict=True)]
    return painted(flat(0, Size(320, 248)), *blocks).astype(np.uint8)


@given(randoms)
def test_beyond_the_cap_the_largest_are_kept(rng):
    sides = rng.integers(4, 14, (336, 2))
    areas = labelled(blobs(sides), flat(0, Size(320, 248))).found["area"]
    assert MAX_SILHOUETTES // 4 <= len(areas) <= MAX_SILHOUETTES
    assert sorted(areas) == sorted(sides.prod(axis=1))[-len(areas) :]


def test_a_person_is_kept_among_hundreds_of_equal_blobs():
    found = labelled(blobs([(4, 4)] * 335 + [(5, 14)]), flat(0, Size(320, 248))).found
    assert len(found) <= MAX_SILHOUETTES
    assert 70 in found["area"]
