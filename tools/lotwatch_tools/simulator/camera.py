"""A pinhole camera on a pole. The ground is z = 0, in metres; the pole stands at its origin and looks along y."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lotwatch_hw.frames import Size

Floats = NDArray[np.float64]
Point = tuple[float, float]  # on the ground


class Camera:
    def __init__(self, size: Size, height: float, tilt: float, yaw: float, zoom: float) -> None:
        """Tilt is downward and yaw to the right, in radians; zoom is the focal length in picture heights."""
        self.size = size
        self.yaw = yaw
        self.position = np.array([0.0, 0.0, height])
        self.focal = zoom * size.height
        right = np.array([math.cos(yaw), -math.sin(yaw), 0.0])
        ahead = np.array([math.sin(yaw) * math.cos(tilt), math.cos(yaw) * math.cos(tilt), -math.sin(tilt)])
        lens = np.array([[self.focal, 0, size.width / 2], [0, self.focal, size.height / 2], [0, 0, 1]])
        view = lens @ np.array([right, np.cross(ahead, right), ahead])
        self.matrix: Floats = np.column_stack([view, -view @ self.position])

    def project(self, points: ArrayLike) -> tuple[Floats, Floats]:
        """Pixels and depths of points (x, y, z), or of points (x, y) on the ground."""
        points = np.asarray(points, dtype=float)
        seen = points @ self.matrix[:, : points.shape[-1]].T + self.matrix[:, 3]
        depth = np.maximum(seen[..., 2], 0.01)  # what is behind the lens lands far outside the picture
        return seen[..., :2] / depth[..., None], depth

    def ground_at(self, pixels: ArrayLike) -> Floats:
        """Where the rays through pixels below the horizon meet the ground."""
        inverse = np.linalg.inv(self.matrix[:, [0, 1, 3]])
        ground = np.asarray(pixels, dtype=float) @ inverse[:, :2].T + inverse[:, 2]
        return np.asarray(ground[..., :2] / ground[..., 2:])

    def sees(self, points: ArrayLike, margin: float = 0.0) -> NDArray[np.bool_]:
        """Whether points are in the picture, `margin` (a share of its width and height) from the edges."""
        place = self.project(points)[0] / self.size
        return np.asarray(((place >= margin) & (place <= 1 - margin)).all(axis=-1))
