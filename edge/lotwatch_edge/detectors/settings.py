"""The `[alarms]` table of the configuration."""

from typing import Annotated

import msgspec
from msgspec import Meta

FEWEST_A_DAY, MOST_A_DAY = 0.01, 10_000  # false alarms


class AlarmSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    # None leaves the sensitivity as the model was trained.
    false_alarms_a_day: Annotated[float, Meta(ge=FEWEST_A_DAY, le=MOST_A_DAY)] | None = None
    unusual_motion: bool = True  # OCCAM, which needs no model
    # A track that begins this soon after a reported one was lost, and near that place, raises no second alarm.
    same_person_seconds: Annotated[float, Meta(ge=0, le=600)] = 15.0
