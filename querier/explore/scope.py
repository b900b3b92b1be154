"""The rows that a request is about: one stream, a range and a filter."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec

from common.auth import Caller
from common.catalog.head import Head
from common.catalog.schema import Column, Type
from common.clock import MILLISECOND
from common.errors import Kind, ServiceError, excerpt
from querier.query.output import Output, Reducer
from querier.query.quoting import quoted
from querier.query.service import Queries, Query
from querier.query.time_range import TimeRange

T = TypeVar("T")


class Selection(msgspec.Struct, rename="camel", forbid_unknown_fields=True, kw_only=True):
    start_time: str
    end_time: str
    filter: str = ""


@dataclass(frozen=True, slots=True)
class Scope:
    queries: Queries
    caller: Caller
    head: Head
    filter: str  # As `checked_filter` returns it.
    now: int
    partial: bool
    use_cache: bool
    silent: set[str] = field(default_factory=set)  # Ingestors that partial answers left out.

    @property
    def time(self) -> Column:
        return self.column(self.head.config.time_column)

    @property
    def time_unit(self) -> int:
        return MILLISECOND if self.time.type is Type.TIME_MS else 1

    def span(self, selection: Selection) -> TimeRange:
        return TimeRange.parse(selection.start_time, selection.end_time, self.now)

    def column(self, name: str, types: Collection[Type] = tuple(Type)) -> Column:
        """The column of that name or, as in SQL, the only one that has it in another case."""
        schema = self.head.schema
        found = [column for column in schema if column.name == name]
        found = found or [column for column in schema if column.name.lower() == name.lower()]
        if len(found) != 1:
            raise ServiceError(
                Kind.INVALID, f"stream {self.head.name!r} has no column {excerpt(name)}"
            )
        if found[0].type not in types:
            raise ServiceError(
                Kind.INVALID,
                f"column {excerpt(name)} is {found[0].type.value}; "
                f"this needs one of {', '.join(kind.value for kind in types)}",
            )
        return found[0]

    def rows(self, *conditions: str) -> str:
        """A statement's FROM and WHERE."""
        where = " AND ".join(filter(None, (self.filter, *conditions)))
        return f"FROM {quoted(self.head.name)}" + (f" WHERE {where}" if where else "")

    async def ask(self, statement: str, span: TimeRange, reducer: Reducer, shape: type[T]) -> T:
        query = Query(
            self.caller, statement, span, Output(reducer=reducer), self.partial, self.use_cache
        )
        async with self.queries.answer(query) as answer:
            reduced = b"".join([piece async for piece in answer.rows])
        self.silent.update(answer.silent)
        return msgspec.json.decode(reduced, type=shape)
