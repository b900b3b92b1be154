"""Write a result in the format that was asked for, a few megabytes at a time."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa

from common.settings import MIB
from querier.engine.formats import binary, csv
from querier.engine.formats.json_values import ENCODER, objects, values
from querier.query.output import Format, Output

# Small batches bound the memory of a huge result, and get its first rows out sooner.
MAX_BATCH_BYTES = 2 * MIB
CELL_BYTES = 8  # Besides any text or items.


def encode(
    names: list[str], types: list[pa.DataType], batches: Iterable[pa.RecordBatch], output: Output
) -> Iterator[bytes]:
    """A piece of `Format.JSON` is some objects with commas between them, for the server to frame.

    The pieces of any other format are the whole document, one after another.
    """
    parts = _small(batches)
    if output.reducer:
        yield ENCODER.encode(output.reducer.reduce(parts))
    elif output.format is Format.CSV:
        yield from csv.write(names, parts)
    elif output.format is Format.ARROW:
        yield from binary.arrow(names, types, parts)
    elif output.format is Format.PARQUET:
        yield from binary.parquet(names, types, parts)
    else:
        for part in parts:
            columns = list(map(values, part.columns))
            rows = objects(names, columns, len(part), send_null=output.send_null)
            is_lines = output.format is Format.NDJSON
            yield ENCODER.encode_lines(rows) if is_lines else ENCODER.encode(rows)[1:-1]


def _small(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The same rows, in batches that are neither large nor empty."""
    for batch in filter(len, batches):
        if len(batch) == 1:
            yield batch
            continue
        sizes = np.full(len(batch), CELL_BYTES * batch.num_columns)
        for column in batch.columns:
            sizes += _row_bytes(column)
        if sizes.sum() <= MAX_BATCH_BYTES:
            yield batch
            continue
        cuts = np.flatnonzero(np.diff(sizes.cumsum() // MAX_BATCH_BYTES)) + 1
        for start, end in pairwise([0, *cuts.tolist(), len(batch)]):
            yield batch.slice(start, end - start)


def _row_bytes(column: pa.Array) -> np.ndarray | int:
    """What each row takes once it is written out, or their average.

    A view's buffers say nothing of that. They hold a repeated text once, and also the text of rows
    that were filtered out. Its length is the first of a view's four numbers.
    """
    kind, types = column.type, pa.types
    if not len(column) or types.is_primitive(kind):
        return 0
    if types.is_string_view(kind):
        views = np.frombuffer(column.buffers()[1], np.uint32, 4 * len(column), 16 * column.offset)
        return views[::4]
    if types.is_list(kind):
        items = column.flatten()
        return int((np.full(len(items), CELL_BYTES) + _row_bytes(items)).sum()) // len(column)
    return int(column.get_total_buffer_size()) // len(column)
