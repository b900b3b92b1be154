"""The most common values of a column."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from querier.engine.formats.json_values import values
from querier.explore.scope import Scope, Selection
from querier.query.quoting import quoted


class ValuesRequest(Selection):
    field: str
    limit: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 10


class Value(msgspec.Struct):
    value: Any
    count: int


class TopValues(msgspec.Struct):
    values: list[Value]
    distinct: int = 0
    total: int = 0
    missing: int = 0


async def top_values(scope: Scope, request: ValuesRequest) -> TopValues:
    column = scope.column(request.field)
    name, rows = quoted(column.name), scope.rows()
    if column.type.item:
        name, rows = "item", f"FROM (SELECT unnest({name}) AS item {rows})"
    statement = f"SELECT {name}, count(*) {rows} GROUP BY 1 ORDER BY 2 DESC, 1"
    return await scope.ask(statement, scope.span(request), Leaders(request.limit), TopValues)


@dataclass(frozen=True, slots=True)
class Leaders:
    """Takes rows of a value and its count, the most common first."""

    limit: int

    def reduce(self, batches: Iterable[pa.RecordBatch]) -> TopValues:
        top = TopValues([])
        for batch in batches:
            found, counts = batch.columns
            top.distinct += len(found) - found.null_count
            top.total += pc.sum(counts).as_py()
            if found.null_count:
                top.missing += pc.sum(counts.filter(found.is_null())).as_py()
            room = self.limit - len(top.values)
            if room:
                pairs = zip(values(found[: room + 1]), counts[: room + 1].to_pylist(), strict=True)
                top.values += [Value(*pair) for pair in pairs if pair[0] is not None][:room]
        return top
