"""Switch a stream's table on and off, and hand it to readers once its files are ready."""

import asyncio
import time
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from msgspec import Struct
from msgspec.structs import replace

from common.catalog.head import Head, Publication
from common.catalog.names import StreamName
from querier.compaction import policy
from querier.compaction.schedule import Schedule
from querier.iceberg import columns
from querier.iceberg.tables import Loaded, Tables, table_writer

NAMESPACE = "logs"

# A reader waits this long for files to be rewritten, if so few days have any.
PATIENCE_S, PATIENCE_DAYS = 10, 8
LOOK_EVERY_S = 0.2


class TableStatus(Struct, rename="camel"):
    table: str
    keep_seconds: int
    ready: bool
    days_to_rewrite: int
    withheld: list[str]
    renamed: dict[str, str]


@dataclass(frozen=True, slots=True)
class Publisher:
    tables: Tables
    schedule: Schedule
    # Readers of one stream take turns, or each would write the same change.
    _turns: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def publish(self, name: StreamName, publication: Publication) -> TableStatus:
        await asyncio.to_thread(table_writer)  # Without it, the files would be rewritten in vain.
        await self._set(name, publication)
        status = await self.status(name)
        self.schedule.hurry()
        return status

    async def withdraw(self, name: StreamName) -> None:
        await self._set(name, None)
        await asyncio.to_thread(self.tables.ledgers.withdraw, name)

    async def status(self, name: StreamName) -> TableStatus:
        head = await asyncio.to_thread(self.tables.published_head, name)
        assert head.published
        names = zip(head.schema, columns.table_names(head.schema), strict=True)
        return TableStatus(
            f"{NAMESPACE}.{name}",
            head.published.keep_seconds,
            columns.is_readable(head),
            len(policy.unportable_dates(head)),
            columns.withheld(head),
            {column.name: shown for column, shown in names if shown != column.name},
        )

    async def load(self, name: StreamName) -> Loaded:
        deadline = time.monotonic() + PATIENCE_S
        await asyncio.to_thread(self.tables.published_head, name)
        await asyncio.to_thread(self.tables.folder.fold, name)
        while time.monotonic() < deadline:
            head = await asyncio.to_thread(self.tables.published_head, name)
            if not 0 < len(policy.unportable_dates(head)) <= PATIENCE_DAYS:
                break
            self.schedule.hurry()
            await asyncio.sleep(LOOK_EVERY_S)
        turn = self._turns.setdefault(name, asyncio.Lock())
        async with turn:
            return await asyncio.to_thread(self.tables.load, name)

    async def _set(self, name: StreamName, publication: Publication | None) -> None:
        """Ingestors need not be told: they read the head before each flush."""

        def changed(head: Head) -> Head:
            return replace(head, published=publication)

        await asyncio.to_thread(self.tables.catalog.heads.amend, name, changed)
