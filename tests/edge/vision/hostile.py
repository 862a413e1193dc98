"""Footage that no camera should see. Each kind is an endless run of I420 pictures."""

from itertools import count

import numpy as np

from tests.edge.vision.pictures import flat, i420, texture


def ground_of(size):
    return texture(np.random.default_rng(1), 100, 160, size)


def noise(rng, size):
    while True:
        yield rng.integers(0, 256, (size.height * 3 // 2, size.width), np.uint8)


def noisy_patch(rng, size):
    """Too small to be taken for a new scene."""
    ground = i420(ground_of(size))
    for number, picture in enumerate(noise(rng, size)):
        yield np.where((np.arange(size.width) < size.width * 0.4) & (number % 50 > 10), picture, ground)


def black_and_white(rng, size):
    while True:
        yield from [i420(flat(rng.choice([0, 16, 128, 255]), size), *rng.choice([0, 128, 255], 2))] * rng.integers(1, 9)


def _drifting(rng, size, sides):
    """Blocks that leave by one edge and come back by the other."""
    ground, levels = ground_of(size), rng.choice([0, 30, 220, 255], len(sides))
    places, velocities = rng.uniform(0, size, sides.shape), rng.normal(0, 1.5, sides.shape)
    yield from [i420(ground)] * 5
    for number in count():
        luma = ground.copy()
        ends = ((places + number * velocities) % (size + sides)).astype(int)
        for (left, top), (right, bottom), level in zip((ends - sides).clip(0), ends, levels, strict=True):
            luma[top:bottom, left:right] = level
        yield i420(luma)


def blobs(rng, size):
    return _drifting(rng, size, rng.integers(4, 8, (size.width * size.height // 200, 2)))


def crowd(rng, size):
    """Upright, so that they teach a perspective, though a senseless one."""
    heights = rng.integers(10, 50, size.width * size.height // 1000 + 1)
    return _drifting(rng, size, np.column_stack([heights // 4, heights]))


def slabs(rng, size):
    return _drifting(rng, size, rng.integers(2, np.array(size) * 2 // 3, (6, 2)))


def jolts(rng, size):
    for picture in crowd(rng, size):
        yield i420(np.roll(picture[: size.height], rng.integers(-10, 11, 2), (0, 1)))


KINDS = (noise, noisy_patch, black_and_white, blobs, crowd, slabs, jolts)
