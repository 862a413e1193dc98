"""From a frame to its silhouettes."""

import numpy as np

from lotwatch_edge.vision.background import Background
from lotwatch_edge.vision.ghosts import erase_ghosts, mark_phantoms
from lotwatch_edge.vision.light import Light
from lotwatch_edge.vision.morphology import clean
from lotwatch_edge.vision.settings import VisionSettings
from lotwatch_edge.vision.shadows import erase_shadows
from lotwatch_edge.vision.shake import Steadier
from lotwatch_edge.vision.silhouettes import Silhouettes
from lotwatch_hw.frames import Image, Size


class Segmenter:
    def __init__(self, size: Size, settings: VisionSettings) -> None:
        self.background = Background(size, settings)
        self.steadier = Steadier(size)
        self.silhouettes = Silhouettes(size)
        self.light = Light(size)
        self._evidence, self.mask, self.paces = np.zeros((3, size.height, size.width), np.uint8)
        self._line = np.zeros(size.width + 2, np.uint8)
        self._columns = np.zeros(size.width + 1, np.int64)

    def segment(self, yuv: Image) -> Image:
        """Fill `mask`, `paces` and `silhouettes`, and return the steadied picture that they refer to."""
        background, silhouettes = self.background, self.silhouettes
        if background.frames == 0:
            background.start(yuv)
        yuv = self.steadier.steady(yuv, background.luma, background.chroma)
        self.light.measure(yuv, background.luma, self.paces)
        background.compare(yuv, self.light.gains, self._evidence)
        clean(self._evidence, self._line, self.paces, self.mask)
        silhouettes.find(self.mask)
        if silhouettes.area > self.mask.size // 2:  # not a crowd but a new scene: lamps, infrared, a turned camera
            background.start(yuv)
            self.mask[:] = self.paces[:] = 0
            silhouettes.find(self.mask)
        planes = (yuv, background.luma, background.chroma)
        erased = erase_shadows(silhouettes.found, silhouettes.runs, *planes, self._columns, self.mask)
        erased += erase_ghosts(
            silhouettes.found, silhouettes.runs, yuv, background.luma, background.still, self.mask, self.paces
        )
        if erased:
            silhouettes.find(self.mask)
        silhouettes.describe(yuv, self.mask)
        mark_phantoms(silhouettes.found, silhouettes.runs, yuv, background.luma, background.still)
        return yuv
