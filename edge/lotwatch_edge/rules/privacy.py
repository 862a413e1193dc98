"""Privacy masks: parts of the picture that are black before anything looks at it."""

from collections.abc import Sequence

import cv2
import numpy as np

from lotwatch_edge.rules.areas import pixels_of
from lotwatch_edge.rules.settings import FINE, PrivacySettings
from lotwatch_edge.vision.levels import BLACK, GREY
from lotwatch_hw.frames import Frame, Geometry, Image

MARGIN = 6  # px: shrinking spreads a colour over two chroma samples of 2 px, and outlines are rounded


class Privacy:
    def __init__(self, geometry: Geometry, masks: Sequence[PrivacySettings]) -> None:
        self.hidden: Image | None = None  # 1 where masked, at analysis size
        if not masks:
            return
        size = np.array(geometry.analysis)
        drawn = np.zeros(geometry.analysis[::-1], np.uint8)
        for number, mask in enumerate(masks, 1):
            drawn |= pixels_of(mask, geometry, f"[[privacy]] {number}")
            outline = np.minimum(mask.corners * size // FINE, size - 1).astype(np.int32)
            cv2.polylines(drawn, [outline], True, (1,))  # a sliver may hold no pixel's middle
        chroma = widened(drawn, MARGIN)[::2, ::2]
        self.hidden = chroma.repeat(2, axis=0).repeat(2, axis=1)
        hidden = np.concatenate([self.hidden, chroma, chroma], axis=None).reshape(-1, size[0])
        self._kept, self._black = (1 - hidden) * np.uint8(255), hidden * np.uint8(GREY)
        self._black[: size[1]] = self.hidden * np.uint8(BLACK)

    def apply(self, frame: Frame) -> Frame:
        """The source's own frame is left as it is."""
        if self.hidden is None:
            return frame
        yuv = frame.yuv & self._kept
        yuv |= self._black
        return Frame(frame.number, frame.time, yuv)


def widened(mask: Image, pixels: int) -> Image:
    return np.asarray(cv2.dilate(mask, np.ones((2 * pixels + 1,) * 2, np.uint8)), np.uint8)
