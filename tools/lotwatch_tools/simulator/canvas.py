"""Owns the arrays that the raster kernels draw into."""

import numpy as np
from numpy.typing import NDArray

from lotwatch_hw.frames import Image
from lotwatch_tools.simulator import raster
from lotwatch_tools.simulator.camera import Camera, Floats
from lotwatch_tools.simulator.shapes import Shapes

# Labels of what a sample shows. Parked cars count up from PARKED, and movers from raster.FIRST_MOVER.
GRASS, PAVED, FIXTURE, PARKED = 1, 2, 3, 4


def brush(label: int, tint: int = 0, lowest: int = 0, strength: float = 1, squash: float = 1) -> np.void:
    made: np.void = np.array([(tint, label, lowest, strength, squash)], raster.BRUSH)[0]
    return made


class Canvas:
    """A backdrop that is kept, and things drawn over it for one picture."""

    def __init__(self, camera: Camera) -> None:
        width, height = camera.size
        self.samples = min(3, max(1, 1000 // height))  # along each side of a pixel
        self.grid = np.zeros((height * self.samples, width * self.samples), raster.SAMPLE)
        self._matrix = camera.matrix * [[self.samples], [self.samples], [1]]
        self._focal = camera.focal * self.samples
        self._backdrop = np.zeros_like(self.grid)
        self._touched = np.zeros((height, width), np.uint8)
        self._picture = np.zeros((height, width, 3), np.uint8)

    def draw(self, shapes: Shapes, brush: np.void, transform: Floats | None = None) -> int:
        """Returns the samples covered. `transform`, 4x4, moves the shapes first: to the ground, or into a mirror."""
        matrix = self._matrix if transform is None else self._matrix @ transform
        arguments = self.grid, self._touched, brush, matrix, np.ascontiguousarray(shapes.points), shapes.colours
        if shapes.radii[0]:
            return raster.draw_capsules(*arguments, shapes.radii * self._focal)
        return raster.draw_quads(*arguments)

    def keep(self) -> None:
        """What is on the grid becomes the backdrop."""
        np.copyto(self._backdrop.view(np.uint8), self.grid.view(np.uint8))  # as bytes: far faster than by field
        self._touched.fill(1)
        self._picture = self.develop(0)[0]

    def develop(self, movers: int) -> tuple[Image, Image, NDArray[np.int64]]:
        """The BGR picture, its foreground mask, and how many samples show each mover. Clears to the backdrop."""
        picture, mask, seen = self._picture.copy(), np.zeros_like(self._touched), np.zeros(movers, np.int64)
        raster.develop(self.grid, self._backdrop, self._touched, picture, mask, seen)
        return picture, mask, seen
