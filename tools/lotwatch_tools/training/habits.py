"""What is usual at each place: whether people go there, how fast, and whether they wait."""

import math

import numpy as np
from numba import int32, int64
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt, gaussian_filter

from lotwatch_edge.detectors.fixed import ONE
from lotwatch_edge.detectors.motion import STEP, STEPS_A_SECOND
from lotwatch_edge.detectors.places import STILL, Grid, cell, heading
from lotwatch_edge.kernels import Records, kernel, record
from lotwatch_edge.model.learned import HEADINGS
from lotwatch_edge.sightings import PICTURE
from lotwatch_edge.vision.perspective import Perspective
from lotwatch_hw.frames import Size
from lotwatch_tools.training.walks import Walks

CELLS = 32  # along the picture's longer side
FINE_CELLS = 96
MOST_REMOTE = 16  # heights
BLUR_CELLS = 1.0
PRIOR_VOTES = 2.0  # a place's habit is its own once many more tracks than this have passed
# Of log speed: each round closes in on the commonest pace, past standers and cyclists.
TOLERANCES = (0.7, 0.5, 0.4, 0.4)
SLOWEST_PACE = ONE // 20
LONGEST_WAIT_S = 10.0  # one track's wait counts for no more, so that a loiterer in training teaches little
HALVING_WAIT_S = 1.0  # where the average passer-by waits this long, waiting counts half


def typical_pace(walks: Walks) -> float:
    """The median over tracks of their brisker moments, so that standing does not pull it down."""
    speeds = np.hypot(walks.steps["vx"], walks.steps["vy"])
    squares, sums = np.bincount(walks.owners, speeds**2), np.bincount(walks.owners, speeds)
    return max(SLOWEST_PACE, float(np.median(squares[sums > 0] / sums[sums > 0]))) if sums.any() else ONE


def fit_habits(walks: Walks, size: Size, scale: Perspective, pace: float) -> tuple[Grid, Grid, Grid]:
    """Paces, impatience and remoteness."""
    shape, places = _places(walks, size, CELLS)
    speeds = np.hypot(walks.steps["vx"], walks.steps["vy"])

    paces = np.full(shape, pace)
    votes = walks.votes(places) * np.where(walks.steps["clear"], 1, 0.25)
    log_speeds = np.log(np.maximum(speeds, 1) / pace)
    for tolerance in TOLERANCES:
        alike = np.exp(-0.5 * (np.log(np.maximum(speeds, 1) / paces.ravel()[places]) / tolerance) ** 2)
        paces = pace * np.exp(_by_place(places, votes * alike, log_speeds, shape))

    cells = places // HEADINGS
    votes = walks.votes(cells)
    still = speeds < STILL / ONE * paces.ravel()[places]
    waited = still * np.minimum(1 / STEPS_A_SECOND, LONGEST_WAIT_S * votes)
    waits = _nearby(cells, waited, shape[:2]) / (_nearby(cells, votes, shape[:2]) + PRIOR_VOTES)
    impatience = ONE / (1 + waits / HALVING_WAIT_S)
    return (
        np.rint(paces.clip(SLOWEST_PACE, 32 * ONE)).astype(np.int32),
        np.rint(impatience).astype(np.int32),
        np.rint(_remoteness(walks, size, scale, paces) * ONE).astype(np.int32),
    )


def _places(walks: Walks, size: Size, cells: int) -> tuple[tuple[int, int, int], NDArray[np.int64]]:
    """The shape of a grid of rows, columns and headings, and each step's flat index in it."""
    columns = max(1, round(cells * size.width / max(size)))
    shape = (min(4 * cells, math.ceil(columns * size.height / size.width)), columns, HEADINGS)
    places = np.zeros(len(walks.steps), np.int64)
    _locate(walks.steps, np.zeros(shape, np.int32), places)
    return shape, places


def _remoteness(walks: Walks, size: Size, scale: Perspective, paces: NDArray[np.float64]) -> NDArray[np.float64]:
    """In heights. Ground that is seen at a slant is foreshortened as much as walks up and down the picture are."""
    (rows, columns, _), places = _places(walks, size, FINE_CELLS)
    untrodden = np.ones((rows, columns), np.bool_)
    untrodden.flat[places // HEADINGS] = False
    slant = np.clip(np.median(paces[..., 0] / paces[..., -1]), 1, 4)
    side = PICTURE / columns
    smallest = np.percentile(walks.steps["height"], 1)  # nobody has been measured farther away
    heights = np.array([[max(smallest, scale.height_at(round((row + 0.5) * side)))] for row in range(rows)])
    return np.asarray(np.minimum(MOST_REMOTE, distance_transform_edt(untrodden, (slant * side, side)) / heights))


def _by_place(
    places: NDArray[np.int64], votes: NDArray[np.float64], values: NDArray[np.float64], shape: tuple[int, ...]
) -> NDArray[np.float64]:
    """The mean of the values: the scene's for that heading, corrected by the row's, the place's, then all together."""
    headings = places % HEADINGS
    means = np.zeros(shape)
    means += np.bincount(headings, votes * values, HEADINGS) / (np.bincount(headings, votes, HEADINGS) + PRIOR_VOTES)
    rows = places // (shape[1] * HEADINGS) * HEADINGS + headings
    for where, grid in ((rows, (shape[0], 1, HEADINGS)), (places // HEADINGS, (*shape[:2], 1)), (places, shape)):
        errors = values - means.ravel()[places]
        means += _nearby(where, votes * errors, grid) / (_nearby(where, votes, grid) + PRIOR_VOTES)
    return means


def _nearby(places: NDArray[np.int64], weights: NDArray[np.float64], shape: tuple[int, ...]) -> NDArray[np.float64]:
    sums = np.bincount(places, weights, math.prod(shape)).reshape(shape)
    return np.asarray(gaussian_filter(sums, (BLUR_CELLS, BLUR_CELLS, 0)[: len(shape)]), np.float64)


@kernel(record(STEP)[::1], int32[:, :, ::1], int64[::1])
def _locate(steps: Records, grid: Grid, places: NDArray[np.int64]) -> None:
    for index, motion in enumerate(steps):
        row, column = cell(grid, motion)
        places[index] = (row * grid.shape[1] + column) * HEADINGS + heading(motion.vx, motion.vy)
