"""What the receiver knows to be missing, and which outages it has reported.

It follows the stored files and is rebuilt from them, so it need not wait for the disk.
"""

import logging
import secrets
import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from lotwatch_edge.link.messages import MAX_ALARMS, MAX_WANTED, Part, Wanted, alarm_id
from lotwatch_edge.link.topics import ALARM_ID
from lotwatch_tools.receiver.store import FORMAT_VERSION, Store

FILE_NAME = "ledger.sqlite"
OWN_JOURNAL = "receiver"  # starts the journal id of the alarms that a receiver raises itself
MAX_SEQ = 2**53
MAX_MISSING = len(Part) * MAX_ALARMS  # for a camera, which holds no more
PICTURES_S = 15.0  # how long an alarm's pictures may take before they are asked for
FIRST_PAUSE_S = 4.0  # between two requests for one thing; it doubles
LONGEST_PAUSE_S = 900.0

SCHEMA = """
CREATE TABLE identity (journal TEXT NOT NULL);
CREATE TABLE journals (camera TEXT, journal TEXT, last_seq INTEGER NOT NULL, PRIMARY KEY (camera, journal));
CREATE TABLE missing (
    camera TEXT NOT NULL,
    alarm TEXT NOT NULL,
    part INTEGER NOT NULL,
    due REAL NOT NULL,  -- on the monotonic clock: see hasten
    pause REAL NOT NULL DEFAULT 0,
    UNIQUE (camera, alarm, part)
);
CREATE INDEX by_due ON missing (camera, due, part);
CREATE TABLE cameras (
    camera TEXT PRIMARY KEY,
    token TEXT NOT NULL DEFAULT '',  -- of its last known connection
    outages INTEGER NOT NULL DEFAULT 0,
    reported INTEGER NOT NULL DEFAULT 0  -- whether the last outage is still going on
);
"""

