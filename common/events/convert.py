"""Put values into a column of another type, but only where nothing is lost on the way."""

from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from common.catalog.schema import Column, Type
from common.events import times
from common.events.leaves import MAX_EXACT_INTEGER, Leaf

# Up to 15 digits, which Float64 always gives back.
_DECIMAL = r"^-?(0|[1-9]\d*)(\.\d+)?$"
_MAX_DECIMAL_CHARS = 15


def convert(leaf: Leaf, column: Column) -> pa.Array:
    """The leaf's values in the column's type, with null for each that does not convert exactly."""
    values, target = leaf.values, column.type
    if leaf.type is target:
        return values
    match leaf.type, target:
        case None, Type.TEXT:
            return _keep(pa.repeat("[]", len(values)), values.is_valid())
        case None, _ if target.item:
            return _keep(pa.repeat(pa.scalar([], target.arrow), len(values)), values.is_valid())
        case Type.INT | Type.BOOL, Type.TEXT:
            return values.cast(pa.string())
        case Type.FLOAT, Type.TEXT:
            return leaf.literals
        case Type.INT, Type.FLOAT:
            return _keep(values, _is_exact_as_float(values)).cast(pa.float64())
        case Type.FLOAT, Type.INT if column.path is None:  # A declared column cannot widen.
            is_whole = pc.and_(pc.equal(pc.trunc(values), values), _is_exact_as_float(values))
            return _keep(values, is_whole).cast(pa.int64())
        case Type.INT_LIST, Type.FLOAT_LIST:
            inexact = pc.invert(_is_exact_as_float(values.flatten()))
            spoiled = pc.list_parent_indices(values).filter(inexact)
            rows = pa.array(range(len(values)), spoiled.type)
            return _keep(values, pc.invert(pc.is_in(rows, spoiled))).cast(target.arrow, safe=False)
        case Type.TEXT, Type.INT:
            return _integers_from_text(values)
        case Type.TEXT, Type.FLOAT:
            return _floats_from_text(values, declared=column.path is None)
        case Type.TEXT, Type.BOOL:
            return _keep(values, pc.is_in(values, pa.array(["true", "false"]))).cast(pa.bool_())
        case Type.TEXT, Type.DATE:
            return pa.array(map(_date, values.to_pylist()), pa.date32())
        case Type.TEXT, Type.TIME:
            return times.from_text(values)
        case Type.FLOAT, Type.TIME:
            return times.from_text(leaf.literals)
        case Type.INT, Type.TIME:
            return times.from_integers(values)
    return pa.nulls(len(values), target.arrow)


def all_exact_as_float(integers: pa.Array) -> bool:
    bounds = pc.min_max(integers).as_py().values()
    return all(abs(bound or 0) <= MAX_EXACT_INTEGER for bound in bounds)


def _is_exact_as_float(integers: pa.Array) -> pa.BooleanArray:
    return pc.and_(
        pc.greater_equal(integers, -MAX_EXACT_INTEGER), pc.less_equal(integers, MAX_EXACT_INTEGER)
    )


def _date(text: str | None) -> date | None:
    try:
        return date.fromisoformat((text or "").replace("/", "-"))
    except ValueError:
        return None


def _keep(values: pa.Array, mask: pa.BooleanArray) -> pa.Array:
    return pc.if_else(mask, values, pa.scalar(None, values.type))


def _integers_from_text(texts: pa.Array) -> pa.Array:
    """Only the one spelling that the integer prints as: "01234" is not 1234."""
    plain = pc.match_substring_regex(texts, r"^(0|-?[1-9]\d{0,18})$")
    wide = _keep(texts, plain).cast(pa.decimal128(19))
    low, high = (pa.scalar(bound, wide.type) for bound in (-(2**63), 2**63 - 1))
    fits = pc.and_(pc.greater_equal(wide, low), pc.less_equal(wide, high))
    return _keep(wide, fits).cast(pa.int64())


def _floats_from_text(texts: pa.Array, *, declared: bool) -> pa.Array:
    """The text "1.10" may be a version. It is 1.1 only where a schema says that it is a number."""
    plain = pc.and_(
        pc.match_substring_regex(texts, _DECIMAL),
        pc.less_equal(pc.binary_length(texts), _MAX_DECIMAL_CHARS),
    )
    if not declared:
        plain = pc.and_not(plain, pc.match_substring_regex(texts, r"\.\d*0$"))
    return _keep(texts, plain).cast(pa.float64())
