"""The type rules: decide which column takes each value. docs/types.md has them as a table.

Every value goes to its own column if it converts exactly, else to a sibling column of its own
type, else (when the stream has no room for more columns) to the overflow column. Only a declared
column can refuse a value, and with it the whole event.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import SupportsInt

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from common.catalog.schema import Column, Schema, StreamConfig, Type
from common.clock import DAY, EARLIEST
from common.errors import Kind, ServiceError, excerpt
from common.events.columns import Columns, flat_name, free_key
from common.events.convert import all_exact_as_float, convert
from common.events.leaves import Flattened, Leaf

# Rows times columns in one request. Arrow spends up to 8 bytes on each, even on a null.
MAX_CELLS = 25_000_000


@dataclass(frozen=True, slots=True)
class Fitted:
    schema: Schema  # The stream's schema must become this before the columns may be stored.
    columns: dict[str, pa.Array]
    # Reasons by row. If there are any, nothing else here counts: fit again without those rows.
    refused: dict[int, str]


def fit(events: Flattened, schema: Schema, config: StreamConfig, limit: int, now: int) -> Fitted:
    fitting = _Fitting(events.count, Columns(schema, limit), config)
    # Empty arrays come last: they can join a column of lists, but not found one.
    for leaf in sorted(events.leaves, key=lambda leaf: leaf.type is None):
        fitting.place(leaf)
    return fitting.finish(now)


class _Fitting:
    def __init__(self, count: int, columns: Columns, config: StreamConfig) -> None:
        self._count = count
        self._columns = columns
        self._config = config
        self._placed: defaultdict[str, list[Leaf]] = defaultdict(list)
        self._overflow: defaultdict[int, dict[str, object]] = defaultdict(dict)
        self._refused: dict[int, str] = {}

    def place(self, leaf: Leaf) -> None:
        column = self._columns.find(leaf.path)
        if column is None and leaf.type and self._config.static:
            name = excerpt(flat_name(leaf.path))
            self._refuse(_present(leaf), f"the field {name} is not in the stream's static schema")
        elif column is None and leaf.type:
            self._put_or_overflow(leaf, self._columns.add(leaf.path, leaf.type))
        elif column:
            self._place_in(column, leaf)

    def finish(self, now: int) -> Fitted:
        if self._overflow:
            rows = sorted(self._overflow)
            texts = [msgspec.json.encode(self._overflow[row]) for row in rows]
            leaf = Leaf((), Type.TEXT, pa.array(texts, pa.string()), np.array(rows))
            self._placed[self._columns.overflow().name].append(leaf)
        if self._count * len(self._placed) > MAX_CELLS:
            raise ServiceError(
                Kind.TOO_LARGE,
                f"{self._count} events across {len(self._placed)} columns is over the limit of "
                f"{MAX_CELLS} cells in a request; send smaller batches",
            )
        arrays = {name: self._merge(name, leaves) for name, leaves in self._placed.items()}
        if name := self._config.time_partition:
            self._check_times(name, arrays.get(name, pa.nulls(self._count, Type.TIME.arrow)), now)
        return Fitted(self._columns.schema, arrays, self._refused)

    def _place_in(self, column: Column, leaf: Leaf) -> None:
        if leaf.type is Type.FLOAT and column.may_widen:
            column = self._columns.widen(column)
        converted = convert(leaf, column)
        if converted.null_count < len(converted):
            self._put(Leaf(leaf.path, column.type, converted, leaf.rows), column)
        if converted.null_count == leaf.values.null_count or leaf.type is None:
            return
        misfits = leaf.where(pc.and_(converted.is_null(), leaf.values.is_valid()))
        if column.path:
            self._put_or_overflow(misfits, self._columns.sibling(column, leaf.type))
            return
        wanted = "a time" if column.type is Type.TIME else f"of type {column.type.value}"
        for row, value in zip(_present(misfits), misfits.values.to_pylist(), strict=True):
            self._refuse([row], f"{excerpt(_spell(value))} in {column.name!r} is not {wanted}")

    def _put(self, leaf: Leaf, column: Column) -> None:
        if column.may_widen and not all_exact_as_float(leaf.values):
            self._columns.pin(column)
        self._placed[column.name].append(leaf)

    def _put_or_overflow(self, leaf: Leaf, column: Column | None) -> None:
        if column:
            self._put(leaf, column)
            return
        name = flat_name(leaf.path)
        values = leaf.values.to_pylist()
        if leaf.literals is not None:
            values = list(map(msgspec.Raw, leaf.literals.to_pylist()))
        for row, value in zip(leaf.row_numbers().tolist(), values, strict=True):
            if value is not None:
                members = self._overflow[row]
                members[free_key(name, members)] = value

    def _merge(self, name: str, leaves: list[Leaf]) -> pa.Array:
        """One value per event, from leaves that each cover some of the events."""
        arrow = self._columns[name].type.arrow  # It may have widened since a leaf was placed.
        values, rows = leaves[0].values, leaves[0].rows
        if len(leaves) > 1:
            values = pa.concat_arrays([leaf.values.drop_null().cast(arrow) for leaf in leaves])
            rows = np.concatenate([_present(leaf) for leaf in leaves])
            twice = np.flatnonzero(np.bincount(rows) > 1)
            self._refuse(twice.tolist(), f"two keys give a value for the declared field {name!r}")
        elif values.type != arrow:
            values = values.cast(arrow)
        if len(leaves) == 1 and len(values) == self._count:
            return values
        return pc.scatter(values, rows, max_index=self._count - 1)

    def _check_times(self, name: str, times: pa.Array, now: int) -> None:
        if times.null_count:
            missing = pc.indices_nonzero(times.is_null()).to_pylist()
            self._refuse(missing, f"the time column {name!r} is missing")
        if days := self._config.max_age_days:
            old = pc.less(times.cast(pa.int64()), max(now - days * DAY, EARLIEST))
            reason = f"{name!r} is older than the stream's limit of {days} days"
            self._refuse(pc.indices_nonzero(old).to_pylist(), reason)

    def _refuse(self, rows: Iterable[SupportsInt], reason: str) -> None:
        for row in rows:
            self._refused.setdefault(int(row), reason)


def _spell(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _present(leaf: Leaf) -> NDArray[np.intp]:
    """The rows in which the leaf has a value."""
    return (leaf.where(leaf.values.is_valid()) if leaf.values.null_count else leaf).row_numbers()
