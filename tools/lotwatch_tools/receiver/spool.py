"""Clips that are still arriving. They wait on disk, so that a restart loses no acknowledged chunk."""

import hashlib
import logging
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec

from lotwatch_edge.files import sync_folder, whole_file
from lotwatch_edge.link.messages import Manifest

MAX_CLIPS = 1000
MAX_BYTES = 1_000_000_000
BLOCK_BYTES = 4096  # what even the smallest file takes
MANIFEST = "manifest"

log = logging.getLogger(__name__)


class Spool:
    """A folder for each clip, holding its manifest and chunks. When it is full, the clip idle for longest goes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)
        clips = sorted(filter(Path.is_dir, folder.iterdir()), key=lambda clip: clip.stat().st_mtime)
        self._sizes = {clip.name: sum(map(_space, clip.iterdir())) for clip in clips}

    def __len__(self) -> int:
        return len(self._sizes)

    def add(self, clip: str, piece: str, payload: bytes) -> None:
        """`piece` is MANIFEST or a chunk's number. A piece that comes again replaces the earlier one."""
        path = self._folder / clip / piece
        path.parent.mkdir(exist_ok=True)
        replaced = _space(path)
        with whole_file(path) as draft:
            draft.write_bytes(payload)
        sync_folder(path.parent)
        self._sizes[clip] = self._sizes.pop(clip, 0) + _space(path) - replaced
        while len(self._sizes) > MAX_CLIPS or sum(self._sizes.values()) > MAX_BYTES:
            idle = next(iter(self._sizes))
            log.warning("too many unfinished clips: gave up on %s", idle)
            self._discard(idle)

    def assemble(self, clip: str, target: Path) -> bool:
        """Write the clip if all of it is here. Raises ValueError if it is not what the manifest describes."""
        folder = self._folder / clip
        if not (manifest := self._manifest(clip)):
            return False
        names = [str(number) for number in range(manifest.count)]
        if not all((folder / name).exists() for name in reversed(names)):
            return False
        digest = hashlib.sha256()
        target.parent.mkdir(exist_ok=True)
        with whole_file(target) as draft, draft.open("wb") as file:
            for name in names:
                chunk = (folder / name).read_bytes()
                digest.update(chunk)
                file.write(chunk)
            if (file.tell(), digest.hexdigest()) != (manifest.size, manifest.sha256.lower()):
                raise ValueError("the clip does not match its manifest's size and SHA-256")
        sync_folder(target.parent)
        self._discard(clip)
        return True

    def lacking(self, clip: str) -> tuple[int, ...]:
        """The chunks that have not come. None, if there is no telling which are missing or wrong."""
        count = manifest.count if (manifest := self._manifest(clip)) else 0
        return tuple(number for number in range(count) if not (self._folder / clip / str(number)).exists())

    def _manifest(self, clip: str) -> Manifest | None:
        with suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.json.decode((self._folder / clip / MANIFEST).read_bytes(), type=Manifest)
        return None

    def _discard(self, clip: str) -> None:
        del self._sizes[clip]
        shutil.rmtree(self._folder / clip, ignore_errors=True)


def _space(path: Path) -> int:
    with suppress(FileNotFoundError):
        return max(BLOCK_BYTES, path.stat().st_size)
    return 0
