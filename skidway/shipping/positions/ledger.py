"""The records of one stream on one server, in SQLite.

Several shippers may share a ledger. A record is changed only by the one that holds it, and who
holds what is decided in turns. Both are locks on bytes of a file, which die with their process.
"""

import fcntl
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock

from common import disk
from common.clock import Clock
from common.errors import CommandError
from common.store import documents
from skidway.shipping.positions.records import Record

PAGE_RECORDS = 500

SETUP = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS records (
    id TEXT PRIMARY KEY, identity TEXT, path BLOB, opening TEXT, first_seen INT, saved INT,
    document BLOB
);
CREATE INDEX IF NOT EXISTS by_identity ON records (identity);
CREATE INDEX IF NOT EXISTS by_path ON records (path, opening);
CREATE INDEX IF NOT EXISTS by_opening ON records (opening, first_seen);
"""


class Undecided(Exception):
    """What a file is cannot be told until another has been dealt with. Ask again later."""


class Ledger:
    def __init__(self, path: Path | None, clock: Clock) -> None:
        """Without a path, nothing outlasts the process."""
        self._name = str(path or ":memory:")
        self._clock = clock
        self._access, self._turn = Lock(), Lock()
        self._held: set[str] = set()
        with self._blamed():
            if path:
                disk.make_folder(path.parent)
            self._locks = path.with_suffix(".lock").open("ab") if path else TemporaryFile()  # noqa: SIM115
            with self.turn():
                self._database = sqlite3.connect(
                    self._name, timeout=60, isolation_level=None, check_same_thread=False
                )
                self._database.executescript(SETUP)

    @contextmanager
    def turn(self, *, wait: bool = True) -> Iterator[None]:
        if not self._turn.acquire(wait):
            raise Undecided("another file is being looked at")
        try:
            try:
                fcntl.lockf(self._locks, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB), 1)
            except BlockingIOError:
                raise Undecided("another shipper is looking at a file") from None
            yield
        finally:
            fcntl.lockf(self._locks, fcntl.LOCK_UN, 1)
            self._turn.release()

    def hold(self, record: Record) -> Record | None:
        """The record as it is now, or None if it is held already."""
        with self._access:
            if record.id in self._held:
                return None
            try:
                fcntl.lockf(self._locks, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _byte(record))
            except BlockingIOError:
                return None
            self._held.add(record.id)
        return next(iter(self._select("id = ?", record.id)), record)

    def release(self, record: Record) -> None:
        with self._access:
            fcntl.lockf(self._locks, fcntl.LOCK_UN, 1, _byte(record))
            self._held.discard(record.id)

    def is_ours(self, record: Record) -> bool:
        return record.id in self._held

    def find(self, identity: str) -> Record | None:
        return next(iter(self._select("identity = ?", identity)), None)

    def opening_with(self, opening: str, seen_before: int, or_at: bytes) -> list[Record]:
        where = "(opening = ? AND first_seen <= ?) OR (path = ? AND opening = ?)"
        return self._select(where, opening, seen_before, or_at, opening)

    def saved_before(self, instant: int) -> Iterator[Record]:
        last, where = "", f"id > ? AND saved < ? ORDER BY id LIMIT {PAGE_RECORDS}"
        while page := self._select(where, last, instant):
            yield from page
            last = page[-1].id

    def save(self, record: Record, *, durably: bool = False) -> None:
        """Any save survives a kill. A durable one, and all before it, survive a power cut."""
        if not record.name:
            return
        keys = record.id, record.identity, record.path, record.opening, record.first_seen
        with self._access, self._blamed():
            self._database.execute(f"PRAGMA synchronous = {'FULL' if durably else 'NORMAL'}")
            self._database.execute(
                "REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?, ?)",
                (*keys, self._clock(), documents.encode(record)),
            )

    def forget(self, before: int, is_chosen: Callable[[Record], bool]) -> int:
        """Delete the chosen records that were last saved before then, and that nobody holds."""
        count = 0
        with self.turn():
            for record in filter(is_chosen, self.saved_before(before)):
                if self.hold(record):
                    self.delete(record)
                    self.release(record)
                    count += 1
        return count

    def delete(self, record: Record) -> None:
        with self._access, self._blamed():
            self._database.execute("DELETE FROM records WHERE id = ?", (record.id,))

    def _select(self, where: str, *values: object) -> list[Record]:
        with self._access, self._blamed():
            query = f"SELECT document FROM records WHERE {where}"
            rows = self._database.execute(query, values).fetchall()
        return [documents.decode(Record, document, self._name) for (document,) in rows]

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise CommandError(
                f"--state: cannot keep positions in {self._name}: {error}"
            ) from error


def _byte(record: Record) -> int:
    return 1 + int(record.id[:15], 16)
