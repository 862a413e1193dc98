"""Changes to an I420 picture, made in place: light, veils, shifts and sensor noise."""

import cv2
import numpy as np
from numpy.typing import NDArray

from lotwatch_hw.frames import Image, Size

BLACK, NEUTRAL = 16, 128  # of limited-range luma, and of chroma
STRIP_DEVIATION = 30  # grey levels, of the stored noise

Field = NDArray[np.floating]  # a value for each part of the picture, at any resolution


class Planes:
    def __init__(self, yuv: Image) -> None:
        rows, width = len(yuv) * 2 // 3, yuv.shape[1]
        self.luma, self.chroma = yuv[:rows], yuv[rows:]
        self.u, self.v = self.chroma.reshape(2, rows // 2, width // 2)
        self._rests = ((self.luma, BLACK), (self.u, NEUTRAL), (self.v, NEUTRAL))

    def light(self, gain: float | Field) -> None:
        for plane, rest in self._rests:
            scale = stretched(gain, plane) if isinstance(gain, np.ndarray) else np.float32(gain)
            store(plane, (plane - np.float32(rest)) * scale + rest)

    def veil(self, opacity: Field, level: float) -> None:
        """Put something grey in front."""
        for plane, rest in self._rests:
            target = np.float32(level if plane is self.luma else rest)
            store(plane, plane + stretched(opacity, plane) * (target - plane))

    def shift(self, right: float, down: float) -> None:
        for plane, _ in self._rests:
            scale = len(plane) / len(self.luma)
            plane[:] = shifted(plane, right * scale, down * scale)


class Noise:
    """Gaussian noise, cut at a random place from one long strip: drawing it afresh costs more than a frame."""

    def __init__(self, size: Size, rng: np.random.Generator) -> None:
        self._rng = rng
        strip = 128.5 + STRIP_DEVIATION * rng.standard_normal(size.width * size.height + (1 << 20), np.float32)
        self._strip = np.clip(strip, 0, 255).astype(np.uint8)

    def add(self, planes: Planes, deviation: float) -> None:
        """The deviation is luma's, in grey levels; chroma gets half."""
        for plane, scale in (
            (planes.luma, deviation / STRIP_DEVIATION),
            (planes.chroma, deviation / STRIP_DEVIATION / 2),
        ):
            start = self._rng.integers(len(self._strip) - plane.size)
            noise = self._strip[start : start + plane.size].reshape(plane.shape)
            cv2.addWeighted(plane, 1, noise, scale, -128 * scale, dst=plane)


def to_bgr(yuv: Image) -> Image:
    return np.asarray(cv2.cvtColor(yuv, cv2.COLOR_YUV2BGR_I420))


def to_yuv(picture: Image) -> Image:
    return np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420))


def store(plane: Image, values: NDArray[np.number]) -> None:
    np.clip(values + 0.5, 0, 255, out=plane, casting="unsafe")


def stretched(field: Field, plane: Image) -> Field:
    return np.asarray(cv2.resize(field, plane.shape[::-1]))


def shifted(plane: Image, right: float, down: float, interpolation: int = cv2.INTER_LINEAR) -> Image:
    matrix = np.array([[1, 0, right], [0, 1, down]])
    return np.asarray(cv2.warpAffine(plane, matrix, plane.shape[::-1], None, interpolation, cv2.BORDER_REPLICATE))
