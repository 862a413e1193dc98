"""OCCAM over an archive: unusual motion with no training."""
