"""The fast reader for irregular events: mixed types, arrays of objects, sparse or new keys.

It takes any shape, and its time follows the values that are there, not the columns that are not.
It sorts the members of all the events by path and kind, and each run becomes a leaf. A run of plain
values is converted in one call. Any other goes through the exact reader's own rules.
"""

from collections.abc import Iterable
from enum import IntEnum
from itertools import pairwise

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from common.catalog.schema import RESERVED, KeyPath, Type
from common.events.body import decode_whole
from common.events.columns import MAX_NAME_CHARS
from common.events.leaves import MAX_DISTINCT_KEYS, Flattened, Leaf, leaves_of
from common.events.pieces import cut
from common.events.splitter import MAX_RECORDS
from ingestor.decoding.members import Bytes, Members, Places, find_members, stable_order
from ingestor.decoding.shape import Unfamiliar

# Numbers this short surely fit their type, unless they have an exponent.
MAX_PLAIN_INTEGER_CHARS = 18
MAX_PLAIN_FRACTION_CHARS = 15


class _Kind(IntEnum):
    """One for each Python type that the exact reader meets."""

    INTEGER = 0
    FRACTION = 1
    TEXT = 2
    BOOLEAN = 3
    ARRAY = 4
    OBJECT = 5
    NULL = 6


_KIND_BY_FIRST_BYTE = np.full(256, _Kind.INTEGER, np.uint8)
_KIND_BY_FIRST_BYTE[list(b'"tf[{n')] = [
    _Kind[name] for name in ("TEXT", "BOOLEAN", "BOOLEAN", "ARRAY", "OBJECT", "NULL")
]
_DOT, _NINE = b".9"


class _Skipped(msgspec.Struct, gc=False):
    """Decoding into this proves that an event is a valid object, but for its UTF-8 and its keys."""


_SKIM = msgspec.json.Decoder(_Skipped)
_ITEMS = msgspec.json.Decoder(list[msgspec.Raw])
_VALUES = msgspec.json.Decoder(float_hook=msgspec.Raw)


def scan(bodies: list[bytes], max_depth: int) -> tuple[Flattened, list[int]]:
    """The events of all the bodies, and how many each holds."""
    try:
        texts = [b"\n".join(_ITEMS.decode(body)) if body[:1] == b"[" else body for body in bodies]
        counts = [len(_SKIM.decode_lines(text)) for text in texts]
        text = b"\n".join(texts)
        pa.array([text]).cast(pa.string())  # This checks the UTF-8.
        if not 0 < sum(counts) <= MAX_RECORDS or b":" not in text:
            raise Unfamiliar
        return _flatten(np.frombuffer(text, np.uint8), sum(counts), max_depth), counts
    except (ValueError, RecursionError) as error:
        raise Unfamiliar from error


def _flatten(data: Bytes, count: int, max_depth: int) -> Flattened:
    members = find_members(data, max_depth)
    paths, path_of = _paths(data, members)
    order = stable_order(path_of)
    if np.any((np.diff(path_of[order]) == 0) & (np.diff(members.row[order]) == 0)):
        raise Unfamiliar  # An object has one key twice.

    kinds, is_plain = _kinds(data, members)
    run_of = path_of * len(_Kind) + kinds
    order = stable_order(run_of)
    starts = np.flatnonzero(np.diff(run_of[order], prepend=-1))
    if len(starts) > MAX_DISTINCT_KEYS:
        raise Unfamiliar
    runs = zip(
        order[starts].tolist(),
        pairwise([*starts.tolist(), len(order)]),
        np.logical_and.reduceat(is_plain[order], starts).tolist(),
        strict=True,
    )

    rows = members.row[order]
    quotes = kinds == _Kind.TEXT
    spellings = cut(data, members.value_start + quotes, members.value_end - quotes, order)
    events = Flattened(count, [], {})
    for first, (start, end), plain in sorted(runs):
        path, kind = paths[path_of[first]], _Kind(kinds[first])
        is_opened = kind is _Kind.OBJECT and len(path) < max_depth
        events.keys[path] = is_opened or events.keys.get(path, False)
        if not is_opened and kind is not _Kind.NULL:
            read = _plain_leaves if plain else _other_leaves
            events.leaves += read(path, kind, rows[start:end], spellings[start:end])
    events.leaves.sort(key=lambda leaf: leaf.row_numbers()[0])
    return events


