"""The `[alarms]` table of the configuration."""

import msgspec


class AlarmSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass
