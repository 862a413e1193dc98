"""Checks on the arguments of commands, made before any long work."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from lotwatch_edge.detectors.settings import FEWEST_A_DAY, MOST_A_DAY
from lotwatch_hw.errors import InputError
from lotwatch_hw.frames import Size


def parse_size(text: str) -> Size:
    sides = re.fullmatch(r"\s*([1-9]\d{0,5})\s*[xX\u00d7*]\s*([1-9]\d{0,5})\s*", text)
    if not sides:
        raise InputError(f"--size must be a width and a height in pixels, such as 384x288, not {text!r}")
    return Size(int(sides[1]), int(sides[2]))


def check_sensitivity(false_alarms_a_day: float | None) -> None:
    if false_alarms_a_day is not None and not FEWEST_A_DAY <= false_alarms_a_day <= MOST_A_DAY:
        raise InputError(
            f"--false-alarms-a-day must be from {FEWEST_A_DAY} to {MOST_A_DAY}, not {false_alarms_a_day:g}"
        )


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """It may be in a folder that is yet to be made."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: {'a folder' if path.is_dir() else 'not a plain file'}; --out must name a file")
        if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
            raise InputError(f"{path}: writing it would overwrite an input")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path}: cannot write in {folder}")