def _paths(data: Bytes, members: Members) -> tuple[list[KeyPath], Places]:
    """The distinct paths, and the index of each member's. They are found level by level."""
    keys = cut(data, members.key_start, members.key_end)
    coded = keys.dictionary_encode()
    names = _VALUES.decode_lines(_join(coded.dictionary, "\n"))
    if len(set(names)) < len(names):
        raise Unfamiliar  # One name in two spellings.
    name_of = coded.indices.to_numpy()

    paths: list[KeyPath] = [()]
    path_of = np.zeros(len(keys), np.intp)
    for depth in range(1, members.depth.max() + 1):
        level = np.flatnonzero(members.depth == depth)
        parents = path_of[members.parent[level]] if depth > 1 else 0
        pairs = pa.array(parents * len(names) + name_of[level]).dictionary_encode()
        path_of[level] = pairs.indices.to_numpy() + len(paths)
        if len(paths) + len(pairs.dictionary) > MAX_DISTINCT_KEYS:
            raise Unfamiliar
        for pair in pairs.dictionary.to_pylist():
            parent, name = divmod(pair, len(names))
            path = (*paths[parent], names[name])
            if path[0] in RESERVED or sum(map(len, path)) >= MAX_NAME_CHARS:
                raise Unfamiliar
            paths.append(path)
    return paths, path_of


def _kinds(data: Bytes, members: Members) -> tuple[Bytes, NDArray[np.bool_]]:
    """Each value's kind, and whether it is plain: Arrow can take it just as it is written."""
    kinds = _KIND_BY_FIRST_BYTE[data[members.value_start]]
    is_plain = ~members.has_escape & (kinds < _Kind.ARRAY.value)

    numbers = np.flatnonzero(kinds == _Kind.INTEGER.value)
    spellings = cut(data, members.value_start[numbers], members.value_end[numbers])
    offsets = np.frombuffer(spellings.buffers()[1], np.int32, len(numbers) + 1)
    characters = np.frombuffer(spellings.buffers()[2], np.uint8, offsets[-1])
    with_dot, with_exponent = (
        numbers[np.searchsorted(offsets, np.flatnonzero(found), "right") - 1]
        for found in (characters == _DOT, characters > _NINE)
    )
    kinds[with_dot] = kinds[with_exponent] = _Kind.FRACTION
    is_integer = kinds[numbers] == _Kind.INTEGER.value
    longest = np.where(is_integer, MAX_PLAIN_INTEGER_CHARS, MAX_PLAIN_FRACTION_CHARS)
    is_plain[numbers] = np.diff(offsets) <= longest
    is_plain[with_exponent] = False
    return kinds, is_plain


def _plain_leaves(path: KeyPath, kind: _Kind, rows: Places, texts: pa.Array) -> Iterable[Leaf]:
    match kind:
        case _Kind.INTEGER:
            return [Leaf(path, Type.INT, texts.cast(pa.int64()), rows)]
        case _Kind.FRACTION:
            return [Leaf(path, Type.FLOAT, texts.cast(pa.float64()), rows, texts)]
        case _Kind.BOOLEAN:
            return [Leaf(path, Type.BOOL, texts.cast(pa.bool_()), rows)]
    return [Leaf(path, Type.TEXT, texts, rows)]


def _other_leaves(path: KeyPath, kind: _Kind, rows: Places, texts: pa.Array) -> Iterable[Leaf]:
    if kind is _Kind.TEXT:
        values = _VALUES.decode(b'["%b"]' % _join(texts, '","'))
    elif not (values := decode_whole(_VALUES.decode_lines, _join(texts, "\n") + b"\n")):
        raise Unfamiliar
    return leaves_of(path, type(values[0]), rows.tolist(), values)


def _join(texts: pa.StringArray, separator: str) -> bytes:
    joined = pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), separator)
    return bytes(joined[0].as_buffer())
