"""What the owner lays down, and what needs no model: zones, schedules, privacy masks and tamper alarms."""
