"""Delete the rows that match a filter, by writing their files again without them.

Invariant: once it returns, no row that matches and was acknowledged before it began is listed. So
it flushes first, and is done with a day only when every file that one head lists there has been
found clean or replaced. If a compaction takes one first, the day is looked at again.
"""

import asyncio
import secrets
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from common.catalog import layout
from common.catalog.files import DataFile, total
from common.catalog.head import Head
from common.catalog.schema import Column, Type
from common.errors import Kind, ServiceError
from querier.catalog.reader import Vanished
from querier.compaction import policy
from querier.explore.scope import Scope
from querier.index.lookup import Candidate, WordLookup
from querier.query.messages import Call, FindTables, Needs, Plan, Stream
from querier.query.quoting import quoted
from querier.query.shortcuts.pruning import may_match
from querier.query.time_range import TimeRange
from querier.retention.caches import Caches
from querier.retention.sieve import Sieve
from querier.streams.admin import StreamAdmin

MAX_SETBACKS = 20  # In a row.


@dataclass(slots=True)
class Erasure:
    head: Head  # As last read.
    sql: str
    position: str
    span: TimeRange
    needs: Needs
    began: int = 0
    rows: int = 0  # Deleted so far.
    writers: set[str] = field(default_factory=set)

    @property
    def sieve(self) -> Sieve:
        head = self.head
        return Sieve(
            self.sql, self.position, head.name, head.schema, head.config.time_column, self.span
        )


@dataclass(frozen=True, slots=True)
class Eraser:
    admin: StreamAdmin
    lookup: WordLookup
    caches: Caches

    async def prepare(self, scope: Scope, span: TimeRange) -> Erasure:
        head, position = scope.head, f"position_{secrets.token_hex(8)}"
        stream = Stream((*head.schema, Column(position, Type.INT)), head.config.time_column)
        sql = f"SELECT {quoted(position)} {scope.rows()}"
        async with self.admin.compactor.fetched([]) as bench:
            sql = (await bench.worker.ask(FindTables(sql, scope.now))).sql
            needs = await bench.worker.ask(Plan.of(sql, {head.name: stream}, {}))
            wanted = needs.get(head.name) or Needs(frozenset(), span=TimeRange(0, 0))
            erasure = Erasure(head, sql, position, span & wanted.span, wanted)
            await bench.worker.ask(Call(erasure.sieve.check))
        return erasure

    async def erase(self, erasure: Erasure) -> int:
        """Return how many rows went."""
        name = erasure.head.name
        await self.admin.flush(name)
        erasure.began = self.admin.clock()
        await self._look_again(erasure)
        try:
            for date, day in sorted(erasure.head.days.items(), reverse=True):
                if erasure.span.overlaps(day.first, day.last):
                    await self._erase_day(erasure, date)
        except ServiceError as error:
            outcome = f"{erasure.rows} rows were deleted before this; ask again to finish"
            raise ServiceError(error.kind, f"{error}. {outcome}") from error
        finally:
            await self.admin.peers.hint(name, erasure.writers)
        await self.caches.clear(name)
        return erasure.rows

    async def _erase_day(self, erasure: Erasure, date: str) -> None:
        clean, setbacks = set[str](), 0
        while True:
            head, progress = erasure.head, len(clean)
            try:
                dates = [date] if date in head.days else []
                files = await asyncio.to_thread(self.admin.catalog.files, head, dates)
                files = [file for file in files if file.key not in clean]
                suspects = await asyncio.to_thread(self._suspects, erasure, files)
                for batch, _ in policy.fillings(head, suspects):
                    clean |= await self._rewrite(erasure, batch)
                return
            except Vanished:
                setbacks = 1 if len(clean) > progress else setbacks + 1
                if setbacks == MAX_SETBACKS:
                    raise
                await self._look_again(erasure)

    def _suspects(self, erasure: Erasure, files: list[DataFile]) -> list[DataFile]:
        condition = erasure.needs.condition
        found = [Candidate(f, f.stats()) for f in files if erasure.span.overlaps(f.first, f.last)]
        found = [candidate for candidate in found if may_match(condition, candidate.stats)]
        return [candidate.file for candidate in self.lookup.narrow(found, condition)]

    async def _rewrite(self, erasure: Erasure, batch: list[DataFile]) -> set[str]:
        """Return the keys of the files that are now known to hold no match."""
        compactor = self.admin.compactor
        rewriter = compactor.rewriter

        def marked(head: Head) -> Head:
            through = max(head.erased_through, erasure.began)
            due = rewriter.clock() + rewriter.grace  # Even for files kept for Iceberg's readers.
            retired = {key: min(expiry, due) for key, expiry in head.retired.items()}
            return replace(head, erased_through=through, sweep_at=due, retired=retired)

        async with compactor.turn:
            await self._look_again(erasure)
            head = erasure.head
            await asyncio.to_thread(rewriter.check_listed, head, batch)
            rewrite = layout.new_rewrite_id(head.incarnation, head.generation)
            async with compactor.fetched(batch) as bench:
                job = partial(erasure.sieve.sift, bench.inputs, bench.folder)
                left = await bench.worker.ask(Call(job))
                bench = bench._replace(inputs=[part for parts in left.values() for part in parts])
                new = [await compactor.merged(head, rewrite, bench)] if bench.inputs else []
            if old := [file for file in batch if file.key in left]:
                rewriter.folder.checkpoint("rewrite.uploaded")
                await asyncio.to_thread(rewriter.swap, head.name, rewrite, old, new, marked)
        erasure.rows += (total(f.totals for f in old) - total(f.totals for f in new)).events
        erasure.writers.update(*(file.shares for file in old))
        return {file.key for file in batch + new}

    async def _look_again(self, erasure: Erasure) -> None:
        head = await asyncio.to_thread(self.admin.catalog.head, erasure.head.name)
        if head.incarnations != erasure.head.incarnations:
            raise ServiceError(Kind.CONFLICT, f"stream {head.name!r} was deleted or restored")
        erasure.head = head
