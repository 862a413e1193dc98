"""The receiver's folder: `<camera>/<alarm id>.json`, `.jpg` and `.mp4`. Nothing that arrives is trusted."""

import re
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from lotwatch_edge.files import sync_folder, whole_file
from lotwatch_edge.link.messages import MAX_CHUNK_BYTES, MAX_CHUNKS, MAX_MESSAGE_BYTES, SUFFIXES, Alarm, Manifest, Part
from lotwatch_edge.link.topics import ALARM_ID, CAMERA_ID, topic
from lotwatch_hw.errors import InputError
from lotwatch_tools.receiver.spool import MANIFEST, Spool

FORMAT_VERSION = 2  # 1 had no ledger
OWN_FOLDER = ".receiver"
FILTERS = [topic("+", "alarm"), topic("+", "snapshot", "+"), topic("+", "clip", "+", "+")]
CHUNK_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")


class RejectedError(Exception):
    """A message that no camera should have sent."""


class Identity(msgspec.Struct):
    version: int
    client_id: str = ""  # the broker keeps this folder's session under it


class Stored(NamedTuple):
    path: Path
    alarm: Alarm | None = None


class Store:
    def __init__(self, folder: Path) -> None:
        """The caller has claimed the folder."""
        self._folder = folder
        self.own_folder = own = folder / OWN_FOLDER
        own.mkdir(exist_ok=True)
        self.client_id = _identity(own / "identity").client_id
        self.spool = Spool(own / "spool")

    def take(self, name: str, payload: bytes) -> Stored | None:
        """Store one message. Returns the file that it completed, if that is new."""
        try:
            if len(payload) > MAX_MESSAGE_BYTES:
                raise ValueError(f"over {MAX_MESSAGE_BYTES:,} bytes")
            match name.split("/")[1:]:
                case [camera, "alarm"]:
                    return self._take_alarm(camera, payload)
                case [camera, "snapshot", alarm]:
                    if not payload.startswith(b"\xff\xd8"):
                        raise ValueError("not a JPEG")
                    return _write_once(Stored(self._path(camera, alarm, ".jpg")), payload)
                case [camera, "clip", alarm, piece]:
                    return self._take_piece(camera, alarm, piece, payload)
            raise ValueError("not a topic of ours")
        except (ValueError, msgspec.DecodeError, RecursionError, OverflowError) as error:
            raise RejectedError(error) from error

    def has(self, camera: str, alarm: str, part: Part) -> bool:
        return (self._folder / camera / f"{alarm}{SUFFIXES[part]}").exists()

    def lacking_chunks(self, camera: str, alarm: str) -> tuple[int, ...]:
        return self.spool.lacking(_clip_name(camera, alarm))

    def alarms(self) -> Iterator[tuple[str, str]]:
        """Camera and id of each one stored. It lists every folder."""
        for folder in self._folder.iterdir():
            if CAMERA_ID.fullmatch(folder.name):
                yield from ((folder.name, alarm) for alarm in sorted(path.stem for path in folder.glob("*.json")))

    def _take_alarm(self, camera: str, payload: bytes) -> Stored | None:
        alarm = msgspec.json.decode(payload.decode(), type=Alarm)
        if alarm.camera != camera:
            raise ValueError("the alarm names another camera than its topic")
        return _write_once(Stored(self._path(camera, alarm.id, ".json"), alarm), payload)

    def _take_piece(self, camera: str, alarm: str, piece: str, payload: bytes) -> Stored | None:
        path = self._path(camera, alarm, ".mp4")
        if piece == MANIFEST:
            msgspec.json.decode(payload, type=Manifest)
        elif not CHUNK_NUMBER.fullmatch(piece) or int(piece) >= MAX_CHUNKS or len(payload) > MAX_CHUNK_BYTES:
            raise ValueError(f"a clip has at most {MAX_CHUNKS} chunks, numbered from 0, of {MAX_CHUNK_BYTES:,} bytes")
        if path.exists():
            return None
        clip = _clip_name(camera, alarm)
        self.spool.add(clip, piece, payload)
        return Stored(path) if self.spool.assemble(clip, path) else None

    def _path(self, camera: str, alarm: str, suffix: str) -> Path:
        if not (CAMERA_ID.fullmatch(camera) and ALARM_ID.fullmatch(alarm)):
            raise ValueError("the camera or alarm id is not a safe file name")
        folder = self._folder / camera
        if not folder.is_dir() and (folder.exists() or folder.is_symlink()):
            raise ValueError(f"{folder} is not a folder")
        return folder / f"{alarm}{suffix}"


def _clip_name(camera: str, alarm: str) -> str:
    return f"{camera}+{alarm}"


def _write_once(stored: Stored, content: bytes) -> Stored | None:
    if stored.path.exists():
        return None
    stored.path.parent.mkdir(exist_ok=True)
    with whole_file(stored.path) as draft:
        draft.write_bytes(content)
    sync_folder(stored.path.parent)
    return stored


def _identity(path: Path) -> Identity:
    _write_once(Stored(path), msgspec.json.encode(Identity(FORMAT_VERSION, f"lotwatch-rx-{secrets.token_hex(5)}")))
    try:
        identity = msgspec.json.decode(path.read_bytes(), type=Identity)
    except (ValueError, msgspec.DecodeError) as error:
        raise InputError(f"{path}: damaged ({error}); delete it to begin a new session with the broker") from error
    if identity.version > FORMAT_VERSION:
        raise InputError(
            f"{path}: store version {identity.version} is newer than this Lotwatch reads ({FORMAT_VERSION}): "
            "upgrade Lotwatch"
        )
    if identity.version < FORMAT_VERSION:  # the ledger builds itself from the stored files
        with whole_file(path) as draft:
            draft.write_bytes(msgspec.json.encode(Identity(FORMAT_VERSION, identity.client_id)))
    return identity
