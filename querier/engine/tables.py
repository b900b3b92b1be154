"""Present a stream to DataFusion: an exact list of files, plus unflushed rows, within the range."""

import os
from pathlib import Path
from urllib.parse import quote, urlsplit

import pyarrow as pa
from datafusion import DataFrame, Expr, SessionContext, col, lit
from datafusion.object_store import AmazonS3

from common.catalog.schema import Schema, Type
from common.clock import MILLISECOND
from common.errors import Kind, ServiceError
from common.store.base import DirectAccess
from querier.engine.errors import FilesMissing
from querier.engine.statement import quoted
from querier.query.messages import Source, StagedRows
from querier.query.time_range import TimeRange

BATCH_ROWS = 8192

_SQL_TYPES = {
    Type.TEXT: "VARCHAR",
    Type.INT: "BIGINT",
    Type.FLOAT: "DOUBLE",
    Type.BOOL: "BOOLEAN",
    Type.DATE: "DATE",
    Type.TIME_MS: "TIMESTAMP(3)",
    Type.TIME: "TIMESTAMP(9)",
}


def files_table(name: str) -> str:
    """The name under which a plan scans a stream's files. No stream can have it."""
    return f"{name}:files"


class Tables:
    def __init__(self, context: SessionContext, scratch: Path) -> None:
        self._context = context
        self._nowhere = (scratch / "none.parquet").as_uri()
        self._access = DirectAccess("")
        self._views: list[str] = []
        self._expected_rows: list[tuple[DataFrame, int]] = []

    def connect(self, access: DirectAccess) -> None:
        url = urlsplit(access.root_url)
        if access != self._access and url.scheme == "s3":
            os.environ.update(access.options)  # The only way to pass it some of these.
            bucket = AmazonS3(url.netloc, allow_http=True)
            self._context.register_object_store("s3://", bucket, url.netloc)
        self._access = access

    def add_empty(self, name: str, schema: Schema) -> None:
        self._show(name, self._files(name, schema, []))

    def add(self, name: str, schema: Schema, source: Source, span: TimeRange) -> None:
        rows = self._files(name, schema, source.keys)
        layout = rows.schema()
        in_range = _in_range(layout.field(source.time_column), span)
        if source.keys:
            self._expected_rows.append((rows, source.file_rows))
        if source.files_need_range:
            rows = rows.filter(in_range)
        if source.staged:
            table = pa.concat_tables(_assemble(staged, layout) for staged in source.staged)
            unflushed = self._context.read_batches(table.to_batches(BATCH_ROWS)).filter(in_range)
            rows = rows.union(unflushed) if source.keys else unflushed
        self._show(name, rows)

    def check_files(self) -> None:
        """DataFusion skips a listed file that is missing, without a word.

        Call this once the query's physical plan is made. A file that it skipped is missing still,
        so the footers' row counts fall short. One that goes missing later fails the read.
        """
        for files, expected in self._expected_rows:
            if (found := files.count()) != expected:
                raise FilesMissing(f"the stream's files hold {found} rows, not {expected}")

    def clear(self) -> None:
        self._expected_rows.clear()
        while self._views:
            self._context.deregister_table(self._views.pop())

    def _files(self, name: str, schema: Schema, keys: list[str]) -> DataFrame:
        table = quoted(files_table(name))
        columns = sorted(schema, key=lambda column: column.name)
        declared = ", ".join(f"{quoted(c.name)} {_sql_type(c.type)}" for c in columns)
        urls = [self._access.root_url + quote(key, safe="/=") for key in keys] or [self._nowhere]
        locations = ", ".join(f"'{url}'" for url in urls)
        self._context.sql(
            f"CREATE EXTERNAL TABLE {table} ({declared}) STORED AS PARQUET LOCATION ({locations})"
        )
        files = self._context.table(table)
        self._context.deregister_table(table)  # The SQL must go through the view and its range.
        return files

    def _show(self, name: str, rows: DataFrame) -> None:
        self._context.register_view(quoted(name), rows)
        self._views.append(quoted(name))


def _sql_type(kind: Type) -> str:
    return f"{_SQL_TYPES[kind.item]}[]" if kind.item else _SQL_TYPES[kind]


def _in_range(time: pa.Field, span: TimeRange) -> Expr:
    # Both ends round up to the column's unit, which keeps `start <= t < end` exact.
    unit = MILLISECOND if time.type.unit == "ms" else 1
    start, end = (lit(pa.scalar(-(-edge // unit), time.type)) for edge in (span.start, span.end))
    column = col(quoted(time.name))
    return (column >= start) & (column < end)


def _assemble(staged: StagedRows, layout: pa.Schema) -> pa.Table:
    """A segment's rows with all of the stream's columns. Those that were not fetched are null."""
    fetched: dict[str, pa.ChunkedArray] = {}
    for strand in staged.strands:
        chunks = [pa.ipc.open_stream(chunk).read_all() for chunk in strand.chunks]
        table = pa.concat_tables(chunks, promote_options="permissive")[: staged.count]
        if len(table) < staged.count:
            raise ServiceError(
                Kind.UNAVAILABLE, f"a log segment on ingestor {staged.writer} is damaged"
            )
        fetched |= {name: table[name] for name in strand.columns & set(table.column_names)}
    nulls = {kind: pa.nulls(staged.count, kind) for kind in set(layout.types)}
    columns = [
        fetched[field.name].cast(field.type) if field.name in fetched else nulls[field.type]
        for field in layout
    ]
    return pa.Table.from_arrays(columns, schema=layout)
