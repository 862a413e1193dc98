"""Textured squares that slide over a yard at known speeds."""

import cv2
import numpy as np

WIDTH, HEIGHT, SIDE = 160, 120, 18
RUNNER_TOP = 96


def texture(seed, width, height):
    noise = np.random.default_rng(seed).integers(0, 256, (height // 3, width // 3), np.uint8)
    return cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)


def crowd(count, runs=range(0), step=4, yard=0):
    """Grey BGR pictures. Twelve go right at 1 px a frame; in the frames numbered `runs`, one more goes at `step`."""
    ground = texture(yard, WIDTH, HEIGHT) // 8 + 100
    figure = texture(99, SIDE, SIDE)
    for number in range(1, count + 1):
        picture = ground.copy()
        places = [(top, left + top + number) for top in (6, 32, 58) for left in range(0, WIDTH, 40)]
        if number in runs:
            places.append((RUNNER_TOP, (0 if step > 0 else -SIDE) + step * (number - runs.start)))
        for top, left in places:
            picture[top : top + SIDE, (left + np.arange(SIDE)) % WIDTH] = figure
        yield cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
