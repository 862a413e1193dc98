"""Masks and tracks scored against ground truth."""
