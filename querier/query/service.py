"""Answer one query: name its streams, snapshot them, plan it, and run it."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from common.auth import Caller
from common.catalog.names import StreamName
from common.cluster.client import PATIENCE_S
from common.errors import Kind, ServiceError
from querier.catalog.reader import Catalog, Vanished
from querier.catalog.snapshot import MAX_ATTEMPTS, Snapshot, Snapshots
from querier.hot.tier import HotTier
from querier.hot.warming import Warmer
from querier.query.execution import Execution, Means
from querier.query.fairness import Evicted
from querier.query.messages import Found, Noting, Places
from querier.query.output import Output
from querier.query.plans import Plans
from querier.query.resolution import Resolution, Tables
from querier.query.running import Running
from querier.query.time_range import TimeRange
from querier.query.trace import Trace
from querier.query.workers import Worker, WorkerFailure, WorkerPool
from querier.saved.views import Views
from querier.workload.recorder import Recorder

ASK_AGAIN_S = 0.25


@dataclass(frozen=True, slots=True)
class Query:
    caller: Caller
    sql: str
    span: TimeRange
    output: Output
    partial: bool
    use_cache: bool = True  # Of what earlier queries worked out.
    only_rows: bytes | None = None  # For a tail: an Arrow stream in place of the stream's rows.


@dataclass(frozen=True, slots=True)
class Answer:
    fields: list[str]
    rows: AsyncIterator[bytes]  # Each item is some JSON objects, with commas between them.
    streams: list[StreamName]
    files_read: int
    files_skipped: int
    silent: list[str]  # Ingestors whose unflushed rows are left out, in a partial answer.


@dataclass(frozen=True, slots=True)
class Queries:
    means: Means
    snapshots: Snapshots
    warmer: Warmer
    pool: WorkerPool
    hot_tier: HotTier
    plans: Plans
    views: Views
    running: Running
    recorder: Recorder

    @property
    def catalog(self) -> Catalog:
        return self.means.catalog

    @asynccontextmanager
    async def answer(self, query: Query) -> AsyncIterator[Answer]:
        """A query that loses its worker to another user waits for the next, unless rows are out."""
        noting = self.recorder.noting if query.only_rows is None else None
        trace = Trace(query.caller, query.sql, query.span, noting)
        async with (
            self.recorder.recording(trace),
            self.running.entry(query.caller, query.sql, query.span) as entry,
        ):
            lost_s = 0.0
            while True:
                try:
                    async with self.pool.worker(query.caller, lost_s) as worker:
                        entry.state = "running"
                        trace.served = served = time.perf_counter()
                        answer = await self._persevere(worker, query, trace)
                        entry.state = "sending"
                        yield answer
                    return
                except Evicted:
                    if entry.state == "sending":
                        raise
                    entry.state = "waiting"
                    lost_s += time.perf_counter() - served

    async def _persevere(self, worker: Worker, query: Query, trace: Trace) -> Answer:
        find_tables = self.plans.finder(worker)
        statement = await find_tables(query.sql)
        take = partial(self.snapshots.take, span=query.span) if query.only_rows is None else None
        attempts, deadline = 0, time.monotonic() + PATIENCE_S
        while True:
            resolution = Resolution(query.caller, self.catalog, self.views, take)
            tables = await resolution.tables(statement, find_tables)
            try:
                return await self._start(worker, query, statement, tables, trace)
            except Vanished:
                attempts += 1
                if attempts == MAX_ATTEMPTS:
                    raise
            except ServiceError as error:  # An ingestor may be restarting, or just draining.
                is_final = isinstance(error, WorkerFailure) or error.kind is not Kind.UNAVAILABLE
                if is_final or time.monotonic() > deadline:
                    raise
                await asyncio.sleep(ASK_AGAIN_S)

    async def _start(
        self, worker: Worker, query: Query, statement: Found, tables: Tables, trace: Trace
    ) -> Answer:
        noting = trace.noting and Noting(trace.noting.with_literals, query.sql)
        _, _, trace.outline, plan, needs = await self.plans.plan(worker, statement, tables, noting)
        snapshots = tables.snapshots
        trace.files = sum(snapshot.file_count for snapshot in snapshots.values())
        for name in needs:
            if snapshots[name].silent and not query.partial:
                raise _silence(snapshots[name])
        execution = Execution(
            self.means, worker, plan, await self._places(), query.output, query.use_cache, trace
        )
        if query.only_rows is None:
            fields = await execution.start(snapshots, needs, query.span)
        else:
            fields = await execution.start_with(needs, query.only_rows)
        self.warmer.note(execution.footprint)
        files_read = len(execution.footprint.read)
        return Answer(
            fields,
            worker.rows(),
            [snapshot.head.name for snapshot in snapshots.values()],
            files_read,
            files_skipped=trace.files - files_read,
            silent=sorted({writer for s in snapshots.values() for writer in s.silent}),
        )

    async def _places(self) -> Places:
        store = self.catalog.store
        if store.folder:
            return Places(store.direct_access(), str(store.folder), self.hot_tier.folder)
        return Places(await asyncio.to_thread(store.direct_access), None, self.hot_tier.folder)


def _silence(snapshot: Snapshot) -> ServiceError:
    writer = min(snapshot.silent)
    return ServiceError(
        Kind.UNAVAILABLE,
        f"stream {snapshot.head.name!r} may have unflushed rows that cannot be read: "
        f"{'; '.join(snapshot.silent.values())}. Start the ingestor again, add ?partial=true to "
        f"answer without its rows, or give up on it with DELETE /api/v1/cluster/{writer}",
    )
