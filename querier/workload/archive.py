"""The history in the bucket: immutable batches, which any node adds and any node trims.

A batch's key has its times, count and size, so a listing is enough to choose and to trim them.
All calls block.
"""

import logging
import re
import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from itertools import chain
from typing import NamedTuple

import pyarrow as pa
from msgspec import Raw

from common.clock import EPOCH, SECOND, Clock, to_datetime
from common.errors import ServiceError
from common.store import documents
from common.store.base import ObjectStore
from common.store.deployment import PREFIX
from querier.query.time_range import TimeRange
from querier.workload.records import PastQuery
from querier.workload.settings import HistorySettings

log = logging.getLogger(__name__)

HISTORY = f"{PREFIX}history/"
PARALLEL_READS = 16

_KEY = re.compile(re.escape(HISTORY) + r"(\d+)-(\d+)-(\d+)-(\d+)-\w+\.json\.zst")

Stored = PastQuery[Raw, Raw]


class Batch(documents.Document, frozen=True):
    masked: list[Stored]
    literal: list[Stored]  # The same queries again, or none.


class Sealed(NamedTuple):
    key: str
    data: bytes


class _Listed(NamedTuple):
    last: int
    first: int
    queries: int
    size: int
    key: str


def seal(batch: Batch) -> Sealed:
    data = pa.compress(documents.encode(batch), "zstd", asbytes=True)
    times = [query.ended for query in batch.masked]
    figures = f"{_instant(max(times))}-{_instant(min(times))}-{len(times)}-{len(data)}"
    return Sealed(f"{HISTORY}{figures}-{secrets.token_hex(4)}.json.zst", data)


class Archive:
    def __init__(self, store: ObjectStore, settings: HistorySettings, clock: Clock) -> None:
        self._store = store
        self._settings = settings
        self._clock = clock
        self._readers = ThreadPoolExecutor(PARALLEL_READS, "history")

    def add(self, batch: Sealed) -> None:
        self._store.put(*batch)

    def trim(self) -> None:
        """A batch goes whole, as soon as any of it is past a bound."""
        settings, oldest = self._settings, self._clock() - self._settings.query_history_age * SECOND
        count, size, surplus = 0, 0, []
        for batch in reversed(self._listed()):
            count, size = count + batch.queries, size + batch.size
            is_over = count > settings.query_history_count or size > settings.query_history_bytes
            if is_over or batch.first < oldest:
                surplus.append(batch.key)
        if surplus:
            self._store.delete(surplus)

    def clear(self) -> None:
        self._store.delete(self._store.keys(HISTORY))

    def read(self, span: TimeRange, *, with_literals: bool = False) -> Iterator[list[Stored]]:
        """The queries that ended in the span, a batch at a time."""
        keys = [batch.key for batch in self._listed() if span.overlaps(batch.first, batch.last)]
        start, end = to_datetime(span.start), to_datetime(span.end)
        steps = (keys[n : n + PARALLEL_READS] for n in range(0, len(keys), PARALLEL_READS))
        fetched = chain.from_iterable(self._readers.map(self._store.get, step) for step in steps)
        for key, stored in zip(keys, fetched, strict=True):
            if stored and (batch := _opened(key, stored.data)):  # Or it was trimmed just now.
                queries = batch.literal if with_literals and batch.literal else batch.masked
                yield [query for query in queries if start <= query.ended < end]

    def _listed(self) -> list[_Listed]:
        found = filter(None, map(_KEY.fullmatch, self._store.keys(HISTORY)))
        return sorted(_Listed(int(m[1]), int(m[2]), int(m[3]), int(m[4]), m[0]) for m in found)


def _opened(key: str, data: bytes) -> Batch | None:
    try:
        return documents.decode(Batch, pa.input_stream(pa.py_buffer(data), "zstd").read(), key)
    except (OSError, ServiceError) as error:
        log.warning("the query history is read without %s: %s", key, error)
        return None


def _instant(time: datetime) -> int:
    return (time - EPOCH) // timedelta(microseconds=1) * 1000
