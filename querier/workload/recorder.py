"""Gather this node's finished queries, and save them in the background.

Nothing here makes a query wait or fail. A query is entered once its worker's notes have arrived,
which is after its last row. While the bucket is down batches wait, and past a bound the oldest go.
"""

import asyncio
import logging
import secrets
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from common.clock import Clock, to_datetime
from common.errors import Kind, ServiceError
from common.settings import MIB
from common.tasks import attempt, running
from querier.query.messages import Note, Noting
from querier.query.trace import Trace
from querier.query.workers import ComingNote
from querier.workload.archive import Archive, Batch, Sealed, Stored, seal
from querier.workload.records import Outcome, Outline, PastQuery
from querier.workload.settings import HistorySettings

log = logging.getLogger(__name__)

# Encoding a batch holds the interpreter, for about a millisecond at these sizes.
BATCH_QUERIES, BATCH_BYTES = 1000, 2 * MIB
BATCHES_PER_BOUND = 8  # Trimming takes whole batches, so each is a small part of a bound.
MAX_WAITING_BATCHES = 16
FAILED_SQL_CHARS = 4096
NOTE_WAIT_S = 1
LAST_SAVE_S = 3
IDLE_TRIM_S = 600

_OUTCOMES: dict[Kind, Outcome] = {
    Kind.INVALID: "invalid",
    Kind.NOT_FOUND: "invalid",
    Kind.FORBIDDEN: "forbidden",
    Kind.CONFLICT: "killed",
    Kind.UNAVAILABLE: "unavailable",
}


class Recorder:
    def __init__(
        self, archive: Archive, settings: HistorySettings, node: str, clock: Clock
    ) -> None:
        self.archive = archive
        self._node = node
        count, size = settings.query_history_count, settings.query_history_bytes
        self.noting = Noting(settings.query_history_literals) if count else None
        self._settings = settings
        self._clock = clock
        self._most_queries = min(BATCH_QUERIES, count // BATCHES_PER_BOUND)
        self._most_bytes = min(BATCH_BYTES, size // BATCHES_PER_BOUND)
        self._awaited: set[ComingNote] = set()
        self._open, self._open_bytes = Batch([], []), 0
        self._waiting = deque[Batch | Sealed]()
        self._dropped = 0
        self._has_added = False
        self._is_full = asyncio.Event()
        self._saving = asyncio.Lock()

    @asynccontextmanager
    async def recording(self, trace: Trace) -> AsyncIterator[None]:
        outcome: Outcome = "failed"
        try:
            yield
            outcome = "ok"
        except ServiceError as error:
            outcome = _OUTCOMES.get(error.kind, "failed")
            raise
        except (asyncio.CancelledError, ConnectionError):
            outcome = "cancelled"
            raise
        finally:
            if trace.noting:
                self._enter_soon(trace, outcome, time.perf_counter(), self._clock())

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with running(self._keep_saving()):
            yield
        await attempt("save the query history", asyncio.wait_for(self.save(), LAST_SAVE_S))

    async def save(self) -> None:
        """Put in the bucket every query that has ended."""
        if self._awaited:
            await asyncio.wait(self._awaited, timeout=NOTE_WAIT_S)
        self._close_batch()
        async with self._saving:
            for _ in range(len(self._waiting)):
                batch = self._waiting.popleft()
                try:
                    if isinstance(batch, Batch):
                        batch = await asyncio.to_thread(seal, batch)
                    await asyncio.to_thread(self.archive.add, batch)
                except (ServiceError, asyncio.CancelledError):
                    self._waiting.appendleft(batch)  # It keeps its key, so it cannot be doubled.
                    raise
                self._has_added = True
            if dropped := self._dropped:
                self._dropped = 0
                log.warning("the query history lost %d batches while the store lagged", dropped)

    async def _keep_saving(self) -> None:
        interval_s, trimmed = self._settings.query_history_interval, time.monotonic()
        idle_s = min(IDLE_TRIM_S, self._settings.query_history_age)
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_full.wait(), interval_s)
            self._is_full.clear()
            await attempt("save the query history", self.save())
            if time.monotonic() - trimmed >= (interval_s if self._has_added else idle_s):
                trimmed, self._has_added = time.monotonic(), False
                await attempt("trim the query history", asyncio.to_thread(self.archive.trim))

    def _enter_soon(self, trace: Trace, outcome: Outcome, finished: float, now: int) -> None:
        last = trace.runs[-1] if trace.runs else trace.outline
        if last and not last.done():
            self._awaited.add(last)
            last.add_done_callback(self._awaited.discard)
            last.add_done_callback(lambda _: self._enter(trace, outcome, finished, now))
        else:
            asyncio.get_running_loop().call_soon(self._enter, trace, outcome, finished, now)

    def _enter(self, trace: Trace, outcome: Outcome, finished: float, now: int) -> None:
        outline = _arrived(trace.outline)
        runs = [note for note in map(_arrived, trace.runs) if note]
        files_read = len(trace.footprint.read) if trace.footprint else 0
        query: Stored = PastQuery(
            id=secrets.token_hex(8),
            node=self._node,
            owner=trace.caller.id,
            user=trace.caller.name,
            start_time=to_datetime(trace.span.start),
            end_time=to_datetime(trace.span.end),
            ended=to_datetime(now),
            duration_ms=round((finished - trace.began) * 1000, 3),
            waited_ms=round(((trace.served or finished) - trace.began) * 1000, 3),
            outcome=outcome,
            files_read=files_read,
            files_skipped=trace.files - files_read,
            rows_scanned=trace.rows_scanned,
            rows_matched=_rows_matched(trace, runs) if outcome == "ok" else None,
            answered_from=sorted(trace.origins),
            shape=outline and outline.shape,
            has_literals=False,
            statement=Raw(outline.masked if outline else b"null"),
            runs=[Raw(run.masked) for run in runs],
        )
        self._add(self._open.masked, query)
        if self._settings.query_history_literals:
            unplanned = Outline(trace.sql[:FAILED_SQL_CHARS])
            statement = Raw((outline and outline.literal) or msgspec.json.encode(unplanned))
            literal = [Raw(run.literal or run.masked) for run in runs]
            twin = replace(query, has_literals=True, statement=statement, runs=literal)
            self._add(self._open.literal, twin)
        if len(self._open.masked) >= self._most_queries or self._open_bytes >= self._most_bytes:
            self._close_batch()
            self._is_full.set()

    def _add(self, queries: list[Stored], query: Stored) -> None:
        queries.append(query)
        self._open_bytes += len(query.statement) + sum(map(len, query.runs))

    def _close_batch(self) -> None:
        if self._open.masked:
            self._waiting.append(self._open)
            self._open, self._open_bytes = Batch([], []), 0
        if len(self._waiting) > MAX_WAITING_BATCHES:
            self._waiting.popleft()
            self._dropped += 1


def _arrived(note: ComingNote | None) -> Note | None:
    return note.result() if note and note.done() and not note.cancelled() else None


def _rows_matched(trace: Trace, runs: list[Note]) -> int | None:
    """To DataFusion, summaries and slices are rows too."""
    counts = [run.rows_matched for run in (runs[:-1] if trace.ends_with_merge else runs)]
    is_known = bool(counts) and None not in counts and trace.origins <= {"files", "unflushed"}
    return sum(filter(None, counts)) if is_known else None
