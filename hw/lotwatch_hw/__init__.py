"""Frame sources and the board."""
