"""Opens what a configuration names. The service and `check` both come through here."""

from pathlib import Path

from lotwatch_edge.camera_settings import CameraSettings
from lotwatch_edge.config import Config
from lotwatch_edge.model.file import Model, load_model
from lotwatch_hw.errors import InputError
from lotwatch_hw.paced import PacedRecording
from lotwatch_hw.recording import Recording
from lotwatch_hw.source import Source


def open_source(camera: CameraSettings, config_path: Path) -> Source:
    if camera.is_live:  # the source is not quoted: a stream's URL may hold a password
        raise InputError(
            f"{config_path}: [camera] source: this version cannot read the Pi camera, RTSP or V4L2; name a video file"
        )
    return PacedRecording(Recording(Path(camera.source)))


def open_model(config: Config, source: Source | None) -> Model | None:
    if config.model.path is None:
        return None
    model = load_model(config.model.path)
    if source:
        model.check_fits(source.geometry.source, config.camera.name)
    return model
