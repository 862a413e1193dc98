"""Folders that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from lotwatch_edge.files import sync_folder


def write_private(path: Path, content: bytes) -> None:
    """A new file that only its owner can read."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def whole_folder(folder: Path, files: Mapping[str, bytes]) -> Iterator[None]:
    """The files are in place during the block. If it fails, what was there before comes back."""
    draft, old = (folder.with_name(f".{folder.name}.{ending}") for ending in ("part", "old"))
    for leftover in (draft, old):
        shutil.rmtree(leftover, ignore_errors=True)
    try:
        draft.mkdir(0o700)
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            write_private(draft / name, content)
        if folder.exists():
            folder.rename(old)
        draft.rename(folder)
        try:
            sync_folder(folder.parent)
            yield
        except BaseException:
            folder.rename(draft)
            raise
    except BaseException:
        if old.exists():
            old.rename(folder)
        raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    shutil.rmtree(old, ignore_errors=True)
