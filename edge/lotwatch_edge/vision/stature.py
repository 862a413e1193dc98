"""The perspective that the tracker works with, learned from the walkers that it sees."""

import numpy as np

from lotwatch_edge.kernels import Record, Records, step
from lotwatch_edge.sightings import PICTURE
from lotwatch_edge.vision.perspective import Perspective
from lotwatch_edge.vision.shapes import ONE, PIXEL, Counts, extent

_KEPT = 512  # samples; the newest replace the oldest
_ENOUGH = 6
_MODEL_SAMPLES = 128  # what a model's perspective counts for
_USUAL_BUILD = ONE * 23 // 100


class Statures:
    """Fits the scene's stature line and build to a ring of samples: row, height and build."""

    def __init__(self, scenes: Records, perspective: Perspective | None) -> None:
        self._scene = scene = scenes[0]
        self.samples = np.zeros((_KEPT, 3), np.int64)
        self._due = _ENOUGH
        if perspective:
            for index in range(_MODEL_SAMPLES):
                row = int(scene["picture_height"]) * index // _MODEL_SAMPLES
                self.samples[index] = row, perspective.height_at(row), _USUAL_BUILD
            self.samples[:, :2] = self.samples[:, :2] * scene["width"] * PIXEL // PICTURE
            scene["samples"] = _MODEL_SAMPLES
            self.refit()

    def refit(self) -> None:
        """Cheap to call for every frame: it fits only when enough has been added."""
        scene, count = self._scene, int(self._scene["samples"])
        if count < self._due:
            return
        self._due = count + min(count // 3, _KEPT // 8)
        samples = self.samples[:count]
        rows, heights, builds = samples[np.argsort(samples[:, 0], kind="stable")].T
        build = _middle(builds)
        whole = 8 * builds <= 9 * build  # the stouter ones had their legs hidden, or were two
        scene["stature_at_top"], scene["stature_slope"] = _line(
            rows[whole], heights[whole], int(scene["height"]) * PIXEL
        )
        scene["build"] = build


def _line(rows: Counts, heights: Counts, picture_rows: int) -> tuple[int, int]:
    """By medians. Where the rows are too close to give a slope, it leans to a horizon just above the picture."""
    half = len(rows) // 2
    rise, run = heights[-half:] - heights[:half], rows[-half:] - rows[:half]
    guess = _middle(heights * ONE * ONE // (rows + picture_rows // 4))
    doubt = (_middle(heights) // 4) ** 2 + 1
    slope = max(_middle((rise * run * ONE * ONE + guess * doubt) // (run * run + doubt)), 0)
    return _middle(heights - slope * rows // (ONE * ONE)), slope


def _middle(values: Counts) -> int:
    return int(np.sort(values)[len(values) // 2])


@step
def note_height(shape: Record, scene: Record, samples: Counts) -> None:
    index, height = scene.samples % len(samples), extent(shape)[1]
    samples[index, 0] = (shape.top + shape.bottom) * PIXEL // 2
    samples[index, 1] = height * PIXEL
    samples[index, 2] = ONE * shape.area // height**2
    scene.samples += 1
