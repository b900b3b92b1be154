"""The coordinator of a standalone server. It uses SQLite, so claims outlive a restart."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from common.cluster.coordination import CoordinatorDown

T = TypeVar("T")

MAX_WAITING_HINTS = 10_000

SETUP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB, expires REAL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_expiry ON entries (expires);
"""


class EmbeddedCoordinator:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._thread = ThreadPoolExecutor(1, "coordinator")  # One thread makes each call atomic.
        self._database: sqlite3.Connection | None = None
        self._hints: asyncio.Queue[str] = asyncio.Queue(MAX_WAITING_HINTS)

    async def get(self, key: str) -> bytes | None:
        return await self._call(lambda database: _get(database, key))

    async def put(self, entries: list[tuple[str, bytes, float]]) -> None:
        await self._call(lambda database: _put(database, entries))

    async def swap(
        self, key: str, expected: bytes | None, value: bytes | None, ttl_s: float
    ) -> bytes | None:
        def swap(database: sqlite3.Connection) -> bytes | None:
            held = _get(database, key)
            if held == expected:
                _put(database, [(key, value, ttl_s) if value else (key, b"", 0)])
            return held

        return await self._call(swap)

    async def announce_commit(self, stream: str) -> None:
        with suppress(asyncio.QueueFull):
            self._hints.put_nowait(stream)

    async def announced_commits(self) -> AsyncIterator[str]:
        while True:
            yield await self._hints.get()

    async def close(self) -> None:
        if self._database:
            self._thread.submit(self._database.close)
        self._thread.shutdown()

    async def _call(self, job: Callable[[sqlite3.Connection], T]) -> T:
        def transaction() -> T:
            if not self._database:
                self._database = sqlite3.connect(self._path).executescript(SETUP).connection
            with self._database:
                return job(self._database)

        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, transaction)
        except sqlite3.Error as error:
            raise CoordinatorDown from error


def _get(database: sqlite3.Connection, key: str) -> bytes | None:
    query = "SELECT value FROM entries WHERE key = ? AND expires > ?"
    return next((value for (value,) in database.execute(query, (key, time.time()))), None)


def _put(database: sqlite3.Connection, entries: list[tuple[str, bytes, float]]) -> None:
    now = time.time()
    rows = [(key, value, now + ttl_s) for key, value, ttl_s in entries]
    database.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows)
    database.execute("DELETE FROM entries WHERE expires <= ?", (now,))
