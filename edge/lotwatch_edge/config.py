"""The TOML configuration that the camera and the workstation's commands share."""

from pathlib import Path

import msgspec

from lotwatch_edge.detectors.settings import AlarmSettings
from lotwatch_edge.vision.settings import VisionSettings
from lotwatch_hw.errors import InputError


class CameraSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: str | None = None
    source: str = "picamera2"


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    camera: CameraSettings = CameraSettings()
    vision: VisionSettings = VisionSettings()
    alarms: AlarmSettings = AlarmSettings()


def load_config(path: Path | None) -> Config:
    """The settings in a file, or the defaults without one."""
    if path is None:
        return Config()
    try:
        return msgspec.toml.decode(path.read_bytes(), type=Config)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error
