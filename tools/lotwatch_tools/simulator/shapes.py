"""What everything is built from: flat quadrilaterals, and capsules (lines with a radius)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lotwatch_tools.simulator.camera import Camera, Floats
from lotwatch_tools.simulator.motion import Motion

Colour = tuple[float, float, float]  # red, green, blue
Quad = tuple[ArrayLike, ArrayLike]  # four corners in order round a convex face, and its colour
Capsule = tuple[ArrayLike, ArrayLike, float, ArrayLike]  # two ends, radius, colour


class Shapes(NamedTuple):
    """Those of a moving thing have one more axis in front, for time."""

    points: Floats  # (shape, 4 corners or 2 ends, xyz)
    colours: Floats  # (shape, rgb)
    radii: Floats  # (shape,); 0 for quadrilaterals

    @classmethod
    def of_quads(cls, quads: Iterable[Quad]) -> "Shapes":
        points, colours = (np.array(part, dtype=float) for part in zip(*quads, strict=True))
        return cls(points, colours, np.zeros(len(points)))

    @classmethod
    def of_capsules(cls, capsules: Iterable[Capsule]) -> "Shapes":
        first, second, radii, colours = (np.array(part, dtype=float) for part in zip(*capsules, strict=True))
        return cls(np.stack([first, second], axis=1), colours, radii)

    def instant(self, index: int) -> "Shapes":
        return Shapes(self.points[index], self.colours[index], self.radii)

    def placed(self, motion: Motion) -> "Shapes":
        """Shapes that face along x from the origin, carried to each instant of a motion."""
        cos, sin, x, y = (
            values[:, None, None] for values in (np.cos(motion.heading), np.sin(motion.heading), motion.x, motion.y)
        )
        ahead, left, up = np.moveaxis(self.points, -1, 0)
        points = np.stack(np.broadcast_arrays(x + ahead * cos - left * sin, y + ahead * sin + left * cos, up), axis=-1)
        return Shapes(points, np.tile(self.colours, (len(points), 1, 1)), self.radii)

    def lit(self, camera: Camera, sun: Floats) -> "Shapes":
        """Quadrilaterals shaded by the sky and from the direction of the sun. Capsules are shaded as they are drawn."""
        if self.radii.any():
            return self
        first, second, third, fourth = np.moveaxis(self.points, -2, 0)
        normal = np.cross(third - first, fourth - second)
        normal *= np.sign((normal * (camera.position - first)).sum(axis=-1, keepdims=True))
        normal /= np.linalg.norm(normal, axis=-1, keepdims=True) + 1e-9
        light = 0.68 + 0.2 * normal[..., 2] + 0.26 * np.maximum(normal @ sun, -0.3)
        return self._replace(colours=self.colours * light[..., None])

    def boxes(self, camera: Camera) -> Floats:
        """Left, top, right and bottom in the picture, at each instant."""
        pixels, depth = camera.project(self.points)
        reach = (self.radii[:, None] * camera.focal / depth)[..., None]
        return np.concatenate([(pixels - reach).min(axis=(-3, -2)), (pixels + reach).max(axis=(-3, -2))], axis=-1)


def level(left: float, near: float, right: float, far: float, z: float = 0.0) -> Floats:
    """The corners of a horizontal rectangle."""
    return np.array([(left, near, z), (right, near, z), (right, far, z), (left, far, z)])


def walls(lower: Floats, upper: Floats) -> list[Floats]:
    """The faces between two rings of corners."""
    return [np.array([lower[i - 1], lower[i], upper[i], upper[i - 1]]) for i in range(len(lower))]


def block(base: Floats, height: float, colour: ArrayLike) -> list[Quad]:
    top = base + np.array([0, 0, height])
    return [(face, colour) for face in (*walls(base, top), top)]


def patch(face: Floats, left: float, bottom: float, right: float, top: float) -> Floats:
    """A part of a face, in shares of its first edge and of the way to the opposite one."""
    low, high = (face[[0, 1]] + share * (face[[3, 2]] - face[[0, 1]]) for share in (bottom, top))
    corners = ((low, left), (low, right), (high, right), (high, left))
    return np.array([edge[0] + share * (edge[1] - edge[0]) for edge, share in corners])
