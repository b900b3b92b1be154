"""Spell our columns, types and spans of time for DataFusion."""

from collections.abc import Iterable
from functools import reduce
from operator import or_

import pyarrow as pa
from datafusion import DataFrame, Expr, SessionContext, col, lit

from common.catalog.schema import Type
from querier.hot.columns import engine_type, in_units
from querier.query.quoting import quoted
from querier.query.time_range import Spans

Layout = dict[str, Type]  # The columns of a table, in order.

_SQL_TYPES = {
    Type.TEXT: "VARCHAR",
    Type.INT: "BIGINT",
    Type.FLOAT: "DOUBLE",
    Type.BOOL: "BOOLEAN",
    Type.DATE: "DATE",
    Type.TIME_MS: "TIMESTAMP(3)",
    Type.TIME: "TIMESTAMP(9)",
}


def column(name: str) -> Expr:
    return col(quoted(name))


def union(frames: list[DataFrame]) -> DataFrame:
    return reduce(DataFrame.union, frames)


def arrow_layout(layout: Layout) -> pa.Schema:
    return pa.schema([(name, engine_type(kind)) for name, kind in layout.items()])


def declare(context: SessionContext, table: str, layout: Layout, urls: Iterable[str]) -> None:
    declared = ", ".join(f"{quoted(name)} {_sql_type(kind)}" for name, kind in layout.items())
    locations = ", ".join(f"'{url}'" for url in urls)
    context.sql(
        f"CREATE EXTERNAL TABLE {quoted(table)} ({declared}) "
        f"STORED AS PARQUET LOCATION ({locations})"
    )


def _sql_type(kind: Type) -> str:
    return f"{_SQL_TYPES[kind.item]}[]" if kind.item else _SQL_TYPES[kind]


def within(spans: Spans, name: str, kind: Type) -> Expr:
    def edge(instant: int) -> Expr:
        return lit(pa.scalar(in_units(instant, kind), kind.arrow))

    tests = [(column(name) >= edge(s.start)) & (column(name) < edge(s.end)) for s in spans]
    return reduce(or_, tests) if tests else lit(False)
