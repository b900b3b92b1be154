"""Results as an Arrow stream or a Parquet file, in types that every reader knows."""

import io
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from common.settings import MIB
from querier.engine.formats.json_values import as_text

ROW_GROUP_BYTES = 32 * MIB  # Held in memory until it is full. Smaller groups compress worse.


def arrow(
    names: list[str], types: list[pa.DataType], batches: Iterable[pa.RecordBatch]
) -> Iterator[bytes]:
    schema, sink = pa.schema(zip(names, map(_plain, types), strict=True)), io.BytesIO()
    with pa.ipc.new_stream(sink, schema) as writer:
        for batch in batches:
            writer.write_batch(_conform(batch, schema))
            yield _drain(sink)
    yield _drain(sink)


def parquet(
    names: list[str], types: list[pa.DataType], batches: Iterable[pa.RecordBatch]
) -> Iterator[bytes]:
    stored = [pa.string() if _has_interval(kind) else _plain(kind) for kind in types]
    schema, sink = pa.schema(zip(names, stored, strict=True)), io.BytesIO()
    group, size = [], 0
    with pq.ParquetWriter(sink, schema, compression="zstd", compression_level=1) as writer:
        for batch in batches:
            group.append(_conform(batch, schema))
            size += group[-1].nbytes
            if size >= ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
                yield _drain(sink)
        if group:
            writer.write_table(pa.Table.from_batches(group))
    yield _drain(sink)


def _plain(kind: pa.DataType) -> pa.DataType:
    """A view or a dictionary would also carry along the text of rows that were filtered out."""
    types = pa.types
    if types.is_dictionary(kind):
        return _plain(kind.value_type)
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return pa.list_(_plain(kind.value_type))
    if types.is_struct(kind):
        return pa.struct((field.name, _plain(field.type)) for field in kind)
    if types.is_map(kind):
        return pa.map_(_plain(kind.key_type), _plain(kind.item_type))
    return {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}.get(kind, kind)


def _has_interval(kind: pa.DataType) -> bool:
    """Parquet has no type for one."""
    members = (kind.field(place).type for place in range(kind.num_fields))
    return pa.types.is_interval(kind) or any(map(_has_interval, members))


def _conform(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays(list(map(_cast, batch.columns, schema.types)), schema=schema)


def _cast(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if kind == pa.string() and _has_interval(column.type):
        return as_text(column)
    if pa.types.is_dictionary(column.type):  # Arrow cannot decode one of views.
        return column.dictionary.cast(kind).take(column.indices)
    return column.cast(kind)


def _drain(sink: io.BytesIO) -> bytes:
    data = sink.getvalue()
    sink.seek(0)
    sink.truncate()
    return data
