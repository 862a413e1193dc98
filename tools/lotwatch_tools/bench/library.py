"""The pipeline that a user would assemble from OpenCV, Norfair and MiniSom, timed.

Norfair needs numpy 1, so this is a script for another environment, and imports nothing of Lotwatch:

    python library.py LUMA.npy FPS

prints a JSON object of each stage's CPU milliseconds a frame.
"""

import json
import math
import sys
import time
from typing import Any

import cv2
import numpy as np
from minisom import MiniSom
from norfair import Detection, Tracker

LEARNING_RATE = 0.035  # a second
MIN_AREA = 30  # px
TRACE_S = 2.0


class LibraryPipeline:
    def __init__(self, fps: float, width: int) -> None:
        self._fps, self._width = fps, width
        self._background = cv2.createBackgroundSubtractorMOG2(varThreshold=64, detectShadows=False)
        self._closing = np.ones((9, 3), np.uint8)
        self._tracker = Tracker("iou", 0.8, hit_counter_max=max(4, round(fps)), initialization_delay=2)
        self._map = MiniSom(20, 20, 8, random_seed=0)  # looking a point up costs the same, trained or not
        self._decay = math.exp(-1 / (TRACE_S * fps))
        self._traces: dict[int, Any] = {}

    def segment(self, luma: Any) -> list[Any]:
        self.mask = self._background.apply(luma, learningRate=LEARNING_RATE / self._fps)
        self.mask = cv2.morphologyEx(cv2.medianBlur(self.mask, 3), cv2.MORPH_CLOSE, self._closing)
        contours, _ = cv2.findContours(self.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return [cv2.boundingRect(contour) for contour in contours if cv2.contourArea(contour) >= MIN_AREA]

    def track(self, boxes: list[Any]) -> Any:
        return self._tracker.update([Detection(np.array([[x, y], [x + w, y + h]], float)) for x, y, w, h in boxes])

    def detect(self, tracked: Any) -> float:
        highest, traces = 0.0, {}
        for subject in tracked:
            position, velocity = subject.estimate.mean(axis=0), subject.estimate_velocity.mean(axis=0) * self._fps
            now = np.concatenate((position, velocity)) / self._width
            trace = traces[subject.id] = now + self._decay * (self._traces.get(subject.id, now) - now)
            highest = max(highest, self._map.activate(np.concatenate((now, trace))).min())
        self._traces = traces
        return highest


def main() -> None:
    cv2.setNumThreads(1)
    pictures = np.load(sys.argv[1])
    pipeline = LibraryPipeline(float(sys.argv[2]), pictures.shape[2])
    stages = {"segment": pipeline.segment, "track": pipeline.track, "detect": pipeline.detect}
    spent = dict.fromkeys(stages, 0)
    for value in pictures:
        before = time.process_time_ns()
        for name, stage in stages.items():
            value = stage(value)
            after = time.process_time_ns()
            spent[name] += after - before
            before = after
    print(json.dumps({name: nanoseconds / len(pictures) / 1e6 for name, nanoseconds in spent.items()}))


if __name__ == "__main__":
    main()