log = logging.getLogger(__name__)


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store = store
        path = store.own_folder / FILE_NAME
        sound = _is_sound(path)
        if not sound:
            for suffix in ("-wal", "-shm", ""):
                path.with_name(FILE_NAME + suffix).unlink(missing_ok=True)
        self._database = sqlite3.connect(path)
        self._database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
        if not sound:
            self._build()
        self.own_journal: str = self._database.execute("SELECT journal FROM identity").fetchone()[0]

    def close(self) -> None:
        self._database.close()

    def note_stored(self, camera: str, alarm: str, part: Part) -> None:
        with self._database:
            self._note_stored(camera, alarm, part)

    def note_raised(self, camera: str, journal: str, last_seq: int) -> None:
        with self._database:
            self._note_raised(camera, journal, last_seq)

    def give_up(self, camera: str, gone: Iterable[Wanted]) -> list[Wanted]:
        """Returns those that were missing."""
        with self._database:
            return [item for item in gone if self._strike(camera, item.alarm, item.part)]

    def take_due(self, camera: str) -> list[tuple[str, Part]]:
        """What to ask for now. Each will not be due again for twice as long as last time."""
        now, due = time.monotonic(), []
        query = "SELECT rowid, alarm, part, pause FROM missing WHERE camera = ? AND due <= ? ORDER BY due, part LIMIT ?"
        with self._database as database:
            for row, alarm, part, last_pause in database.execute(query, [camera, now, MAX_WANTED]).fetchall():
                if self._store.has(camera, alarm, Part(part)):  # a crash came between the file and its entry here
                    self._note_stored(camera, alarm, Part(part))
                    continue
                pause = min(2 * last_pause or FIRST_PAUSE_S, LONGEST_PAUSE_S)
                database.execute("UPDATE missing SET due = ?, pause = ? WHERE rowid = ?", [now + pause, pause, row])
                due.append((alarm, Part(part)))
        return due

    def hasten(self, camera: str) -> None:
        """Make everything due. This must precede `take_due` in each run, as another boot's times mean nothing."""
        with self._database as database:
            database.execute("UPDATE missing SET due = 0, pause = 0 WHERE camera = ?", [camera])

    def count_missing(self, part: Part) -> int:
        return int(self._database.execute("SELECT count(*) FROM missing WHERE part = ?", [part]).fetchone()[0])

    def cameras(self) -> list[str]:
        return [camera for (camera,) in self._database.execute("SELECT camera FROM cameras")]

    def note_camera(self, camera: str, *, alive: bool, token: str | None = None) -> bool:
        """A sign of life, or of a connection since the last one known, ends an outage. Returns whether it did."""
        with self._database as database:
            database.execute("INSERT OR IGNORE INTO cameras (camera) VALUES (?)", [camera])
            known, reported = database.execute(
                "SELECT token, reported FROM cameras WHERE camera = ?", [camera]
            ).fetchone()
            token = known if token is None else token
            if token != known or (alive and reported):
                database.execute("UPDATE cameras SET token = ?, reported = 0 WHERE camera = ?", [token, camera])
                return bool(reported)
        return False

    def unreported_outage(self, camera: str) -> int | None:
        """The number of the camera's present outage, from 1, unless it has been reported."""
        query = "SELECT outages + 1 FROM cameras WHERE camera = ? AND NOT reported"
        return next((number for (number,) in self._database.execute(query, [camera]).fetchall()), None)

    def note_outage(self, camera: str) -> None:
        with self._database as database:
            database.execute("UPDATE cameras SET outages = outages + 1, reported = 1 WHERE camera = ?", [camera])

    def _build(self) -> None:
        with self._database as database:
            database.executescript(f"BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT_VERSION};")
            database.execute("INSERT INTO identity VALUES (?)", [OWN_JOURNAL + secrets.token_hex(4)])
            for camera, alarm in self._store.alarms():
                self._note_stored(camera, alarm, Part.ALARM)

    def _note_stored(self, camera: str, alarm: str, part: Part) -> None:
        journal, _, seq = alarm.rpartition("-")
        numbered = seq.isdecimal() and alarm == alarm_id(journal, int(seq))
        if part == Part.ALARM and numbered and not journal.startswith(OWN_JOURNAL):
            self._note_raised(camera, journal, int(seq))
            for picture in (Part.SNAPSHOT, Part.CLIP):
                if not self._store.has(camera, alarm, picture):
                    self._add(camera, [alarm], picture, PICTURES_S)
        self._strike(camera, alarm, part)

    def _note_raised(self, camera: str, journal: str, last_seq: int) -> None:
        database = self._database
        query = "SELECT coalesce(max(last_seq), 0) FROM journals WHERE camera = ? AND journal = ?"
        known = database.execute(query, [camera, journal]).fetchone()[0]
        if not (known < last_seq < MAX_SEQ and ALARM_ID.fullmatch(alarm_id(journal, last_seq))):
            return
        database.execute("INSERT OR REPLACE INTO journals VALUES (?, ?, ?)", [camera, journal, last_seq])
        unseen = range(known + 1, last_seq + 1)[-MAX_ALARMS:]
        self._add(camera, [alarm_id(journal, seq) for seq in unseen], Part.ALARM, 0)
        if len(unseen) > 1:
            database.execute(
                """DELETE FROM missing WHERE rowid IN
                   (SELECT rowid FROM missing WHERE camera = ? ORDER BY part, rowid DESC LIMIT -1 OFFSET ?)""",
                [camera, MAX_MISSING],
            )

    def _add(self, camera: str, alarms: list[str], part: Part, wait_s: float) -> None:
        due = time.monotonic() + wait_s
        query = "INSERT OR IGNORE INTO missing (camera, alarm, part, due) VALUES (?, ?, ?, ?)"
        self._database.executemany(query, [(camera, alarm, part, due) for alarm in alarms])

    def _strike(self, camera: str, alarm: str, part: Part) -> bool:
        query = "DELETE FROM missing WHERE camera = ? AND alarm = ? AND part = ?"
        return self._database.execute(query, [camera, alarm, part]).rowcount > 0


def _is_sound(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path)) as database:
            built = database.execute("PRAGMA user_version").fetchone()[0] == FORMAT_VERSION
            return bool(built and database.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok")
    except sqlite3.OperationalError:
        raise  # the disk's fault, not the file's
    except sqlite3.DatabaseError:
        log.warning("%s is damaged, and is rebuilt from the stored files", path)
        return False
