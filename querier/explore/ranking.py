"""Put rows that SQL has sorted by their keys into the cursors' order, and keep the first few."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import msgspec
import pyarrow as pa
import xxhash

from common.settings import MIB
from querier.engine.formats.json_values import ENCODER, objects, values
from querier.explore.cursors import Cursor, Keys

MAX_BYTES = 8 * MIB  # Rows beyond this wait for the next page. One row may be of any size.
MAX_EXACT_FLOAT = 2**53

_INTEGERS = (pa.int64(), pa.list_(pa.int64()))


class Ranked(msgspec.Struct):
    records: list[msgspec.Raw]
    cursors: list[str]
    is_heavy: bool  # More rows follow, and these are all that a page can carry.
    cut: str | None  # LIMIT may have split the rows of this cursor's keys, so they are left out.


@dataclass(slots=True)
class _Row:
    keys: Keys
    record: object
    size: int
    copies: int = 0


@dataclass(frozen=True, slots=True)
class Ranking:
    now: int
    names: tuple[str, ...]
    is_descending: bool
    after: Cursor | None
    count: int
    limit: int | None  # That of the statement.

    def reduce(self, batches: Iterable[pa.RecordBatch]) -> Ranked:
        sign, after = -1 if self.is_descending else 1, self.after
        best: dict[tuple[int, int], _Row] = {}  # By the number of its run of keys, and digest.
        run, last, read = 0, None, 0
        for batch in batches:
            read += len(batch)
            for keys, record, canonical in self._rows(batch):
                run, last = run + (keys != last), keys
                digest = xxhash.xxh3_64_intdigest(canonical)
                if not after or keys != after.keys or sign * digest >= sign * after.digest:
                    row = _Row(keys, record, len(canonical))
                    best.setdefault((run, sign * digest), row).copies += 1
            best = self._trimmed(best)
        cut = last if read == self.limit else None
        whole = ((sign * digest, row) for (_, digest), row in best.items() if row.keys != cut)
        ranked = Ranked([], [], False, str(Cursor(self.now, self.names, cut)) if cut else None)
        size = 0
        for cursor, row in islice(self._places(whole), self.count):
            if size > MAX_BYTES:
                ranked.is_heavy = True
                break
            ranked.records.append(msgspec.Raw(ENCODER.encode(row.record)))
            ranked.cursors.append(str(cursor))
            size += row.size
        return ranked

    def _rows(self, batch: pa.RecordBatch) -> Iterator[tuple[Keys, object, bytes]]:
        """The canonical form stays the same when the stream gains a column, or one is widened."""
        names, count = batch.schema.names, len(batch)
        columns = list(map(values, batch.columns))
        widened = list(map(_widened_column, batch.columns, columns))
        return zip(
            zip(*(_keys(batch[name]) for name in self.names), strict=True),
            objects(names, columns, count, send_null=False),
            map(ENCODER.encode, objects(names, widened, count, send_null=False)),
            strict=True,
        )

    def _trimmed(self, rows: dict[tuple[int, int], _Row]) -> dict[tuple[int, int], _Row]:
        """In order, and no more than it takes to fill a page and tell that more follow.

        One more is kept for the row under the cursor, which may have no copy left to give.
        """
        kept, size = {}, 0
        for place in sorted(rows)[: self.count + 1]:
            kept[place] = row = rows[place]
            if size > MAX_BYTES:
                break
            size += row.size if len(kept) > 1 else 0
        return kept

    def _places(self, rows: Iterable[tuple[int, _Row]]) -> Iterator[tuple[Cursor, _Row]]:
        after = self.after
        for digest, row in rows:
            low, high = 0, row.copies
            if after and (row.keys, digest) == (after.keys, after.digest):
                low, high = (
                    (0, min(high, after.copy)) if self.is_descending else (after.copy + 1, high)
                )
            copies = range(max(low, 0), high)
            for copy in reversed(copies) if self.is_descending else copies:
                yield Cursor(self.now, self.names, row.keys, digest, copy), row


def _keys(column: pa.Array) -> list[Any]:
    if pa.types.is_timestamp(column.type):
        column = column.view(pa.int64())
    keys: list[Any] = column.to_pylist()
    if pa.types.is_floating(column.type):  # NaN is sorted as null.
        return [None if key is None or math.isnan(key) else key for key in keys]
    return keys


def _widened_column(column: pa.Array, found: list[Any]) -> list[Any]:
    if column.type == pa.int64():
        with suppress(pa.ArrowInvalid):  # Not every integer is exact as a float.
            return values(column.cast(pa.float64()))
    return list(map(_widened, found)) if column.type in _INTEGERS else found


def _widened(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_widened, value))
    return value if value is None or abs(value) > MAX_EXACT_FLOAT else float(value)
