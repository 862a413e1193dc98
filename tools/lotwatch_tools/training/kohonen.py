"""Kohonen's training of the map, and what each unit learns about the steps that it wins."""

import math

import numpy as np
from numba import float32, int64
from numpy.typing import NDArray

from lotwatch_edge.detectors.fixed import ONE
from lotwatch_edge.detectors.sofm import SHARPNESS_BITS, Sofm, fill_vectors
from lotwatch_edge.kernels import kernel, step
from lotwatch_edge.model.learned import INPUT_LIMIT, INPUTS, SCALE_BITS, SPREAD, FeatureMap
from lotwatch_edge.sightings import PICTURE
from lotwatch_hw.frames import Size
from lotwatch_tools.training.walks import Walks

SIDES = (4, 20)  # of the square map, in units
STEPS_A_UNIT = 20
ROUNDS_A_UNIT = 150
RATES = (0.5, 0.02)  # at the start and the end
LAST_RADIUS = 0.4  # units
LONG_WALK_STEPS = 160  # a longer track counts for no more
MOTION_WEIGHT = 0.5  # the usual speed is as far from standing as this share of the scene's radius
PRIOR_TRACKS = 3  # a unit's spread is its own once many more tracks than this have visited
LEAST_PLACE_SPREAD = 0.03  # of the scene's radius
LEAST_MOTION_SPREAD = 0.2  # of the usual speed
RARITY_WEIGHT = 2.0
SAMPLED_STEPS = 5000
USUAL_PERCENT = 85

Floats = NDArray[np.float32]


def fit_map(walks: Walks, size: Size, pace: float, random: np.random.Generator) -> FeatureMap:
    scales = _scales(walks, size, pace)
    whole = np.zeros((len(walks.steps), INPUTS), np.int16)
    fill_vectors(walks.steps, scales, whole)
    vectors = whole.astype(np.float32)
    chances = 1 / np.maximum(LONG_WALK_STEPS, np.bincount(walks.owners)[walks.owners])
    side = int(np.clip(math.isqrt(len(vectors) // STEPS_A_UNIT), *SIDES))
    shown = random.choice(len(vectors), side * side * ROUNDS_A_UNIT, p=chances / chances.sum())
    weights = np.ascontiguousarray(vectors[shown[: side * side]].T)
    organise(weights, side, vectors[shown])
    winners = np.zeros(len(vectors), np.int64)
    _find_winners(weights, vectors, winners, np.zeros(side * side, np.float32))

    votes = walks.votes(winners)
    visits = np.bincount(winners, votes, side * side)
    errors = (vectors.T - weights[:, winners]) ** 2
    squares = np.array([np.bincount(winners, votes * error, side * side) for error in errors])
    pooled = squares.sum(axis=1, keepdims=True) / visits.sum()
    least = np.repeat([LEAST_PLACE_SPREAD * _radius(walks), LEAST_MOTION_SPREAD * pace], (2, 6))
    least = np.maximum(1, least * scales / (1 << SCALE_BITS))[:, None]
    spreads = np.sqrt((squares + PRIOR_TRACKS * pooled) / (visits + PRIOR_TRACKS) + least**2)
    sharpness = (SPREAD << SHARPNESS_BITS) / spreads
    rarity = RARITY_WEIGHT * SPREAD**2 * np.log(visits.max() / np.maximum(visits, 1))
    visited = visits > 0  # the others lie between routes, where nobody went
    learned = FeatureMap(
        scales,
        np.ascontiguousarray(np.rint(weights[:, visited]), np.int16),
        np.ascontiguousarray(np.rint(sharpness[:, visited]), np.int16),
        np.rint(rarity[visited].clip(0)).astype(np.int32),
        np.zeros(1, np.int32),
    )
    sample = walks.steps[shown[:SAMPLED_STEPS]]
    sample["pace"], distances = ONE, np.zeros(len(sample), np.int32)  # so that none is taken for a rest
    Sofm(learned).update(sample, distances)
    learned.usual[:] = np.percentile(distances, USUAL_PERCENT)
    return learned


def _radius(walks: Walks) -> float:
    return max(PICTURE / 20, math.hypot(walks.steps["x"].std(), walks.steps["y"].std()))


def _scales(walks: Walks, size: Size, pace: float) -> NDArray[np.int32]:
    place = INPUT_LIMIT / 2 / (PICTURE * max(1, size.height / size.width))  # leaves room for points outside the picture
    motion = min(place * _radius(walks), INPUT_LIMIT / 4) / max(pace, ONE / 10)
    scales = np.repeat([place, MOTION_WEIGHT * motion], (2, 6))
    return np.array(np.maximum(1, np.rint(scales * (1 << SCALE_BITS))), np.int32)


@step
def _winner(weights: Floats, vector: Floats, distances: Floats) -> int:
    distances[:] = 0
    for index in range(INPUTS):
        value = vector[index]
        for unit in range(len(distances)):
            distances[unit] += (weights[index, unit] - value) * (weights[index, unit] - value)
    best, least = 0, distances[0]
    for unit in range(len(distances)):
        if distances[unit] < least:
            best, least = unit, distances[unit]
    return best


def organise(weights: Floats, side: int, shown: Floats) -> None:
    """Each vector pulls its winner and the winner's neighbours on the map; the pull and its reach shrink."""
    distances, pulls = np.zeros((2, side * side), np.float32)
    _organise(weights, shown, distances, pulls, np.zeros(side, np.float32))


@kernel(float32[:, ::1], float32[:, ::1], float32[::1], float32[::1], float32[::1])
def _organise(weights: Floats, shown: Floats, distances: Floats, pulls: Floats, falloff: Floats) -> None:
    side = len(falloff)
    for turn, vector in enumerate(shown):
        done = turn / len(shown)
        rate = RATES[0] * (RATES[1] / RATES[0]) ** done
        radius = side / 2 * (2 * LAST_RADIUS / side) ** done
        for apart in range(side):
            falloff[apart] = math.exp(-0.5 * (apart / radius) ** 2) if apart <= 4 * radius else 0
        won_row, won_column = divmod(_winner(weights, vector, distances), side)
        for row in range(side):
            for column in range(side):
                pulls[row * side + column] = rate * falloff[abs(row - won_row)] * falloff[abs(column - won_column)]
        for index in range(INPUTS):
            value = vector[index]
            for unit in range(side * side):
                weights[index, unit] += pulls[unit] * (value - weights[index, unit])


@kernel(float32[:, ::1], float32[:, ::1], int64[::1], float32[::1])
def _find_winners(weights: Floats, vectors: Floats, winners: NDArray[np.int64], distances: Floats) -> None:
    for index, vector in enumerate(vectors):
        winners[index] = _winner(weights, vector, distances)
