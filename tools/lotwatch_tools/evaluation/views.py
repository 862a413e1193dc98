"""Telling which videos show one view, by their shape and their backgrounds."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from lotwatch_hw.frames import Size, same_aspect
from lotwatch_hw.recording import Recording

THUMBNAIL = Size(32, 24)
SAMPLE_EVERY = 10  # frames
LEAST_LIKENESS = 0.7  # the correlation of two thumbnails


class Look(NamedTuple):
    size: Size
    background: NDArray[np.float64]  # flattened, with mean 0 and length 1, so that exposure does not count
    frames: int  # the last one's number

    @classmethod
    def of(cls, path: Path) -> "Look":
        recording, thumbnails = Recording(path), []
        for index, frame in enumerate(recording):
            if index % SAMPLE_EVERY == 0:
                thumbnails.append(cv2.resize(frame.luma, THUMBNAIL, interpolation=cv2.INTER_AREA).ravel())
        background = np.median(thumbnails, axis=0)
        background -= background.mean()
        return cls(recording.geometry.source, background / (np.linalg.norm(background) or 1), frame.number)

    def is_like(self, other: "Look") -> bool:
        return same_aspect(self.size, other.size) and bool(self.background @ other.background >= LEAST_LIKENESS)


def group_views(looks: Iterable[tuple[Path, Look]]) -> list[list[Path]]:
    """Each video joins the first view whose first video is like it."""
    views: list[tuple[Look, list[Path]]] = []
    for path, look in looks:
        if (members := next((paths for first, paths in views if first.is_like(look)), None)) is None:
            views.append((look, [path]))
        else:
            members.append(path)
    return [paths for _, paths in views]
