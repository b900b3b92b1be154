"""Read a file's rows with Arrow's own reader, and fit them to the stream's newest schema."""

from collections.abc import Collection
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


def open_parquet(path: Path, dictionaries: Collection[str] = ()) -> pq.ParquetFile:
    """Of the named text columns, those that are stored as dictionaries are read as such."""
    footer = pq.read_metadata(path) if dictionaries else None
    chunks = map(footer.row_group(0).column, range(footer.num_columns)) if footer else ()
    stored = [c.path_in_schema for c in chunks if c.has_dictionary_page]
    return pq.ParquetFile(
        path,
        metadata=footer,
        read_dictionary=[name for name in stored if name in dictionaries],
        page_checksum_verification=True,
        pre_buffer=False,
    )


def conform(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """Give the rows exactly these columns. Those that they lack are null."""
    present = dict(zip(rows.column_names, rows.columns, strict=True))
    nulls = {kind: pa.nulls(len(rows), kind) for kind in set(schema.types)}
    columns = [present.get(field.name, nulls[field.type]) for field in schema]
    return pa.Table.from_arrays(columns, schema=schema)  # This casts those of another type.
