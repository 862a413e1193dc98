"""The two networks: their kernels against the same sums in floating point, and what each catches by itself."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest

from lotwatch_edge.detectors.fixed import ONE
from lotwatch_edge.detectors.hierarchy import Hierarchy
from lotwatch_edge.detectors.motion import steps_of
from lotwatch_edge.detectors.panel import COUNTED, HIERARCHY, SOFM
from lotwatch_edge.detectors.sofm import Sofm
from lotwatch_edge.sightings import PICTURE
from lotwatch_tools.tracks.scoring import evidence_of
from tests.edge.detectors.test_judge import watch
from tests.walks import PACE, model_of, ordinary, random_learned, random_steps, sightings, walk

LEARNED = random_learned()


def gains_of(detector, steps):
    gains = np.zeros(len(steps), np.int32)
    detector.update(steps, gains)
    return gains / ONE


@pytest.mark.parametrize("sharpest", [False, True])
def test_the_map_matches_floating_point(sharpest):
    sofm, steps = LEARNED.sofm, random_steps()
    sofm = (
        sofm._replace(sharpness=np.full_like(sofm.sharpness, 32767), usual=90 * ONE + 0 * sofm.usual)
        if sharpest
        else sofm
    )
    names = ["x", "y", "vx", "vy", "trace_vx", "trace_vy", "drift_x", "drift_y"]
    vectors = np.array(steps[names].tolist()) * sofm.scales // 65536
    spreads = abs(vectors[:, :, None] - sofm.weights) * sofm.sharpness / 256 / 64
    distances = np.sqrt(((spreads.clip(0, 32) ** 2).sum(axis=1) + sofm.rarity / 64**2).min(axis=1))
    rests, resting = defaultdict(int), []
    for step in steps:
        rest = rests[step["slot"]] if step["age"] else 0
        rests[step["slot"]] = min(32, rest + 2) if step["pace"] < 307 else max(0, rest - 1)
        resting.append(rests[step["slot"]] > 0)
    assert 0.05 < np.mean(resting) < 0.5
    expected = np.minimum(4, distances - sofm.usual / ONE) / np.where(resting, 6, 1)
    assert gains_of(Sofm(sofm), steps) == pytest.approx(expected, abs=0.05)


def test_the_hierarchy_matches_floating_point():
    network, steps = LEARNED.network._replace(stride=np.ones(1, np.int32)), random_steps()
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, len(steps))
    steps["east"], steps["south"], steps["trace_pace"] = ONE * np.cos(angles), ONE * np.sin(angles), ONE
    traces, walked, expected = defaultdict(lambda: np.zeros(21)), defaultdict(list), []
    for step in steps:
        slot, east, south = step["slot"], step["east"] / ONE, step["south"] / ONE
        row, column = (np.clip(int(step[axis]) * 7 // PICTURE, 0, most) for axis, most in (("y", 4), ("x", 6)))
        stimulus = np.maximum(0, [east, -east, south, -south]) @ network.fields[row, column]
        novelty = []
        for layer, kept in enumerate((0.5, 0.7, 0.8)):
            own = slot, layer
            if step["age"] == 0:
                traces[own], walked[own] = 0, []
            traces[own] = kept * traces[own] + stimulus
            winner = traces[own].argmax()
            novelty.append(network.lateral[layer, winner, walked[own]].max(initial=0) / 255)
            walked[own].append(winner)
            stimulus = network.synapses[min(layer, 1), winner]
        expected.append(np.mean(novelty) - 0.2)
    assert np.mean(abs(gains_of(Hierarchy(network), steps) - expected) < 0.01) > 0.95  # near ties fall either way


def shares(model, path):
    """Of each detector's threshold."""
    evidence = evidence_of(steps_of(*sightings(path), model.facts.scale), model.learned)
    return evidence[COUNTED].max(axis=1) / model.thresholds()


@pytest.fixture(scope="module")
def lanes():
    return model_of(ordinary(300, seed=1))


@pytest.mark.parametrize("fps", [2, 10, 30])
@pytest.mark.parametrize(
    ("way", "speed", "unusual"),
    [
        pytest.param([(10, 100), (310, 100)], PACE, False, id="usual"),
        pytest.param([(5, 40), (315, 40)], PACE, True, id="place"),
        pytest.param([(10, 100), (310, 100)], 2.5 * PACE, True, id="speed"),
        pytest.param([(x, 90 + x % 40) for x in range(0, 320, 20)], PACE, True, id="meandering"),
        pytest.param([(10, 100), (200, 100), (120, 160), (10, 160)], PACE, True, id="turn"),
        pytest.param([(10, 100), (150, 100), 40, (310, 100)], PACE, True, id="lingering"),
    ],
)
def test_the_map_alone(lanes, way, speed, unusual, fps):
    assert (shares(lanes, walk(*way, speed=speed, fps=fps))[SOFM] >= 1) == unusual


GAPS = (70, 130, 190, 250)  # between the cars of a row, which has an aisle on each side


def past_cars(gaps, aisle, random):
    """Eastward, changing aisle through each of `gaps`."""
    aisles = [100 + 60 * ((aisle + turn) % 2) for turn in range(len(gaps) + 1)]
    corners = [(x, y) for y, xs in zip(aisles, pairwise((10, *gaps, 310)), strict=True) for x in xs]
    return walk(*(corners + random.normal(0, 2, (len(corners), 2))), speed=PACE * random.uniform(0.9, 1.1))


def test_the_hierarchy_catches_a_round_of_several_cars_whose_every_part_the_map_knows():
    random = np.random.default_rng(0)
    model = model_of(past_cars(GAPS[index % 5 :][:1], index % 2, random) for index in range(300))
    for aisle in (0, 1):
        assert max(shares(model, past_cars([gap], aisle, random)).max() for gap in GAPS) < 1
        prowler = past_cars(GAPS, aisle, random)
        assert shares(model, prowler)[SOFM] < 1 < shares(model, prowler)[HIERARCHY]
        (incident,), _ = watch(sightings(prowler), model=model)
        assert incident.time < prowler[0][-1] - 1


def test_turning_back_on_a_path_that_people_walk_both_ways_is_called_that():
    both_ways = [(times, x, y % 60 + 60) for times, x, y in ordinary(300, seed=1)]
    (incident,), _ = watch(sightings(walk((10, 100), (200, 100), 1, (10, 100))), model=model_of(both_ways))
    assert incident.kind == "turning_back"
