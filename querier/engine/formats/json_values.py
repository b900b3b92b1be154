"""Arrow columns as the Python values that spell them in JSON. No digit of any number is lost.

Arrow makes a list of a column, and msgspec makes and writes the rows. Neither runs Python code for
a value of the common types, and neither has a cost per call that a result of one row would notice.
"""

import math
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from common.errors import Kind, ServiceError
from common.events.columns import numbered

ENCODER = msgspec.json.Encoder(decimal_format="number", enc_hook=str)

_AS_THEY_ARE = frozenset(
    kind.id for kind in (pa.string(), pa.string_view(), pa.int64(), pa.bool_(), pa.null())
)
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}  # JSON has no such numbers.
_NEEDS_ESCAPE = re.compile(r'["\\\x00-\x1f]')


def distinct_names(names: list[str]) -> list[str]:
    """A join can give two columns one name, and a JSON object would keep only one of them."""
    if len(set(names)) == len(names):
        return names
    distinct: dict[str, None] = {}
    for name in names:
        distinct[numbered(name, distinct, names) if name in distinct else name] = None
    return list(distinct)


def objects(
    names: Sequence[str], columns: Sequence[list[Any]], count: int, *, send_null: bool
) -> list[object]:
    """A JSON object for each of `count` rows."""
    if not names:
        return [{}] * count
    return list(map(_row_maker(tuple(names), send_null), *columns))


@lru_cache(64)
def _row_maker(names: tuple[str, ...], send_null: bool) -> Callable[..., object]:
    if _NEEDS_ESCAPE.search("".join(names)):  # A struct cannot have such a key.
        return lambda *row: {
            name: value
            for name, value in zip(names, row, strict=True)
            if send_null or value is not None
        }
    keys = {f"column{place}": name for place, name in enumerate(names)}
    fields = [(field, object, None) for field in keys]
    return msgspec.defstruct("Row", fields, rename=keys, omit_defaults=not send_null, gc=False)


def values(column: pa.Array) -> list[Any]:
    kind, types = column.type, pa.types
    found: list[Any]
    if kind.id in _AS_THEY_ARE:
        found = column.to_pylist()
    elif types.is_floating(kind):
        found = _floats(column.to_pylist())
    elif types.is_timestamp(kind):
        found = _timestamps(column)
    elif types.is_date(kind) or types.is_time(kind):
        found = _calendar(column)
    elif types.is_dictionary(kind):
        found = _each(column.indices, values(column.dictionary).__getitem__)
    elif types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        items = iter(values(column.flatten()))
        found = _each(pc.list_value_length(column), lambda length: list(islice(items, length)))
    elif types.is_struct(kind):
        members = list(map(values, column.flatten()))
        rows = objects(distinct_names(kind.names), members, len(column), send_null=True)
        found = [r if v else None for r, v in zip(rows, column.is_valid().to_pylist(), strict=True)]
    elif types.is_map(kind):
        found = _maps(column)
    elif types.is_duration(kind):
        unit = _NANOSECONDS[kind.unit]
        found = _each(column.cast(pa.int64()), lambda count: f"PT{_seconds(count * unit)}S")
    elif types.is_interval(kind):
        found = _each(column, lambda i: f"P{i.months}M{i.days}DT{_seconds(i.nanoseconds)}S")
    else:
        found = _each(column, lambda value: value.hex() if isinstance(value, bytes) else value)
    return found


def _floats(numbers: list[float | None]) -> list[Any]:
    if math.isfinite(sum(filter(None, numbers))):
        return numbers
    return [_NOT_FINITE.get(str(number), number) for number in numbers]


def _timestamps(times: pa.Array) -> list[str | None]:
    """Like 2024-06-12T04:58:01.655: UTC, and as many groups of three digits as it needs."""
    zone = "Z" if times.type.tz else ""
    texts = _calendar(times.view(pa.timestamp(times.type.unit)) if zone else times)
    return [text and _without_zeros(text).replace(" ", "T") + zone for text in texts]


def _without_zeros(time: str) -> str:
    return time.removesuffix("000").removesuffix("000").removesuffix("000").removesuffix(".")


def _calendar(column: pa.Array) -> list[str | None]:
    texts: list[str | None] = column.cast(pa.string()).to_pylist()
    if "<" in "".join(filter(None, texts)):  # Arrow's way of saying that it cannot.
        raise ServiceError(
            Kind.INVALID, "a time in the result is out of range; check the unit of its number"
        )
    return texts


def _maps(maps: pa.Array) -> list[dict[str, Any] | None]:
    entries = maps.cast(pa.list_(pa.struct([maps.type.key_field, maps.type.item_field])))
    keys, items = map(values, entries.flatten().flatten())
    pairs = zip(map(str, keys), items, strict=True)
    return _each(pc.list_value_length(entries), lambda length: dict(islice(pairs, length)))


def _seconds(nanoseconds: int) -> str:
    return f"{Decimal(nanoseconds).scaleb(-9).normalize():f}"


def _each(column: pa.Array, spell: Callable[[Any], Any]) -> list[Any]:
    return [None if value is None else spell(value) for value in column.to_pylist()]


def as_text(column: pa.Array) -> pa.Array:
    """For a format that lacks the column's type: what JSON would say, less a string's quotes."""
    texts = [
        value if value is None or isinstance(value, str) else ENCODER.encode(value)
        for value in values(column)
    ]
    return pa.array(texts, pa.string())
