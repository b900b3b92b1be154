"""Write rows to the bucket as Parquet, and describe the files for the catalog."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from common.catalog import layout, partitions
from common.catalog.files import DataFile, Totals
from common.catalog.head import Head
from common.catalog.portable import Form, codec_for
from common.catalog.statistics import describe
from common.settings import Codec
from common.store.base import ObjectStore

DICTIONARY = "dictionary"

# A column gets a dictionary if at most half of this many sampled values are distinct.
SAMPLE_ROWS = 1024

# Higher levels cost CPU on the write path and gain next to nothing on logs.
LEVELS = {"zstd": 1, "gzip": 1, "brotli": 1}


@dataclass(frozen=True, slots=True)
class ParquetUploader:
    store: ObjectStore
    hostname: str
    writer: str
    codec: Codec
    row_group_rows: int

    def upload(
        self, head: Head, segment: layout.SegmentId, table: pa.Table, ingested_bytes: int
    ) -> Iterator[DataFile]:
        """Upload the rows. They stay invisible until the files are committed."""
        rows_left, form = len(table), head.form
        mark = form.mark(table.schema) if form else None
        for rows, partition in partitions.cut(table, head.config):
            times = rows[head.config.time_column].take([0, len(rows) - 1])
            first, last = partitions.nanoseconds(times).tolist()
            data, stats = encode(rows, self.codec, self.row_group_rows, form)
            name = layout.data_name(self.hostname, self.writer, head.incarnation, segment, data)
            key = layout.data_folder(head.name, first, partition) + name
            self.store.put(key, data)
            share = ingested_bytes * len(rows) // rows_left
            ingested_bytes, rows_left = ingested_bytes - share, rows_left - len(rows)
            totals = Totals(len(rows), share, len(data))
            yield DataFile(key, self.writer, totals, first, last, stats, portable=mark)


def encode(
    table: pa.Table, codec: Codec, row_group_rows: int, form: Form | None = None
) -> tuple[bytes, msgspec.Raw]:
    """A file of these rows, and its statistics as the catalog holds them."""
    columns = {
        name: values
        for name, values in zip(table.column_names, table.columns, strict=True)
        if values.null_count < len(values)
    }
    rows = form.given_to(pa.table(columns)) if form else pa.table(columns)
    encodings = {f.name: _encoding(rows[f.name]) for f in rows.schema if takes_options(f)}
    sink = pa.BufferOutputStream()
    footers: list[pq.FileMetaData] = []
    pq.write_table(
        rows,
        sink,
        row_group_size=row_group_rows,
        metadata_collector=footers,
        **writer_options(rows.schema, encodings, codec_for(form, codec)),
    )
    stats = msgspec.json.encode(describe(columns, footers[0]))
    return sink.getvalue().to_pybytes(), msgspec.Raw(stats)


def writer_options(
    schema: pa.Schema, encodings: dict[str, str], codec: Codec, unbounded: Container[str] = ()
) -> dict[str, Any]:
    """How every data file is written. The columns in `unbounded` get no bounds in its footer."""
    # Given bounds for floats, DataFusion wrongly skips rows that hold NaN or -0.0.
    bounded = [f.name for f in schema if takes_options(f) and f.type != pa.float64()]
    return {
        "compression": "none" if codec == "uncompressed" else codec,
        "compression_level": LEVELS.get(codec),
        "use_dictionary": [name for name, chosen in encodings.items() if chosen == DICTIONARY],
        "column_encoding": {name: e for name, e in encodings.items() if e != DICTIONARY},
        "write_statistics": [name for name in bounded if name not in unbounded],
        "write_page_index": True,
        "write_page_checksum": True,
        "store_schema": False,
    }


def takes_options(field: pa.Field) -> bool:
    """Options go by Parquet's dotted path, so one for "a.list.element" could hit the list "a"."""
    return not pa.types.is_list(field.type) and not field.name.endswith(".list.element")


def is_repetitive(sample: pa.ChunkedArray) -> bool:
    return bool(pc.count_distinct(sample).as_py() * 2 <= len(sample) - sample.null_count)


def _encoding(values: pa.ChunkedArray) -> str:
    kind = values.type
    may_repeat = not pa.types.is_timestamp(kind) and not pa.types.is_boolean(kind)
    if may_repeat and is_repetitive(values[:SAMPLE_ROWS]):
        return DICTIONARY
    if pa.types.is_string(kind):
        return "DELTA_LENGTH_BYTE_ARRAY"
    if pa.types.is_integer(kind) or pa.types.is_temporal(kind):
        return "DELTA_BINARY_PACKED"
    return "PLAIN"
