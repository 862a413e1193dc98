"""Speeds over the ground, from each track's recent positions and no later ones."""

import math
from collections import deque

WINDOW_S = 1.5  # evens out strides, and the jitter of a box's foot
SHORTEST_S = 0.5


class Speedometer:
    def __init__(self) -> None:
        self._paths: dict[int, tuple[int, deque[tuple[float, float, float]]]] = {}  # by slot, with its track

    def read(self, slot: int, track: int, time_s: float, x: float, y: float) -> float:
        """In m/s; NaN until the track has lasted SHORTEST_S."""
        if slot not in self._paths or self._paths[slot][0] != track:
            self._paths[slot] = track, deque()
        path = self._paths[slot][1]
        path.append((time_s, x, y))
        while len(path) > 1 and time_s - path[1][0] >= WINDOW_S:
            path.popleft()
        then_s, then_x, then_y = path[0]
        return math.hypot(x - then_x, y - then_y) / (time_s - then_s) if time_s - then_s >= SHORTEST_S else math.nan
