"""The camera's record of its alarms, and of what the broker has yet to acknowledge.

An alarm has three parts. Its JSON lies in the database; its snapshot and clip are files beside it, so that writing
a clip never holds up an alarm.
"""

import logging
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import msgspec

from lotwatch_edge.alarms.incident import Incident
from lotwatch_edge.files import sync_folder, whole_file
from lotwatch_edge.link.messages import Alarm
from lotwatch_hw.errors import FailureError, InputError

FORMAT_VERSION = 1
FILE_NAME = "journal.sqlite"
MAX_ALARMS = 10_000

SCHEMA = f"""
BEGIN;
CREATE TABLE identity (camera TEXT NOT NULL, journal TEXT NOT NULL, last_seq INTEGER NOT NULL);
CREATE TABLE parts (
    alarm TEXT NOT NULL,
    part INTEGER NOT NULL,
    camera TEXT NOT NULL,
    size INTEGER NOT NULL,
    json BLOB,
    delivered INTEGER NOT NULL DEFAULT 0,
    UNIQUE (alarm, part)
);
CREATE INDEX by_state ON parts (delivered, part, size);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

log = logging.getLogger(__name__)


class Part(IntEnum):
    """In order of urgency."""

    ALARM = 0
    SNAPSHOT = 1
    CLIP = 2


SUFFIXES = {Part.SNAPSHOT: ".jpg", Part.CLIP: ".mp4"}


class Entry(NamedTuple):
    alarm: str  # its id
    part: Part
    camera: str


class Journal:
    """Safe to use from several threads. The attributes can be read without waiting for the disk."""

    def __init__(self, folder: Path, camera: str, max_media_bytes: int) -> None:
        """The caller has claimed the folder."""
        self.camera = camera
        self.id = secrets.token_hex(6)
        self.last_seq = 0
        self.undelivered = 0  # parts
        self._path = folder / FILE_NAME
        self._media = folder / "media"
        self._max_media_bytes = max_media_bytes
        self._lock = threading.Lock()
        if damage := journal_damage(folder):
            log.warning("%s; it is set aside as %s.damaged, and a new journal begins", damage, FILE_NAME)
            for suffix in ("", "-wal"):
                if (file := folder / f"{FILE_NAME}{suffix}").exists():
                    file.replace(folder / f"{FILE_NAME}.damaged{suffix}")
        self._media.mkdir(exist_ok=True)
        self._database = sqlite3.connect(self._path, check_same_thread=False)
        with self._transaction() as database:
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
            if not database.execute("PRAGMA user_version").fetchone()[0]:
                database.executescript(SCHEMA)
            if known := database.execute(
                "SELECT journal, last_seq FROM identity WHERE camera = ?", [camera]
            ).fetchone():
                self.id, self.last_seq = known
            else:
                database.execute("INSERT INTO identity VALUES (?, ?, 0)", [camera, self.id])
            self._adopt_or_delete_strays()

    def add_alarm(self, incident: Incident, unix_time: float, model: str | None) -> Alarm:
        with self._transaction() as database:
            seq = self.last_seq + 1
            alarm = Alarm.of(incident, camera=self.camera, journal=self.id, seq=seq, unix_time=unix_time, model=model)
            database.execute("UPDATE identity SET last_seq = ? WHERE camera = ?", [seq, self.camera])
            self._insert(Entry(alarm.id, Part.ALARM, self.camera), 0, msgspec.json.encode(alarm))
            self.last_seq = seq
        return alarm

    @contextmanager
    def adding(self, alarm: Alarm, part: Part, provisional: bool = False) -> Iterator[Path]:
        """A path to write a snapshot or clip to. A provisional one is sent only if a restart finds it unreplaced."""
        entry = Entry(alarm.id, part, alarm.camera)
        with whole_file(self._file(entry)) as draft:
            yield draft
            size = draft.stat().st_size
        sync_folder(self._media)
        if not provisional:
            with self._transaction():
                self._insert(entry, size)

    def next_undelivered(self, part: Part) -> Entry | None:
        """The oldest, but for two rules.

        A snapshot or clip waits for its alarm. What was raised under an earlier camera id goes last, since the broker
        may now refuse it.
        """
        with self._lock:
            row = self._database.execute(
                """SELECT alarm, camera FROM parts AS this WHERE delivered = 0 AND part = ? AND NOT EXISTS
                   (SELECT 1 FROM parts WHERE alarm = this.alarm AND part = 0 AND this.part > 0 AND NOT delivered)
                   ORDER BY camera != ?, rowid LIMIT 1""",
                [part, self.camera],
            ).fetchone()
        return Entry(row[0], part, row[1]) if row else None

    def content(self, entry: Entry) -> bytes | None:
        """None if it is gone, in which case the journal forgets it."""
        if entry.part == Part.ALARM:
            with self._lock:
                query = "SELECT json FROM parts WHERE alarm = ? AND part = ?"
                return next((json for (json,) in self._database.execute(query, entry[:2]).fetchall()), None)
        try:
            return self._file(entry).read_bytes()
        except OSError as error:
            log.warning("%s cannot be sent: %s", self._file(entry), error.strerror)
            with self._transaction():
                self._delete(entry)
            return None

    def mark(self, entry: Entry, *, delivered: bool) -> None:
        with self._transaction() as database:
            database.execute("UPDATE parts SET delivered = ? WHERE alarm = ? AND part = ?", [delivered, *entry[:2]])

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._database as database:
                yield database
                self.undelivered = database.execute("SELECT count(*) FROM parts WHERE delivered = 0").fetchone()[0]
        except sqlite3.Error as error:
            raise FailureError(f"{self._path}: {error}") from error

    def _insert(self, entry: Entry, size: int, json: bytes | None = None) -> None:
        """Then make room: what is delivered goes first, then clips before snapshots, and the oldest of each."""
        self._database.execute("INSERT INTO parts VALUES (?, ?, ?, ?, ?, 0)", [*entry, size, json])
        if entry.part == Part.ALARM:
            among, load, limit = "part = 0", "count(*)", MAX_ALARMS
        else:
            among, load, limit = "part > 0", "total(size)", self._max_media_bytes
        while self._database.execute(f"SELECT {load} FROM parts WHERE {among}").fetchone()[0] > limit:
            alarm, part, camera, delivered = self._database.execute(
                f"""SELECT alarm, part, camera, delivered FROM parts WHERE {among}
                    ORDER BY delivered DESC, CASE WHEN delivered THEN 0 ELSE part END DESC, rowid LIMIT 1"""
            ).fetchone()
            if not delivered:
                log.warning("the journal is full: %s %s is dropped undelivered", Part(part).name.lower(), alarm)
            self._delete(Entry(alarm, Part(part), camera))

    def _delete(self, entry: Entry) -> None:
        self._database.execute("DELETE FROM parts WHERE alarm = ? AND part = ?", entry[:2])
        if entry.part != Part.ALARM:
            self._file(entry).unlink(missing_ok=True)

    def _adopt_or_delete_strays(self) -> None:
        """A crash can leave a draft, or a whole file that has no row yet."""
        rows = self._database.execute("SELECT alarm, part, camera FROM parts").fetchall()
        known = {(alarm, part): camera for alarm, part, camera in rows}
        for draft in self._media.glob(".*.part"):
            draft.unlink()
        for part, suffix in SUFFIXES.items():
            for file in list(self._media.glob("[0-9a-f]" * len(self.id) + f"-[0-9]*{suffix}")):
                if (file.stem, part) in known:
                    continue
                if camera := known.get((file.stem, Part.ALARM)):
                    self._insert(Entry(file.stem, part, camera), file.stat().st_size)
                else:
                    file.unlink()

    def _file(self, entry: Entry) -> Path:
        return self._media / f"{entry.alarm}{SUFFIXES[entry.part]}"


def journal_damage(folder: Path) -> str | None:
    """A sentence, if the folder's journal is damaged. Raises InputError if it is newer or cannot be opened."""
    path = folder / FILE_NAME
    if not path.exists():
        return None
    try:
        with closing(sqlite3.connect(path)) as database:
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{path}: journal version {version} is newer than this Lotwatch reads ({FORMAT_VERSION}): "
                    "upgrade Lotwatch"
                )
            sound = database.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok"
    except sqlite3.OperationalError as error:
        raise InputError(f"{path}: {error}") from error
    except sqlite3.DatabaseError:
        sound = False
    return None if sound else f"{path} is damaged"
