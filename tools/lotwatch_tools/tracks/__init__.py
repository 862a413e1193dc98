"""Recorded tracks: reading them from files and videos, and scoring them."""
