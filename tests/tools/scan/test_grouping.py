import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from lotwatch_tools.scan.grouping import Bins, Label

NORMAL, AMBIGUOUS, ABNORMAL = Label


def filled(bins, counts):
    bins.add(np.repeat(bins.centres, counts))
    return bins


def test_batches_add_up_to_the_histogram_of_all():
    values = np.random.default_rng(0).gamma(2, 1, 1000)
    bins = Bins(values.min(), values.max())
    for batch in np.array_split(values, 7):
        bins.add(batch)
    assert bins.counts.tolist() == np.histogram(values, 10)[0].tolist()
    assert bins.sums == pytest.approx(np.histogram(values, 10, weights=values)[0])


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("ambiguous", [True, False])
def test_labels_are_those_of_a_library_k_means_from_the_papers_start(seed, ambiguous):
    counts = np.random.default_rng(seed).lognormal(5, 1.5, 10).astype(int) + 1
    vectors = np.column_stack((counts / counts.max(), np.arange(0.05, 1, 0.1)))
    starts = [counts.argmax(), 9 if counts.argmax() < 5 else 0]
    to_dominant, to_farthest = (np.linalg.norm(vectors - vectors[start], axis=1) for start in starts)
    starts += [np.abs(to_dominant - to_farthest).argmin()] * ambiguous
    means = KMeans(len(starts), init=vectors[starts], n_init=1, tol=0).fit(vectors)
    expected = np.array([NORMAL, ABNORMAL, AMBIGUOUS])[means.labels_]
    if ambiguous:
        distances = np.linalg.norm(vectors - means.cluster_centers_[0], axis=1)
        expected[np.where(expected == ABNORMAL, distances, np.inf).argmin()] = AMBIGUOUS
    assert filled(Bins(0, 10), counts).labels(ambiguous).tolist() == expected.tolist()


@given(st.integers(1, 9), st.booleans())
def test_turning_every_direction_turns_the_labels_with_it(turn, ambiguous):
    counts = [1000, 700, 310, 40, 11, 30, 5, 90, 420, 800]
    labels = filled(Bins.of_directions(), counts).labels(ambiguous)
    assert (labels[0], labels[9], labels[5]) == (NORMAL, NORMAL, ABNORMAL)
    turned = filled(Bins.of_directions(), np.roll(counts, turn))
    assert turned.labels(ambiguous).tolist() == np.roll(labels, turn).tolist()


@pytest.mark.parametrize("values", [[], [2.0], [2.0] * 5])
def test_one_cluster_or_none_is_normal(values):
    bins = Bins(2, 2)
    bins.add(values)
    assert set(bins.labels()) == {NORMAL}


def test_a_lone_abnormal_cluster_becomes_ambiguous():
    bins = filled(Bins(0, 10), [100, *[0] * 8, 1])
    assert (bins.labels()[9], bins.labels(ambiguous=False)[9]) == (AMBIGUOUS, ABNORMAL)
