"""Rows from files that differ in their columns, gathered by column to be converted together."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from common.events import fitting
from common.settings import MIB

# These bound the import's memory, which is about ten times a pile's.
MAX_BYTES = 32 * MIB
MAX_CELLS = fitting.MAX_CELLS // 2  # Columns of mixed types may double on the way in.
MAX_ARRAYS = 100_000  # Each takes about half a kilobyte, however few rows it has.


class Pile:
    def __init__(self) -> None:
        self.rows = 0
        self.size = 0
        self._arrays = 0
        self._names: set[str] = set()
        self._batches: list[pa.RecordBatch] = []

    @classmethod
    def of(cls, batch: pa.RecordBatch) -> Self:
        pile = cls()
        pile.rows, pile.size = batch.num_rows, batch.get_total_buffer_size()
        pile._arrays, pile._names, pile._batches = batch.num_columns, {*batch.schema.names}, [batch]
        return pile

    def has_room_for(self, other: "Pile") -> bool:
        return not self.rows or (
            self.size + other.size <= MAX_BYTES
            and self._arrays + other._arrays <= MAX_ARRAYS
            and (self.rows + other.rows) * len(self._names | other._names) <= MAX_CELLS
        )

    def add(self, other: "Pile") -> None:
        self.rows += other.rows
        self.size += other.size
        self._arrays += other._arrays
        self._names |= other._names
        self._batches += other._batches

    def columns(self) -> Iterator[tuple[str, pa.Array, NDArray[np.intp]]]:
        """For each name and type, the values and the numbers of their rows, which ascend."""
        alike: defaultdict[bytes, list[pa.RecordBatch]] = defaultdict(list)
        for batch in self._batches:
            alike[batch.schema.remove_metadata().serialize().to_pybytes()].append(batch)
        found: defaultdict[tuple[str, pa.DataType], list[tuple[pa.ChunkedArray, int]]]
        found, start = defaultdict(list), 0
        for batches in alike.values():
            table = pa.Table.from_batches(batches)
            for name, values in zip(table.column_names, table.columns, strict=True):
                found[name, values.type].append((values, start))
            start += len(table)
        for (name, _), parts in found.items():
            values = pa.concat_arrays([chunk for values, _ in parts for chunk in values.chunks])
            rows = [np.arange(start, start + len(values)) for values, start in parts]
            yield name, values, np.concatenate(rows)
