"""Dense trajectories (Wang et al. 2011), with the defaults of their released program."""

import math
from collections import deque
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from lotwatch_hw.frames import Frame, Geometry, Image, Size
from lotwatch_tools.scan.method import TRAJECTORY, Trajectories

STEPS = 15  # of a trajectory
GRID = 5  # px of each scale
LEAST_TEXTURE = 0.001  # of the picture's greatest smaller eigenvalue
MOST_SCALES, SCALE_RATIO, SHORTEST_SIDE = 8, math.sqrt(2), 32
WINDOW, ITERATIONS, POLYNOMIAL, POLYNOMIAL_SIGMA, MEDIAN = 10, 2, 7, 1.5, 5
STATIC_SPREAD, ERRATIC_SPREAD = math.sqrt(3), 50  # px; standard deviations of x and y
JUMP, JUMP_SHARE = 20, 0.7  # px in one step, and of the path's length

Floats = NDArray[np.float32]


class DenseFollower:
    def __init__(self, geometry: Geometry) -> None:
        picture = geometry.analysis
        factors = [SCALE_RATIO**level for level in range(MOST_SCALES)]
        self._scales = [_Scale(picture, factor) for factor in factors if min(picture) / factor >= SHORTEST_SIDE]
        self._moments: deque[tuple[int, float]] = deque(maxlen=STEPS + 1)

    def __call__(self, frame: Frame) -> Trajectories:
        self._moments.append((frame.number, frame.time))
        flow, ended = np.zeros((1, 1, 2), np.float32), []
        for scale in reversed(self._scales):  # each starts from the flow of the next coarser
            flow, paths = scale.advance(frame.luma, flow)
            ended.append(paths)
        paths = np.concatenate(ended)
        paths = paths[are_sound(paths)]
        first, start_s = self._moments[0]
        moves = np.zeros(len(paths), TRAJECTORY)
        moves["first"], moves["last"], moves["seconds"] = first, frame.number, frame.time - start_s
        moves["x"], moves["y"] = paths[:, 0].T
        moves["dx"], moves["dy"] = (paths[:, -1] - paths[:, 0]).T
        return moves


def are_sound(paths: Floats) -> NDArray[np.bool_]:
    """Which paths, each rows of x and y, are neither static nor erratic, and make no jump."""
    spread = paths.std(axis=1).max(axis=1)
    steps = np.linalg.norm(np.diff(paths, axis=1), axis=2)
    jumps = steps.max(axis=1) > np.maximum(JUMP, JUMP_SHARE * steps.sum(axis=1))
    return np.asarray((spread >= STATIC_SPREAD) & (spread <= ERRATIC_SPREAD) & ~jumps)


class _Scale:
    """The points that are followed in one level of the pyramid."""

    def __init__(self, picture: Size, factor: float) -> None:
        self._factor = factor
        self._size = Size(round(picture.width / factor), round(picture.height / factor))
        self._previous: Image | None = None
        self._paths = np.empty((0, STEPS + 1, 2), np.float32)
        self._steps = np.empty(0, np.intp)  # taken by each

    def advance(self, luma: Image, coarser_flow: Floats) -> tuple[Floats, Floats]:
        """This scale's flow, and the paths that are now complete, in pixels of the whole picture."""
        blurred = cv2.GaussianBlur(luma, (0, 0), (self._factor - 1) / 2) if self._factor > 1 else luma
        picture = cast(Image, cv2.resize(blurred, self._size))
        flow = cast(Floats, cv2.resize(coarser_flow, self._size) * np.float32(SCALE_RATIO))
        if self._previous is not None:
            flow = _filtered_flow(self._previous, picture, flow)
        self._previous = picture

        places = self._paths[np.arange(len(self._steps)), self._steps]
        columns, rows = np.minimum(np.rint(places).astype(np.intp), np.subtract(self._size, 1)).T
        places += flow[rows, columns]
        self._steps += 1
        self._paths[np.arange(len(self._steps)), self._steps] = places
        inside = ((places > 0) & (places < self._size)).all(axis=1)
        complete, live = self._paths[inside & (self._steps == STEPS)], inside & (self._steps < STEPS)

        seeds = _seeds(picture, places[live])
        self._paths = np.concatenate((self._paths[live], seeds[:, None].repeat(STEPS + 1, axis=1)))
        self._steps = np.concatenate((self._steps[live], np.zeros(len(seeds), np.intp)))
        return flow, complete * np.float32(self._factor)


def _filtered_flow(previous: Image, picture: Image, guess: Floats) -> Floats:
    flags = cv2.OPTFLOW_FARNEBACK_GAUSSIAN | cv2.OPTFLOW_USE_INITIAL_FLOW
    flow = cv2.calcOpticalFlowFarneback(  # with no pyramid of its own
        previous, picture, guess, 0.5, 0, WINDOW, ITERATIONS, POLYNOMIAL, POLYNOMIAL_SIGMA, flags
    )
    return cast(Floats, cv2.merge([cv2.medianBlur(component, MEDIAN) for component in cv2.split(flow)]))


def _seeds(picture: Image, taken: Floats) -> Floats:
    """The middles of the grid's cells that have texture and no point."""
    texture = cv2.cornerMinEigenVal(picture, 3, ksize=3)
    rows, columns = (side // GRID for side in picture.shape)
    free = np.ones((rows + 1, columns + 1), np.bool_)
    free[tuple((taken[:, ::-1] // GRID).astype(np.intp).T)] = False
    textured = texture[GRID // 2 :: GRID, GRID // 2 :: GRID] > LEAST_TEXTURE * texture.max()
    cells = np.argwhere(free[:rows, :columns] & textured[:rows, :columns])
    return np.asarray(cells[:, ::-1] * GRID + GRID // 2, np.float32)
