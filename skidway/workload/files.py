"""The five files of Single Origin's import for Spark, with their exact names and columns."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

import msgspec
import pyarrow as pa

from common.catalog.schema import Type
from common.clock import EPOCH
from querier.workload.catalog import Contents, StreamEntry
from querier.workload.records import Operator, PlanNode

Row = dict[str, Any]

# A Parquet schema cannot refer to itself, and readers refuse one that is much deeper than this.
PLAN_LEVELS = 16

TABLES, COLUMNS, VIEWS = "tables.parquet", "columns.parquet", "views.parquet"
PLANS, STATS = "query-historys.parquet", "query-stats.parquet"

_TEXT, _LONG, _BYTES = pa.string(), pa.int64(), pa.binary()
_NAME = {"table_catalog": _TEXT, "table_schema": _TEXT, "table_name": _TEXT}
_COLUMN = pa.struct({"name": _TEXT, "dataType": _TEXT, "nullable": pa.bool_(), "metadata": _TEXT})
_DATASET = pa.struct({"columns": pa.list_(_COLUMN), "tableName": _TEXT})


def _node_fields(levels: int) -> dict[str, pa.DataType]:
    children = {"children": pa.list_(pa.struct(_node_fields(levels - 1)))} if levels > 1 else {}
    return {"nodeType": _TEXT, "expression": _TEXT, **children, "schema": _DATASET}


SCHEMAS = {
    TABLES: pa.schema(
        _NAME
        | {"table_owner": _TEXT, "row_count": _LONG, "bytes": _LONG, "comment": _TEXT}
        | {"created": _LONG, "last_altered": _LONG}
    ),
    COLUMNS: pa.schema(
        _NAME
        | {"column_name": _TEXT, "ordinal_position": pa.int32(), "is_nullable": _TEXT}
        | {"data_type": _TEXT, "numeric_precision": _BYTES, "numeric_scale": _BYTES}
        | {"datetime_precision": _BYTES}
    ),
    VIEWS: pa.schema(_NAME | {"view_definition": _TEXT, "table_owner": _TEXT}),
    PLANS: pa.schema(_node_fields(PLAN_LEVELS)),
    STATS: pa.schema(
        {"stage_id": _TEXT, "node_type": _TEXT, "node_attributes": _TEXT}
        | {"execution_time": _LONG, "input_bytes": _LONG}
    ),
}

# Spark's name for each type, then its numeric precision, its scale and its digits of a second.
_TYPES: dict[Type, tuple[str, bytes | None, bytes | None, bytes | None]] = {
    Type.TEXT: ("string", None, None, None),
    Type.INT: ("bigint", b"19", b"0", None),
    Type.FLOAT: ("double", b"53", None, None),
    Type.BOOL: ("boolean", None, None, None),
    Type.DATE: ("date", None, None, b"0"),
    Type.TIME_MS: ("timestamp", None, None, b"3"),
    Type.TIME: ("timestamp", None, None, b"9"),
}


def catalog_rows(contents: Contents) -> dict[str, list[Row]]:
    views = [
        _named(view.name) | {"view_definition": view.query, "table_owner": view.author}
        for view in contents.views
    ]
    columns = [row for stream in contents.streams for row in _column_rows(stream)]
    return {VIEWS: views, COLUMNS: columns, TABLES: list(map(_table_row, contents.streams))}


def plan_row(plan: list[PlanNode]) -> Row:
    path: list[Row] = []
    cut = []
    for node in plan:
        columns = [
            {"name": c.name, "dataType": c.type, "nullable": c.nullable} for c in node.columns
        ]
        schema = {"columns": columns, "tableName": node.table}
        row = {
            "nodeType": node.type,
            "expression": node.expression,
            "children": [],
            "schema": schema,
        }
        del path[node.depth :]
        if path:
            path[-1]["children"].append(row)
        path.append(row)
        cut += [row] if node.depth == PLAN_LEVELS - 1 else []
    for row in cut:
        if row["children"]:
            row.update(nodeType="Subplan", expression=msgspec.json.encode(row).decode())
    return path[0]


def stats_rows(plan_number: int, runs: list[list[Operator]]) -> Iterator[Row]:
    for run_number, run in enumerate(runs):
        for number, operator in enumerate(run):
            attributes = {
                "depth": operator.depth,
                "details": operator.attributes,
                "output_rows": operator.output_rows,
                "output_bytes": operator.output_bytes,
                "spilled_bytes": operator.spilled_bytes,
            }
            yield {
                "stage_id": f"{plan_number}.{run_number}.{number}",
                "node_type": operator.type,
                "node_attributes": msgspec.json.encode(attributes),
                "execution_time": operator.compute_ns,
                "input_bytes": operator.input_bytes,
            }


def _named(table: str) -> Row:
    return {"table_catalog": "skidway", "table_schema": "public", "table_name": table}


def _table_row(stream: StreamEntry) -> Row:
    partitions = ", ".join([stream.time_column, *stream.partitions])
    return _named(stream.name) | {
        "row_count": stream.rows,
        "bytes": stream.stored_bytes,
        "comment": f"partitioned by {partitions}",
        "created": _milliseconds(stream.created),
        "last_altered": _milliseconds(max(stream.created, stream.newest_row or stream.created)),
    }


def _column_rows(stream: StreamEntry) -> Iterator[Row]:
    for position, (name, kind) in enumerate(stream.columns.items(), 1):
        text, *precisions = (f"array<{_TYPES[kind.item][0]}>",) if kind.item else _TYPES[kind]
        yield {
            **_named(stream.name),
            "column_name": name,
            "ordinal_position": position,
            "is_nullable": "YES",
            "data_type": text,
            **dict(zip(SCHEMAS[COLUMNS].names[-3:], precisions, strict=False)),
        }


def _milliseconds(time: datetime) -> int:
    return (time - EPOCH) // timedelta(milliseconds=1)
