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
    """All the trials are one file, with a column for each."""
    names = [f.name for f in sample.schema if f.type in _CANDIDATES and parquet.takes_options(f)]
    candidates = {name: _candidates(sample[name], is_portable) for name in names}
    trials = [(name, e) for name, found in candidates.items() if len(found) > 1 for e in found]
    table = pa.table({str(number): sample[name] for number, (name, _) in enumerate(trials)})
    encodings = {str(number): encoding for number, (_, encoding) in enumerate(trials)}
    footers: list[pq.FileMetaData] = []
    options = writer_options(table.schema, encodings, codec)
    pq.write_table(table, pa.MockOutputStream(), metadata_collector=footers, **options)
    group = footers[0].row_group(0)
    sizes = {trial: group.column(n).total_compressed_size for n, trial in enumerate(trials)}
    return {
        name: min((sizes.get((name, e), 0), e) for e in found)[1]
        for name, found in candidates.items()
    }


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
