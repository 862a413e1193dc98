"""The `[vision]` table of the configuration."""

from typing import Annotated

import msgspec
from msgspec import Meta


class VisionSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    background_seconds: Annotated[float, Meta(ge=0.2, le=600)] = 3.0  # time constant of background pixels
    foreground_seconds: Annotated[float, Meta(ge=1, le=3600)] = 120.0  # and of foreground pixels
