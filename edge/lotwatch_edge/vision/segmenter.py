"""From a frame to its silhouettes."""

import cv2
import numpy as np

from lotwatch_edge.vision.background import Background
from lotwatch_edge.vision.bridges import bridge_gaps
from lotwatch_edge.vision.ghosts import erase_ghosts, mark_phantoms
from lotwatch_edge.vision.grain import Grain
from lotwatch_edge.vision.lens import Lens
from lotwatch_edge.vision.levels import WHOLE, aligned_zeros
from lotwatch_edge.vision.light import Light
from lotwatch_edge.vision.morphology import clean, scratch_size
from lotwatch_edge.vision.settings import VisionSettings
from lotwatch_edge.vision.shadows import erase_shadows
from lotwatch_edge.vision.shake import Steadier
from lotwatch_edge.vision.silhouettes import Silhouettes
from lotwatch_edge.vision.stillness import Stillness
from lotwatch_hw.frames import Image, Size

YOUNG_FRAMES = 8
_SHAKE = 4  # px


class Segmenter:
    def __init__(self, size: Size, settings: VisionSettings) -> None:
        self.background = Background(size, settings)
        self.steadier = Steadier(size)
        self.silhouettes = Silhouettes(size)
        self.lens = Lens(size)
        self._grain = Grain(size)
        self.light = Light(size)
        self._evidence, self.mask, self.paces = aligned_zeros((3, size.height, size.width), np.uint8)
        self.stillness = Stillness(size)
        self._scratch = np.zeros(scratch_size(size.width), np.uint8)
        self._columns = np.zeros(size.width + 1, np.int64)
        self._blind: Image | None = None
        self.restarts = 0

    def hide(self, hidden: Image | None) -> None:
        """Privacy masks neither shake nor follow the light. The background restarts, to keep nothing now masked."""
        self.background.frames = 0
        self.background.luma[:] = 0
        self._blind = hidden
        if hidden is not None:
            self._seeing = (1 - cv2.dilate(hidden, np.ones((2 * _SHAKE + 1,) * 2, np.uint8))) * np.uint8(255)

    def segment(self, yuv: Image) -> None:
        """Fill `mask`, `paces` and `silhouettes`, and `yuv` with the steadied picture that they refer to."""
        background = self.background
        if background.frames == 0:
            background.start(yuv)
        yuv = self.steadier.steady(yuv, background.luma, background.chroma)
        busy = self.paces if self._blind is None else self.paces | self._blind
        gain = self.light.measure(yuv, background.luma, busy)
        background.relight(yuv, self.light.gains, self.paces)
        self.yuv = yuv = self._grain.smooth(yuv, background.luma, background.chroma)
        background.compare(yuv, self._evidence)
        if self._blind is not None:
            self._evidence &= self._seeing
        area_before = self.silhouettes.area
        self._rows = clean(self._evidence, self._scratch, self.paces, self.mask)
        self.silhouettes.find(self.mask, self._rows)
        # No crowd covers so much, or so suddenly: it is lamps, infrared or a turned camera.
        self.restarted = self.silhouettes.area > min(self.mask.size // 2, area_before + self.mask.size // 4)
        self.restarted |= background.frames < YOUNG_FRAMES and abs(gain) > WHOLE // 16  # exposure is still settling
        if self.restarted:
            self.restarts += 1
            background.start(yuv)
            self.mask[:] = self.paces[:] = 0
            self.silhouettes.find(self.mask, self._rows)
        if len(self.silhouettes.found):
            self._refine(self.silhouettes)

    def _refine(self, silhouettes: Silhouettes) -> None:
        yuv, luma, chroma, still = self.yuv, self.background.luma, self.background.chroma, self.stillness.ticks
        erased = erase_shadows(silhouettes.found, silhouettes.runs, yuv, luma, chroma, self._columns, self.mask)
        erased += erase_ghosts(silhouettes.found, silhouettes.runs, yuv, luma, chroma, still, self.mask)
        erased += self.lens.erase_streaks(silhouettes, yuv, luma, self.mask)
        if bridge_gaps(silhouettes.found, self.mask) or erased:
            silhouettes.find(self.mask, self._rows)
        silhouettes.describe(yuv)
        self.lens.mark_glints(silhouettes, yuv, luma)
        mark_phantoms(silhouettes.found, silhouettes.runs, yuv, luma, chroma, still)

    def learn(self, elapsed_ms: int) -> None:
        """Update the background from the last frame, once the tracker has had its say in `paces`."""
        self.stillness.update(self.yuv, self.background, self.paces, self._rows, elapsed_ms)
        self.background.learn(self.yuv, self.paces, elapsed_ms)
        self.lens.update(elapsed_ms)
