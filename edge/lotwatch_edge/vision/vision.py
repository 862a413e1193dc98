"""From a frame to its sightings: segment, track, and let the tracks steer what the background learns."""

import numpy as np

from lotwatch_edge.sightings import Sightings
from lotwatch_edge.vision.background import Background
from lotwatch_edge.vision.light import Light
from lotwatch_edge.vision.morphology import clean
from lotwatch_edge.vision.perspective import Perspective
from lotwatch_edge.vision.settings import VisionSettings
from lotwatch_edge.vision.shapes import ONE, PIXEL
from lotwatch_edge.vision.silhouettes import Silhouettes
from lotwatch_edge.vision.steering import draw_foreground, steer
from lotwatch_edge.vision.tracker import Tracker
from lotwatch_hw.frames import Frame, Geometry, Image

_LONGEST_STEP_MS = 10_000


class Vision:
    def __init__(self, geometry: Geometry, settings: VisionSettings, perspective: Perspective | None) -> None:
        size = geometry.analysis
        self._light = Light(size)
        self._background = Background(size, settings)
        self._silhouettes = Silhouettes(size)
        self._tracker = Tracker(geometry)
        self._evidence, self._mask, self._paces = np.zeros((3, size.height, size.width), np.uint8)
        self._line = np.zeros(size.width + 2, np.uint8)
        self._time_ms: int | None = None
        self._next_fit = 6

    def segment(self, frame: Frame) -> None:
        self._yuv, time_ms = frame.yuv, round(frame.time * 1000)
        if self._time_ms is None:
            self._background.start(frame.yuv)
            self._time_ms = time_ms
        self._elapsed_ms, self._time_ms = min(max(time_ms - self._time_ms, 1), _LONGEST_STEP_MS), time_ms
        self._light.measure(frame.yuv, self._background.luma, self._paces)
        self._background.compare(frame.yuv, self._light.gains, self._evidence)
        clean(self._evidence, self._line, self._paces, self._mask)
        self._silhouettes.find(self._mask, frame.yuv, self._background.luma)
        if self._silhouettes.area > self._mask.size // 2:
            self._background.start(frame.yuv)
            self._mask[:] = self._paces[:] = 0
            self._silhouettes.find(self._mask, frame.yuv, self._background.luma)

    def track(self) -> Sightings:
        silhouettes, tracker = self._silhouettes, self._tracker
        sightings = tracker.update(silhouettes, self._yuv, self._mask, self._elapsed_ms)
        steer(tracker.objects, silhouettes.found, silhouettes.runs, tracker.matrix, self._paces)
        self._background.learn(self._yuv, self._paces, self._elapsed_ms)
        samples = int(tracker.scene["samples"])
        if samples >= self._next_fit:
            self._next_fit = samples + min(samples // 3, 64)
            rows, heights = tracker.heights[:samples].T
            order = np.argsort(rows, kind="stable")
            rows, heights = rows[order], heights[order]
            half = len(rows) // 2
            rise, run = heights[-half:] - heights[:half], rows[-half:] - rows[:half]
            guess = int(np.median(heights * ONE * ONE // (rows + len(self._mask) * PIXEL // 4)))
            stiff = int(np.median(heights)) // 4
            slope = max(int(np.median((rise * run * ONE * ONE + guess * stiff**2) // (run * run + stiff**2))), 0)
            tracker.scene["stature_slope"] = slope
            tracker.scene["stature_at_top"] = int(np.median(heights - slope * rows // (ONE * ONE)))
        return sightings

    def mask(self) -> Image:
        mask = np.zeros_like(self._mask)
        draw_foreground(self._silhouettes.found, self._silhouettes.runs, self._tracker.matrix, mask)
        return mask

    def background(self) -> Image:
        return self._background.picture()
