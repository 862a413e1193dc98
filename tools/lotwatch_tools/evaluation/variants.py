"""The same footage shown to the pipeline in another way, as a check against fitting to one clip."""

import tempfile
from collections.abc import Iterable, Iterator
from typing import cast

import cv2
import numpy as np

from lotwatch_hw.frames import Frame, Geometry, Image, Size
from lotwatch_hw.recording import Recording

SHRINKAGE = {"half": 2, "quarter": 4}
ALTER_ROUTES = ("mirrored", "reversed")  # so that a model of the original says nothing about them


def shown(recording: Recording, variant: str) -> tuple[Geometry, Iterable[Frame]]:
    """Each frame keeps its number, so that it can be found in the ground truth."""
    geometry = recording.geometry
    if variant == "mirrored":
        return geometry, (_joined(frame, [plane[:, ::-1] for plane in _planes(frame)]) for frame in recording)
    if variant == "reversed":
        return geometry, _reversed(recording)
    if variant in SHRINKAGE:
        geometry = Geometry.of(Size(*(side // SHRINKAGE[variant] for side in geometry.source)))
        return geometry, (resized(frame, geometry.analysis) for frame in recording)
    return geometry, recording


def resized(frame: Frame, size: Size) -> Frame:
    half = Size(size.width // 2, size.height // 2)
    planes = zip(_planes(frame), (size, half, half), strict=True)
    return _joined(frame, [cast(Image, cv2.resize(plane, to, interpolation=cv2.INTER_AREA)) for plane, to in planes])


def _planes(frame: Frame) -> list[Image]:
    height, width = frame.luma.shape
    return [frame.luma, *frame.yuv[height:].reshape(2, height // 2, width // 2)]


def _joined(frame: Frame, planes: list[Image]) -> Frame:
    return frame._replace(yuv=np.concatenate(planes, axis=None).reshape(-1, planes[0].shape[1]))


def _reversed(recording: Recording) -> Iterator[Frame]:
    """The frames wait on disk, since long footage would not fit in memory."""
    with tempfile.TemporaryFile() as spool:
        stamps = []
        for frame in recording:
            spool.write(frame.yuv.data)
            stamps.append((frame.number, frame.time))
        for index, (number, time) in reversed(list(enumerate(stamps))):
            yuv = np.empty_like(frame.yuv)
            spool.seek(index * yuv.size)
            spool.readinto(yuv.data)
            yield Frame(number, frame.time - time, yuv)
