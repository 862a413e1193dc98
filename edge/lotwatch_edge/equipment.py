"""Opens what a configuration names. The service and `check` both come through here."""

from functools import partial
from pathlib import Path

from lotwatch_edge.camera_settings import PI_CAMERA, CameraSettings
from lotwatch_edge.config import Config
from lotwatch_edge.model.file import Model, load_model
from lotwatch_hw.errors import InputError
from lotwatch_hw.frames import Size
from lotwatch_hw.live import Feed, LiveSource
from lotwatch_hw.paced import PacedRecording
from lotwatch_hw.picamera import pi_camera
from lotwatch_hw.recording import Recording
from lotwatch_hw.source import Source
from lotwatch_hw.streams import rtsp, v4l2


def open_source(camera: CameraSettings, config_path: Path) -> Source:
    """A live source that gives no picture raises FailureError, and may be tried again unless that is a StuckError."""
    if not camera.is_live:
        return PacedRecording(Recording(Path(camera.source)))
    try:
        return LiveSource(camera.shown_source, _feed(camera), camera.fps, camera.rotation)
    except InputError as error:
        raise InputError(f"{config_path}: [camera] source: {error}") from error


def _feed(camera: CameraSettings) -> Feed:
    size = Size(*camera.size) if camera.size else None
    if camera.source == PI_CAMERA:
        return partial(pi_camera, camera.index, size, camera.fps, camera.focus_metres)
    if camera.is_stream:
        return partial(rtsp, camera.source)
    return partial(v4l2, camera.source, size, camera.fps)


def open_model(config: Config, source: Source | None) -> Model | None:
    if config.model.path is None:
        return None
    model = load_model(config.model.path)
    if source:
        model.check_fits(source.geometry.source, config.camera.name)
    return model
