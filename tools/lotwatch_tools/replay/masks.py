"""The foreground at the size that users see."""

from typing import cast

import cv2

from lotwatch_hw.frames import Image, Size


def enlarged_mask(mask: Image, source: Size) -> Image:
    """Still 0 or 255, with edges that run between the analysed pixels instead of in steps."""
    return cast(Image, cv2.threshold(cv2.resize(mask, source), 127, 255, cv2.THRESH_BINARY)[1])
