"""The streams and views that the history's plans refer to."""

import asyncio
from datetime import datetime

from msgspec import Struct

from common.catalog.head import Head
from common.catalog.schema import Type
from common.clock import to_datetime
from common.errors import Kind, ServiceError
from querier.catalog.snapshot import Snapshots
from querier.query.resolution import CONCURRENT_LOOK_UPS
from querier.query.time_range import TimeRange
from querier.saved.views import Views


class StreamEntry(Struct, frozen=True, rename="camel"):
    name: str
    rows: int
    stored_bytes: int
    created: datetime
    newest_row: datetime | None
    time_column: str
    partitions: tuple[str, ...]
    columns: dict[str, Type]  # In the order of `SELECT *`.


class ViewEntry(Struct, frozen=True):
    name: str
    query: str | None  # None if it cannot be masked.
    author: str | None  # Only with literals.


class Contents(Struct, frozen=True):
    streams: list[StreamEntry]
    views: list[ViewEntry]


async def contents(snapshots: Snapshots, views: Views, with_literals: bool) -> Contents:
    turns = asyncio.Semaphore(CONCURRENT_LOOK_UPS)

    async def describe(head: Head) -> StreamEntry | None:
        try:
            async with turns:
                snapshot = await snapshots.take(head.name, TimeRange())
        except ServiceError as error:
            if error.kind is Kind.NOT_FOUND:  # It was deleted just now.
                return None
            raise
        head, times = snapshot.head, [last for _, last, _ in snapshot.parts()]
        return StreamEntry(
            head.name,
            snapshot.totals.events,
            snapshot.totals.stored_bytes,
            to_datetime(head.created),
            to_datetime(max(times)) if times else None,
            head.config.time_column,
            head.config.custom_partitions,
            {column.name: column.type for column in sorted(head.schema, key=lambda c: c.name)},
        )

    def list_views() -> list[ViewEntry]:
        from querier.engine.history.masking import masked_sql  # sqlglot would slow the start.

        if with_literals:
            return [ViewEntry(view.body.name, view.body.query, view.author) for view in saved]
        return [ViewEntry(view.body.name, masked_sql(view.body.query), None) for view in saved]

    saved = [view for _, view in sorted((await views.all()).items())]
    heads = await asyncio.to_thread(snapshots.catalog.streams)
    streams = await asyncio.gather(*map(describe, heads))
    return Contents(list(filter(None, streams)), await asyncio.to_thread(list_views))
