"""Find what an object names before it is saved. Its author must be able to read all of it."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from common.auth import Caller
from common.catalog.names import is_stream_name
from common.errors import Kind, ServiceError
from querier.catalog.snapshot import Snapshot
from querier.query.resolution import Resolution
from querier.query.service import Queries
from querier.query.time_range import TimeRange
from querier.query.workers import Worker, WorkerFailure
from querier.saved.shelf import Reads
from querier.saved.sight import Sight
from querier.saved.views import TABLE_FUNCTIONS, streams_below, view_key


@dataclass(frozen=True, slots=True)
class Inspector:
    queries: Queries
    timeout_s: float

    async def sight(self, caller: Caller) -> Sight:
        return Sight(caller, await self.queries.views.all())

    async def reads(self, caller: Caller, names: Iterable[str], statements: list[str]) -> Reads:
        """The statements need not be right. A draft can be saved, and so can SQL with holes."""
        tables, is_unclear = set(names), False
        if statements:
            async with self._worker(caller, statements[0]) as worker:
                find_tables = self.queries.plans.finder(worker)
                for sql in statements:
                    try:
                        found = await find_tables(sql)
                    except WorkerFailure:
                        is_unclear = True
                    else:
                        tables.update(found.tables)
                        is_unclear |= found.is_unclear
        reads = await self._resolved(caller, tables)
        # Its text speaks of these streams, whatever the views' names come to mean.
        below = streams_below(reads.views, await self.queries.views.all()) if reads.views else ()
        return reads | Reads(frozenset(below), is_unclear=is_unclear)

    async def reads_of_view(self, caller: Caller, sql: str) -> Reads:
        """A view must be right, as of now."""
        plans = self.queries.plans
        async with self._worker(caller, sql) as worker:
            find_tables = plans.finder(worker)
            found = await find_tables(sql)
            await plans.plan(worker, found, await self._names(caller).tables(found, find_tables))
        return await self._resolved(caller, found.tables)

    async def _resolved(self, caller: Caller, tables: Iterable[str]) -> Reads:
        names = sorted(filter(is_stream_name, tables))
        streams, views = set[str](), set[str]()
        for name, meaning in (await self._names(caller).meanings(names)).items():
            if isinstance(meaning, Snapshot):
                streams.add(meaning.head.name)
            elif meaning:
                views.add(view_key(name))
            elif name not in TABLE_FUNCTIONS:
                streams.add(name)  # It may yet be created.
        return Reads(frozenset(streams), frozenset(views))

    def _names(self, caller: Caller) -> Resolution:
        return Resolution(caller, self.queries.catalog, self.queries.views)

    @asynccontextmanager
    async def _worker(self, caller: Caller, sql: str) -> AsyncIterator[Worker]:
        async with self.queries.running.entry(caller, sql, TimeRange()) as entry:
            try:
                async with (
                    asyncio.timeout(self.timeout_s),
                    self.queries.pool.worker(caller) as worker,
                ):
                    entry.state = "running"
                    yield worker
            except TimeoutError as error:
                message = f"checking the SQL timed out after {self.timeout_s:g} s"
                raise ServiceError(Kind.FAILED, message) from error
