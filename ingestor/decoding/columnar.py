"""The fast reader: many bodies become columns in one call, and Python touches no row.

It reads only the shape that it has learned from the exact reader, and gives up at the first
surprise. It never infers a type. When it answers, it gives the leaves that the exact reader would.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import GenericAlias
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from common.catalog.schema import RESERVED, KeyPath, Type
from common.events.columns import Columns
from common.events.fitting import MAX_CELLS
from common.events.leaves import RISKY_NUMBER, Flattened, Leaf
from common.events.splitter import MAX_RECORDS
from ingestor.decoding.arrays import unwrap

# Keys that have held only null or {} have no column, so the column limit does not bound them.
MAX_SHAPE_KEYS = 2000

_NO_ITEMS = pa.list_(pa.null())
_FRACTIONAL = (Type.FLOAT.arrow, Type.FLOAT_LIST.arrow)
_LEAF_TYPES = {kind.arrow: kind for kind in Type}

Shape = dict[str, "Shape | pa.DataType"]


class Unfamiliar(Exception):
    """The exact reader must take this."""


@dataclass(frozen=True, slots=True)
class _Readers:
    options: pyarrow.json.ParseOptions
    # These decode events to just their fractions, as written. On the way they prove that a body
    # is whole objects, and count them: joined bodies could otherwise splice into valid rows.
    skim_lines: Callable[[bytes], list[Any]]
    skim_array: Callable[[bytes], list[Any]]
    has_fractions: bool


class ColumnarReader:
    def __init__(self) -> None:
        self._shape: Shape = {}
        self._keys = 0
        self._readers: _Readers | None = None

    def read(self, bodies: list[bytes]) -> tuple[Flattened, list[int]]:
        """The events of all the bodies, and how many each holds."""
        readers = self._readers = self._readers or _build_readers(self._shape)
        try:
            skimmed = [
                readers.skim_array(body) if body.startswith(b"[") else readers.skim_lines(body)
                for body in bodies
            ]
            counts = list(map(len, skimmed))
            if not 0 < sum(counts) <= min(MAX_RECORDS, MAX_CELLS // (self._keys + 1)):
                raise Unfamiliar
            if readers.has_fractions and _holds_risky_number(msgspec.json.encode(skimmed)):
                raise Unfamiliar
            data = b"\n".join(
                unwrap(body, count) if body.startswith(b"[") else body
                for body, count in zip(bodies, counts, strict=True)
            )
            one_block = pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
            table = pyarrow.json.read_json(pa.BufferReader(data), one_block, readers.options)
        except (ValueError, RecursionError, pa.ArrowException) as error:
            raise Unfamiliar from error
        if len(table) != sum(counts):
            raise Unfamiliar
        events = table.combine_chunks().to_batches()[0].to_struct_array()
        return Flattened(len(table), list(_leaves((), self._shape, events)), {}), counts

    def learn(self, events: Flattened, columns: Columns) -> None:
        """Expect from now on what the exact reader has just found."""
        for path, is_object in events.keys.items():
            self._expect(path, {} if is_object else pa.null(), unless_known=not is_object)
        for leaf in events.leaves:
            column = columns.find(leaf.path)
            if leaf.type is None:
                self._expect(leaf.path, _NO_ITEMS, unless_known=True)
            elif column and (arrow := _type_to_read(leaf, column.type)):
                self._expect(leaf.path, arrow)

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
        self._readers = None


def _type_to_read(leaf: Leaf, column: Type) -> pa.DataType | None:
    if leaf.type is Type.INT and column is Type.FLOAT:
        return column.arrow
    if leaf.type in (Type.TEXT, Type.INT, Type.BOOL):
        return leaf.type.arrow
    # A fraction that goes into another type of column goes as it was written, which Arrow loses.
    return column.arrow if leaf.type is column else None


def _is_plain(name: str) -> bool:
    """Whether msgspec accepts it as the name of a field."""
    return name.isprintable() and '"' not in name and "\\" not in name


def _build_readers(shape: Shape) -> _Readers:
    options = pyarrow.json.ParseOptions(
        explicit_schema=pa.schema(_arrow_type(shape)),
        newlines_in_values=True,
        unexpected_field_behavior="error",
    )
    fractions = _fractions_struct(shape)
    return _Readers(
        options,
        msgspec.json.Decoder(fractions).decode_lines,
        msgspec.json.Decoder(GenericAlias(list, fractions)).decode,
        bool(fractions.__struct_fields__),
    )


def _arrow_type(shape: Shape | pa.DataType) -> pa.DataType:
    if isinstance(shape, dict):
        return pa.struct((name, _arrow_type(member)) for name, member in shape.items())
    return shape


def _fractions_struct(shape: Shape) -> type[msgspec.Struct]:
    members: dict[str, Any] = {}
    for name, member in shape.items():
        if isinstance(member, dict):
            if (nested := _fractions_struct(member)).__struct_fields__:
                members[name] = nested | None
        elif member in _FRACTIONAL:
            members[name] = msgspec.Raw
    fields = [
        (f"field{index}", kind, msgspec.field(name=name, default=None))
        for index, (name, kind) in enumerate(members.items())
    ]
    return msgspec.defstruct("Fractions", fields, omit_defaults=True, gc=False)


def _holds_risky_number(text: bytes) -> bool:
    return bool(pc.match_substring_regex(pa.array([text]), RISKY_NUMBER)[0].as_py())


def _leaves(path: KeyPath, shape: Shape, objects: pa.StructArray) -> Iterator[Leaf]:
    for (name, member), values in zip(shape.items(), objects.flatten(), strict=True):
        if values.null_count == len(values):
            continue
        if isinstance(member, dict):
            yield from _leaves((*path, name), member, values)
        elif isinstance(values, pa.ListArray):
            items = values.values
            if items.null_count:  # A list with a null in it is stored as JSON text.
                raise Unfamiliar
            yield Leaf((*path, name), _LEAF_TYPES[member] if len(items) else None, values)
        else:
            yield Leaf((*path, name), _LEAF_TYPES[member], values)
