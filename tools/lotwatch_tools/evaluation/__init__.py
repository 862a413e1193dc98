"""Masks, tracks and alarms scored against ground truth."""
