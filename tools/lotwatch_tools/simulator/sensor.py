"""What a camera's sensor adds to a picture."""

import cv2
import numpy as np

from lotwatch_hw.frames import Image

BANK_SPREAD = 30  # grey levels; the deviation of the stored noise


class Noise:
    """Gaussian noise, cut at a random place from one long strip: drawing it afresh costs more than a frame."""

    def __init__(self, pixels: int, rng: np.random.Generator) -> None:
        self._rng = rng
        strip = 128.5 + BANK_SPREAD * rng.standard_normal(pixels + (1 << 20), np.float32)
        self._strip = np.clip(strip, 0, 255).astype(np.uint8)

    def add_to(self, plane: Image, deviation: float) -> None:
        start = self._rng.integers(len(self._strip) - plane.size)
        noise, scale = self._strip[start : start + plane.size].reshape(plane.shape), deviation / BANK_SPREAD
        cv2.addWeighted(plane, 1, noise, scale, -128 * scale, dst=plane)
