"""Simulated traffic at a crossroads in a 640x480 picture, driving on the right."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

ARMS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
ALLOWED = [(0, 2), (2, 0), (1, 3), (3, 1), (0, 1), (1, 2), (2, 3), (3, 0), (0, 3)]
FORBIDDEN = [(1, 0), (2, 1), (3, 2)]
WRONGS = ("forbidden turn", "u-turn", "wrong side", "verge")


def drive(random, wrong=None, speed=90, fps=10, lights=True):
    """Times, x and y. `speed` is in px/s."""
    routes = FORBIDDEN if wrong == "forbidden turn" else ALLOWED
    start, end = routes[random.integers(len(routes))]
    end = start if wrong == "u-turn" else end
    lane = {"wrong side": -22, "verge": 70}.get(wrong, 22) + random.normal(0, 4)
    (inward, right_in), (outward, right_out) = ((way, np.array((-way[1], way[0]))) for way in (-ARMS[start], ARMS[end]))
    knots = [-235 * inward + lane * right_in, -75 * inward + lane * right_in]
    knots += [75 * outward + lane * right_out, 235 * outward + lane * right_out]
    along = np.r_[0, np.hypot(*np.diff(knots, axis=0).T).cumsum()]
    pixels = np.arange(along[-1])
    route = [gaussian_filter1d(np.interp(pixels, along, axis), 15, mode="nearest") for axis in np.transpose(knots)]
    slowing = 0.4 * ((end - start) % 4 != 2) * np.exp(-(((pixels - along[-1] / 2) / 80) ** 2))
    seconds = 1 / (speed * random.uniform(0.7, 1.3) * (1 - slowing))
    if lights and random.random() < 0.25:
        seconds[random.integers(80, 150)] += random.uniform(3, 25)
    times = np.arange(0, seconds.sum(), 1 / fps)
    x, y = (np.interp(times, seconds.cumsum(), axis) + random.normal(0, 1, len(times)) for axis in route)
    return times, x + 320, y + 240
