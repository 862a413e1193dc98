"""The `[camera]` table of the configuration."""

from typing import Annotated

import msgspec
from msgspec import Meta

from lotwatch_edge.link.topics import CAMERA_ID
from lotwatch_hw.board import board_id


class CameraSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: str | None = None
    source: Annotated[str, Meta(min_length=1)] = "picamera2"

    def __post_init__(self) -> None:
        if self.id is not None and not CAMERA_ID.fullmatch(self.id):
            raise ValueError(
                f"id {self.id!r} must be 1 to 64 letters (A-Z, a-z), digits, - or _, and start with a letter or digit"
            )

    @property
    def name(self) -> str:
        """The id that the camera goes by: the one set, or else one made from the board's serial number."""
        return self.id or f"cam-{board_id()}"

    @property
    def is_live(self) -> bool:
        """Whether the source is a camera or a stream, and not a file."""
        return self.source == "picamera2" or "://" in self.source or self.source.startswith(("/dev/video", "/dev/v4l/"))
