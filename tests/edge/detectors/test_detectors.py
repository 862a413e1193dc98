"""Each detector's kernel against the same sums in floating point."""

import numpy as np
import pytest

from lotwatch_edge.detectors.dwell import Dwell
from lotwatch_edge.detectors.fixed import ONE
from lotwatch_edge.detectors.ground import Ground
from lotwatch_edge.detectors.panel import scores_of
from lotwatch_edge.detectors.sofm import Sofm
from lotwatch_edge.detectors.speed import Speed
from lotwatch_edge.sightings import PICTURE
from tests.walks import random_learned, random_steps

STEPS, LEARNED = random_steps(), random_learned()
# So tall that a second's walk leaves the picture, and no evidence is held back for a walk to or from a car.
STEPS["height"] = 1000 * PICTURE


def evidence(detector, learned=LEARNED):
    out = np.zeros(len(STEPS), np.int32)
    detector(learned).update(STEPS, out)
    return out


def by_track(values, update):
    states, out = {}, []
    for step, value in zip(STEPS, values, strict=True):
        states[step["slot"]] = update(states.get(step["slot"], 0) if step["age"] else 0, value, step["clear"])
        out.append(states[step["slot"]])
    return np.array(out)


def trace(values, memory):
    """NaN leaves it as it is."""
    return by_track(values, lambda old, new, clear: max(0, old + np.nan_to_num(new - old) / memory / (2 - clear)))


def at_place(grid):
    rows, columns = grid.shape[:2]
    row, column = (STEPS[axis].astype(int) * columns // PICTURE for axis in "yx")
    return grid[row.clip(0, rows - 1), column.clip(0, columns - 1)]


def share_of_pace(x, y):
    heading = 4 * abs(STEPS[y]) // (abs(STEPS[x]) + abs(STEPS[y]) + 1)
    return np.hypot(STEPS[x], STEPS[y]) / at_place(LEARNED.paces)[np.arange(len(STEPS)), heading]


@pytest.mark.parametrize("sharpest", [False, True])
def test_sofm(sharpest):
    learned = LEARNED._replace(sharpness=np.full_like(LEARNED.sharpness, 32767)) if sharpest else LEARNED
    names = ["x", "y", "vx", "vy", "trace_vx", "trace_vy", "drift_x", "drift_y"]
    vectors = np.array(STEPS[names].tolist()) * learned.gains / 65536
    spreads = abs(vectors[:, :, None] - learned.weights) * learned.sharpness / 256 / 64
    novelty = np.sqrt(((spreads.clip(0, 32) ** 2).sum(axis=1) + learned.rarity / 64**2).min(axis=1))
    still = share_of_pace("vx", "vy") < 0.3
    resting = by_track(still, lambda rest, still, _: min(32, rest + 2) if still else max(0, rest - 1)) > 0
    assert 0.05 < resting.mean() < 0.5
    expected = trace(np.where(resting, np.nan, novelty.clip(0, 16) / STEPS["doubt"]), 12)
    assert evidence(Sofm, learned) / ONE == pytest.approx(expected, abs=0.04)


def test_ground():
    assert evidence(Ground) == pytest.approx(trace(at_place(LEARNED.remoteness) / STEPS["doubt"], 16), abs=6)


def test_speed():
    excess = np.minimum(7, share_of_pace("vx", "vy") - 1)
    assert evidence(Speed) / ONE == pytest.approx(trace(excess / STEPS["doubt"], 12), abs=0.01)


def test_dwell():
    progress = np.minimum(share_of_pace("vx", "vy"), share_of_pace("drift_x", "drift_y")).clip(0, 1)
    lost = 250 * (1 - progress / 0.75)
    lost *= np.where(lost > 0, at_place(LEARNED.impatience) / ONE / STEPS["doubt"] ** 2, 1 / 4)
    expected = by_track(lost, lambda old, new, _: max(0, old + new))
    assert expected.max() > 1000
    assert evidence(Dwell) == pytest.approx(expected, abs=80)


def test_scores_rise_with_evidence_and_are_1_at_the_threshold():
    scores = np.array([scores_of([share] * 4) for share in range(2 * ONE)])
    assert (np.diff(scores, axis=0) > 0).all()
    assert scores[[0, ONE]].tolist() == [[0] * 4, [1] * 4]
