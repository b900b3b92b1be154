"""Choose each column's Parquet encoding by trying them all on a sample."""

from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from common.catalog import parquet
from common.catalog.parquet import DICTIONARY
from common.catalog.portable import MICROSECONDS
from common.settings import Codec

PAGE_ROWS = 8192  # What a query must decode to read one row.

_CANDIDATES: dict[pa.DataType, tuple[str, ...]] = {
    pa.string(): ("PLAIN", "DELTA_LENGTH_BYTE_ARRAY"),
    pa.int64(): ("BYTE_STREAM_SPLIT", "DELTA_BINARY_PACKED"),
    pa.float64(): ("BYTE_STREAM_SPLIT", "PLAIN"),
    pa.timestamp("ms"): ("DELTA_BINARY_PACKED", "PLAIN"),
    pa.timestamp("ns"): ("DELTA_BINARY_PACKED", "PLAIN"),
    MICROSECONDS: ("DELTA_BINARY_PACKED", "PLAIN"),
}
# Not every engine has BYTE_STREAM_SPLIT.
_PORTABLE = _CANDIDATES | {pa.int64(): ("PLAIN", "DELTA_BINARY_PACKED"), pa.float64(): ("PLAIN",)}


def choose(sample: pa.Table, codec: Codec, *, is_portable: bool) -> dict[str, str]:
    names = [f.name for f in sample.schema if f.type in _CANDIDATES and parquet.takes_options(f)]
    sample, trials = sample.select(names), []
    tried = {name: _candidates(sample[name], is_portable) for name in names}
    for trial in range(3):
        encodings = {name: options[min(trial, len(options) - 1)] for name, options in tried.items()}
        footers: list[pq.FileMetaData] = []
        options = writer_options(sample.schema, encodings, codec)
        pq.write_table(sample, pa.MockOutputStream(), metadata_collector=footers, **options)
        chunks = map(footers[0].row_group(0).column, range(len(names)))
        trials.append(
            [
                (chunk.total_compressed_size, e)
                for chunk, e in zip(chunks, encodings.values(), strict=True)
            ]
        )
    return {name: min(sizes)[1] for name, *sizes in zip(names, *trials, strict=True)}


def _candidates(values: pa.ChunkedArray, is_portable: bool) -> tuple[str, ...]:
    """Text that repeats itself always gets a dictionary, which makes it quick to summarise too."""
    repeats = parquet.is_repetitive(values)
    if values.type == pa.string() and repeats:
        return (DICTIONARY,)
    return (DICTIONARY,) * repeats + (_PORTABLE if is_portable else _CANDIDATES)[values.type]


def repetitive_texts(schema: pa.Schema, encodings: dict[str, str]) -> list[str]:
    return [f.name for f in schema if f.type == pa.string() and encodings.get(f.name) == DICTIONARY]


def writer_options(schema: pa.Schema, encodings: dict[str, str], codec: Codec) -> dict[str, Any]:
    """The bounds of repetitive text take time to find, and say less than the word index."""
    usual = parquet.writer_options(schema, encodings, codec, repetitive_texts(schema, encodings))
    return usual | {"max_rows_per_page": PAGE_ROWS, "write_batch_size": PAGE_ROWS}
