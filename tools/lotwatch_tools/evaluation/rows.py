"""Rows of the comma-separated files that programs write."""

import csv
import math
from collections.abc import Iterator
from pathlib import Path

from lotwatch_hw.errors import InputError


def read_rows(path: Path, columns: tuple[str, ...] | None = None) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row, with its place for messages. Without `columns`, the first line names them."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.DictReader(file, columns)
            for row in reader:
                if any(isinstance(cell, str) and cell.strip() for cell in row.values()):
                    yield f"{path}: line {reader.line_num}", row
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path}: not comma-separated UTF-8 text") from error


def numbers_in(place: str, row: dict[str, str], names: tuple[str, ...]) -> list[float]:
    numbers = []
    for name in names:
        try:
            number = float(row.get(name) or "")
        except ValueError:
            number = math.nan
        if not abs(number) < 2**31:
            cause = f"{name} is {row[name]!r}, not a usable number" if row.get(name) else f"no {name}"
            raise InputError(f"{place}: {cause}; expected comma-separated {', '.join(names)}")
        numbers.append(number)
    return numbers
