"""From scores to alarms, with their pictures and clips."""
