"""Made-up footage of mottled figures that glide over mottled ground."""

import cv2
import numpy as np

from lotwatch_hw.frames import Frame, Size

SIZE = Size(320, 240)


def _mottled(seed, width, height, level, depth):
    texture = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(height, width)), None, 1.5)
    return (level + depth * texture / texture.std()).astype(np.float32)


GROUND, FIGURE = _mottled(0, *SIZE, 150, 8), _mottled(1, 14, 36, 60, 25)


def film(seconds, figures, fps=10, noise=1, shake=0, flicker=0):
    """Each figure is when it appears, where, and its velocity in px/s."""
    random = np.random.default_rng(0)
    grains = random.normal(0, noise, (7, *GROUND.shape)).astype(np.float32)
    for number in range(round(seconds * fps)):
        time, picture = number / fps, GROUND.copy()
        for born, place, velocity in figures:
            x, y = np.add(place, np.multiply(velocity, time - born)) - (7, 18)
            if time >= born and 0 <= x < SIZE.width - 16 and 0 <= y < SIZE.height - 38:
                part = picture[int(y) : int(y) + 38, int(x) : int(x) + 16]
                move = np.array([[1, 0, x % 1], [0, 1, y % 1]])
                cover, figure = (cv2.warpAffine(each, move, (16, 38)) for each in (np.ones_like(FIGURE), FIGURE))
                part[:] = part * (1 - cover) + figure
        if shake:
            swing = np.column_stack([np.eye(2), random.uniform(-shake, shake, 2)])
            picture = cv2.warpAffine(picture, swing, SIZE, borderMode=cv2.BORDER_REFLECT)
        yuv = np.full((SIZE.height * 3 // 2, SIZE.width), 128, np.uint8)
        yuv[: SIZE.height] = (picture * (1 + flicker * (number % 2)) + grains[number % 7]).clip(0, 255)
        yield Frame(number + 1, time, yuv)
