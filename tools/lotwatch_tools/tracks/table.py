"""The named columns of a CSV file, as people and spreadsheets save it."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from lotwatch_hw.errors import InputError

SEPARATORS = ",;\t|"
TITLE_LINES = 50  # the header is looked for this far down
LONGEST_HEADER = 1 << 16  # characters
CHUNK_ROWS = 4096  # text takes ten times the memory of numbers, so it is converted a chunk at a time

_UNIT = re.compile(r"\s*[(\[](s|sec|secs|seconds|px|pixels?|utc)[)\]]$")


class Chunk(NamedTuple):
    path: Path
    separator: str
    lines: list[int]  # of each row in the file
    columns: dict[str, tuple[str, ...]]

    def fault(self, column: str, row: int, cause: str) -> InputError:
        cell = self.columns[column][row].strip()
        what = f"is {cell[:40]!r}, {cause}" if cell else "is empty"
        return InputError(f"{self.path}: line {self.lines[row]}: {column} {what}")


def read_table(path: Path, required: tuple[str, ...], optional: tuple[str, ...]) -> Iterator[Chunk]:
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            line, separator, names = _find_header(path, file, required)
            wanted = [name for name in (*required, *optional) if name in names]
            for name in wanted:
                if names.count(name) > 1:
                    raise InputError(f"{path}: line {line}: two columns are called {name}")
            rows = _rows(path, file, line, separator, names)
            while numbered := list(islice(rows, CHUNK_ROWS)):
                lines, cells = zip(*numbered, strict=True)
                columns = list(zip(*cells, strict=False))
                yield Chunk(path, separator, list(lines), {name: columns[names.index(name)] for name in wanted})
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _names(cells: list[str]) -> list[str]:
    return [_UNIT.sub("", cell.strip().casefold()) for cell in cells]


def _find_header(path: Path, file: TextIO, required: tuple[str, ...]) -> tuple[int, str, list[str]]:
    nearest = (len(required), 0, list(required))
    for line in range(1, TITLE_LINES + 1):
        text = file.readline(LONGEST_HEADER)
        if not text and line == 1:
            raise InputError(f"{path}: the file is empty")
        for separator in SEPARATORS:
            names = _names(next(csv.reader([text.lstrip("#")], delimiter=separator, skipinitialspace=True), []))
            missing = [name for name in required if name not in names]
            if not missing:
                return line, separator, names
            nearest = min(nearest, (len(missing), line, missing))
    _, line, missing = nearest
    if line:
        raise InputError(f"{path}: line {line}: no column called {' or '.join(missing)}; needs {', '.join(required)}")
    raise InputError(f"{path}: not a UTF-8 CSV file with a header row naming {', '.join(required)}")


def _rows(path: Path, file: TextIO, header: int, separator: str, names: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Line numbers and cells, without empty rows or repeats of the header."""
    reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
    width = len(names)
    try:
        for cells in reader:
            first = cells[0].strip().casefold() if cells else ""
            if len(cells) != width or not first or first == names[0]:
                if not "".join(cells).strip().strip("`") or _names(cells) == names:
                    continue
                if "".join(cells[width:]).strip():
                    raise InputError(
                        f"{path}: line {header + reader.line_num}: {len(cells)} values under {width} column names; "
                        f"put quotes round values that contain {separator!r}"
                    )
                cells += [""] * (width - len(cells))
            yield header + reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}: line {header + reader.line_num}: {error}") from error
