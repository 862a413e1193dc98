"""The `[alarms]` table of the configuration."""

from typing import Annotated

import msgspec
from msgspec import Meta


class AlarmSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    # A track that begins this soon after a reported one was lost, and near that place, raises no second alarm.
    same_person_seconds: Annotated[float, Meta(ge=0, le=600)] = 15.0
