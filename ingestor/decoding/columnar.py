"""The fastest reader: many bodies become columns in one call to Arrow.

It reads only the shape that it has learned from the other readers, and gives up at the first
surprise. It never infers a type. When it answers, it gives the leaves that the exact reader would.
"""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.json

from common.catalog.schema import RESERVED, KeyPath, Type
from common.events.columns import Columns
from common.events.fitting import MAX_CELLS
from common.events.leaves import Flattened, Leaf
from common.events.splitter import MAX_RECORDS
from ingestor.decoding.fractions import FractionCheck
from ingestor.decoding.joining import MARK, Joined
from ingestor.decoding.shape import Shape, Unfamiliar

# Arrow spends time on each key of each event, present or not. Past this many keys to a value, the
# scanner is quicker, and the shape is forgotten.
MAX_KEYS_PER_VALUE = 6
FEW_KEYS = 64  # These never count as sparse.
MAX_SHAPE_KEYS = 2000

MAX_REST_READS = 31  # After surprises in a row, it sits out ever more reads, up to this many.

_NO_ITEMS = pa.list_(pa.null())


class ColumnarReader:
    def __init__(self) -> None:
        self._shape: Shape = {}
        self._keys = 0
        self._tools: tuple[pyarrow.json.ParseOptions, FractionCheck] | None = None
        self._rest = self._next_rest = 0

    def read(self, bodies: list[bytes]) -> tuple[Flattened, list[int]]:
        """The events of all the bodies, and how many each holds."""
        if self._rest or not self._shape:
            self._rest = max(self._rest - 1, 0)
            raise Unfamiliar
        try:
            events, counts = self._read(bodies)
        except (Unfamiliar, ValueError, RecursionError, pa.ArrowException) as error:
            self._rest = self._next_rest
            self._next_rest = min(2 * self._next_rest + 1, MAX_REST_READS)
            raise Unfamiliar from error
        self._next_rest = 0
        self._forget_if_sparse(events, self._keys)
        return events, counts

    def learn(self, events: Flattened, columns: Columns) -> None:
        """Expect from now on what another reader has just found."""
        if self._rest or self._forget_if_sparse(events, len(events.keys)):
            return
        for path, is_object in events.keys.items():
            self._expect(path, {} if is_object else pa.null(), unless_known=not is_object)
        for leaf in events.leaves:
            column = columns.find(leaf.path)
            if leaf.type is None:
                self._expect(leaf.path, _NO_ITEMS, unless_known=True)
            elif column and (arrow := _type_to_read(leaf, column.type)):
                self._expect(leaf.path, arrow)

    def _read(self, bodies: list[bytes]) -> tuple[Flattened, list[int]]:
        self._tools = self._tools or (_parse_options(self._shape), FractionCheck(self._shape))
        options, fractions = self._tools
        joined = Joined(bodies)
        if joined.may_hold_over(min(MAX_RECORDS, MAX_CELLS // (self._keys + 1))):
            raise Unfamiliar
        one_block = pyarrow.json.ReadOptions(use_threads=False, block_size=len(joined.text) + 1)
        table = pyarrow.json.read_json(pa.BufferReader(joined.text), one_block, options)
        [batch] = table.to_batches()
        marks, *columns = batch.columns
        counts = joined.counts(marks)
        leaves = list(_leaves((), self._shape, columns))
        if not fractions.are_exact(leaves, joined.text):
            raise Unfamiliar
        return Flattened(len(table), leaves, {}), counts

    def _forget_if_sparse(self, events: Flattened, keys: int) -> bool:
        if keys <= FEW_KEYS:
            return False
        values = sum(len(leaf.values) - leaf.values.null_count for leaf in events.leaves)
        if is_sparse := keys * events.count > MAX_KEYS_PER_VALUE * values:
            self._shape, self._keys, self._tools = {}, 0, None
        return is_sparse

    def _expect(
        self, path: KeyPath, expected: Shape | pa.DataType, *, unless_known: bool = False
    ) -> None:
        parent: Any = self._shape
        for name in path[:-1]:
            parent = parent.get(name) if isinstance(parent, dict) else None
        if not isinstance(parent, dict) or path[0] in RESERVED or not _is_plain(path[-1]):
            return
        known = parent.get(path[-1])
        if known is None:
            if self._keys >= MAX_SHAPE_KEYS:
                return
            self._keys += 1
        elif isinstance(known, dict):
            if unless_known or isinstance(expected, dict):
                return
        elif known == expected or (unless_known and known != pa.null()):
            return
        parent[path[-1]] = expected
        self._tools = None


def _type_to_read(leaf: Leaf, column: Type) -> pa.DataType | None:
    if leaf.type is Type.INT and column is Type.FLOAT:
        return column.arrow
    if leaf.type in (Type.TEXT, Type.INT, Type.BOOL):
        return leaf.type.arrow
    # A fraction that goes into another type of column goes as it was written, which Arrow loses.
    return column.arrow if leaf.type is column else None


def _is_plain(name: str) -> bool:
    """Whether msgspec accepts it as the name of a field. The mark is not plain."""
    return name.isprintable() and '"' not in name and "\\" not in name


def _parse_options(shape: Shape) -> pyarrow.json.ParseOptions:
    return pyarrow.json.ParseOptions(
        explicit_schema=pa.schema(_arrow_type({MARK: pa.bool_()} | shape)),
        newlines_in_values=True,
        unexpected_field_behavior="error",
    )


def _arrow_type(shape: Shape | pa.DataType) -> pa.DataType:
    if isinstance(shape, dict):
        return pa.struct((name, _arrow_type(member)) for name, member in shape.items())
    return shape


def _leaves(path: KeyPath, shape: Shape, columns: list[pa.Array]) -> Iterator[Leaf]:
    for (name, member), values in zip(shape.items(), columns, strict=True):
        if values.null_count == len(values):
            continue
        if isinstance(member, dict):
            yield from _leaves((*path, name), member, values.flatten())
        elif isinstance(values, pa.ListArray):
            items = values.values
            if items.null_count:  # A list with a null in it is stored as JSON text.
                raise Unfamiliar
            yield Leaf((*path, name), Type.of(member) if len(items) else None, values)
        else:
            yield Leaf((*path, name), Type.of(member), values)
