"""Attributes and their values, one at a time. Both forms of a request read alike here."""

from base64 import b64encode
from collections.abc import Sequence
from math import isfinite
from typing import Any

import msgspec

from common.events.leaves import MAX_DISTINCT_KEYS
from ingestor.protocols.batch import Row, distinct, too_many

_NOT_FINITE = {
    "nan": msgspec.Raw(b"NaN"),
    "inf": msgspec.Raw(b"Infinity"),
    "-inf": msgspec.Raw(b"-Infinity"),
}


def number(value: float) -> float | msgspec.Raw:
    """msgspec would write NaN as null. The write path takes it as Python's json spells it."""
    return value if isfinite(value) else _NOT_FINITE[str(value)]


def plain(value: Any) -> Any:
    """What an AnyValue holds."""
    match value.WhichOneof("value"):
        case "string_value":
            return value.string_value
        case "int_value":
            return value.int_value
        case "bool_value":
            return value.bool_value
        case "double_value":
            return number(value.double_value)
        case "array_value":
            return list(map(plain, value.array_value.values))
        case "kvlist_value":
            return attributes(value.kvlist_value.values)
        case "bytes_value":
            return b64encode(value.bytes_value).decode()
    return None


def attributes(pairs: Sequence[Any]) -> Row:
    if len(pairs) > MAX_DISTINCT_KEYS:
        raise too_many(f"{MAX_DISTINCT_KEYS} attributes in one list")
    found = {pair.key: pair.value.string_value or plain(pair.value) for pair in pairs}
    if len(found) < len(pairs):
        return distinct((pair.key, plain(pair.value)) for pair in pairs)
    return found
