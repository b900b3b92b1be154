"""Give a column of any Arrow type one of a stream's types. Text holds what no other type can."""

from collections.abc import Iterator

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import types

from common.catalog.schema import Type
from common.clock import LATEST, MILLISECOND, SECOND
from common.events.leaves import Leaf

LIST_OF = {kind.item: kind for kind in Type if kind.item}
_NANOSECONDS = {"s": SECOND, "ms": MILLISECOND, "us": 1000, "ns": 1}


def leaves(
    name: str, values: pa.Array, rows: NDArray[np.intp], target: Type | None
) -> Iterator[Leaf]:
    """`target` is the type of the stream's column of this name, if it has one."""
    if values.null_count == len(values):
        return
    if types.is_dictionary(values.type):
        values = values.dictionary_decode()
    leaf, kind = Leaf((name,), None, values, rows), _type(values.type)
    if kind is Type.TIME:
        yield from _times(leaf, target)
    elif kind and not (kind is Type.DATE and target is Type.TEXT):
        values = values.cast(kind.arrow)
        is_misfit = kind is Type.FLOAT and target not in (None, Type.FLOAT)
        yield Leaf(leaf.path, kind, values, rows, values.cast(pa.string()) if is_misfit else None)
    elif _is_list(values.type) and not len(values.flatten()):
        yield leaf  # Only empty lists, which say nothing about a type.
    else:
        yield Leaf(leaf.path, Type.TEXT, _text(values), rows)


def _type(arrow: pa.DataType) -> Type | None:
    if _is_list(arrow):
        item = _type(arrow.value_type)
        return LIST_OF.get(item) if item else None
    tests = {
        Type.TEXT: arrow in (pa.string(), pa.large_string(), pa.string_view()),
        Type.INT: types.is_integer(arrow) and not types.is_uint64(arrow),
        Type.FLOAT: types.is_floating(arrow),
        Type.BOOL: types.is_boolean(arrow),
        Type.DATE: types.is_date32(arrow),
        Type.TIME: types.is_timestamp(arrow),
    }
    return next((kind for kind, is_it in tests.items() if is_it), None)


def _is_list(arrow: pa.DataType) -> bool:
    return bool(types.is_list(arrow) or types.is_large_list(arrow))


def _times(leaf: Leaf, target: Type | None) -> Iterator[Leaf]:
    """Nanoseconds reach from 1677 to 2262. Other times, such as Go's year 1, become text."""
    unit = leaf.values.type.unit
    counts, limit = leaf.values.cast(pa.int64()), LATEST // _NANOSECONDS[unit]
    fits = pc.and_(pc.greater_equal(counts, -limit), pc.less_equal(counts, limit))
    fits = pc.and_(fits, target is not Type.TEXT)
    times, others = leaf.where(fits.fill_null(False)), leaf.where(pc.invert(fits).fill_null(False))
    if len(times.values):
        yield Leaf(leaf.path, Type.TIME, times.values.cast(Type.TIME.arrow), times.rows)
    if len(others.values):
        texts = pc.strftime(others.values.cast(pa.timestamp(unit)), "%Y-%m-%dT%H:%M:%SZ")
        yield Leaf(leaf.path, Type.TEXT, texts, others.rows)


def _text(values: pa.Array) -> pa.Array:
    if types.is_primitive(values.type) or types.is_decimal(values.type):
        return values.cast(pa.string())
    texts = (None if value is None else msgspec.json.encode(value) for value in values.to_pylist())
    return pa.array(texts, pa.string())
