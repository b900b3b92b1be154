"""Fetch the rows that ingestors have not flushed yet, and only the part not seen before.

A segment only grows, so what was fetched stays true. It is kept in strands: some columns, from the
segment's start up to some size. A query extends the strands that it needs, and starts a new one
for columns that no strand has.
"""

import asyncio
from dataclasses import dataclass, field

import pyarrow as pa
from cachetools import TTLCache

from common.catalog.names import StreamName
from common.catalog.schema import RECEIVED
from common.cluster.peer import RowsRequest
from common.errors import Kind, ServiceError
from common.settings import GIB, MIB
from querier.catalog.reader import Vanished
from querier.catalog.snapshot import Staged
from querier.cluster.peers import Peers
from querier.query.messages import StagedRows, Strand

CACHE_BYTES = 256 * MIB
CACHE_TTL_S = 120  # By then a segment has normally been flushed.
MAX_CHUNKS = 32  # Decoding many small chunks costs more than fetching the strand afresh.
PARALLEL_FETCHES = 8

# Only an outage of the bucket leaves this much unflushed. It would all pass through memory.
MAX_QUERY_BYTES = 1 * GIB


@dataclass(slots=True)
class _Fetched:
    strands: dict[frozenset[str], tuple[int, tuple[bytes, ...]]] = field(default_factory=dict)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def size(self) -> int:
        held = sum(len(chunk) for _, chunks in self.strands.values() for chunk in chunks)
        return min(held + 1, CACHE_BYTES)


def as_staged(rows: bytes) -> list[StagedRows]:
    """An Arrow stream of whole rows, or nothing, as a worker takes unflushed rows."""
    if not rows:
        return []
    table = pa.ipc.open_stream(rows).read_all()
    return [StagedRows("", len(table), [Strand(frozenset(table.column_names), (rows,))])]


class Unflushed:
    def __init__(self, peers: Peers) -> None:
        self._peers = peers
        self._slots = asyncio.Semaphore(PARALLEL_FETCHES)
        self._cache: TTLCache[tuple[str, int], _Fetched] = TTLCache(
            CACHE_BYTES, CACHE_TTL_S, getsizeof=_Fetched.size
        )

    async def fetch(
        self, stream: StreamName, staged: list[Staged], columns: frozenset[str]
    ) -> list[StagedRows]:
        if sum(item.segment.size for item in staged) > MAX_QUERY_BYTES:
            raise ServiceError(
                Kind.UNAVAILABLE,
                f"the ingestors of stream {stream!r} are catching up on a backlog; "
                "retry shortly, or ask for a shorter range",
            )
        return await asyncio.gather(*(self._segment(stream, item, columns) for item in staged))

    def expire(self) -> None:
        self._cache.expire()

    async def _segment(
        self, stream: StreamName, staged: Staged, columns: frozenset[str]
    ) -> StagedRows:
        key, size = (staged.epoch, staged.segment.sequence), staged.segment.size
        fetched = self._cache.setdefault(key, _Fetched())
        async with fetched.lock:
            needed = [strand for strand in fetched.strands if strand & columns]
            if unseen := columns.difference(*needed):
                needed.append(unseen)
            for strand in needed:
                start, chunks = fetched.strands.get(strand, (0, ()))
                if start < size:
                    if len(chunks) >= MAX_CHUNKS:
                        start, chunks = 0, ()
                    chunk = await self._read(stream, staged, start, strand)
                    fetched.strands[strand] = size, (*chunks, chunk)
            self._cache[key] = fetched  # The cache weighs an entry only when it is set.
            strands = [Strand(strand & columns, fetched.strands[strand][1]) for strand in needed]
        return StagedRows(staged.writer, staged.segment.totals.events, strands)

    async def _read(
        self, stream: StreamName, staged: Staged, start: int, columns: frozenset[str]
    ) -> bytes:
        segment = staged.segment
        wanted = sorted(columns | {RECEIVED})  # Every row has it, so no row goes uncounted.
        request = RowsRequest(staged.epoch, segment.sequence, start, segment.size, wanted)
        async with self._slots:
            rows = await self._peers.ingestor(staged.writer).rows(stream, request)
        if rows is None:
            raise Vanished(f"segment {segment.sequence} on ingestor {staged.writer}")
        return rows
