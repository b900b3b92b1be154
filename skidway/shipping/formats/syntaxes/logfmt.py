"""Lines of `key=value` and `key="a value"`. Their keys vary, so each becomes a JSON object.

A regular expression picks the lines. In those, a quote only ever opens or closes a value, so the
pairs of all lines are found at once. Python sees only unusual values, and repeated keys.
"""

import json

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from common.events.columns import free_key
from common.events.parcel import DOCUMENT, FRACTION, INTEGER
from skidway.shipping.formats.layout import Layout
from skidway.shipping.formats.scanning.cursor import is_among, is_digit
from skidway.shipping.formats.scanning.lines import (
    BACKSLASH,
    QUOTE,
    SPACE,
    Lines,
    Marks,
    Parsed,
    Positions,
    mask,
    nullable,
)
from skidway.shipping.formats.values.times import Calendar

_PAIR = r'[^ \t="]+=(?:"(?:[^"\\]|\\.)*"|[^ \t"]*)'
_FLAG = r"[A-Za-z_][\w.-]*"
# A key with no value is a flag, but only between two pairs. Otherwise prose would pass for flags.
_LINE = rf"^{_PAIR}(?:(?:[ \t]+{_FLAG})?[ \t]+{_PAIR})*[ \t]*$"
_JSON_TEXT = r'^"(?:[^\\\x00-\x1f]|\\["\\nrt])*"$'


def parse(layout: Layout, lines: Lines, calendar: Calendar) -> Parsed:
    texts = lines.whole()
    ok = mask(pc.match_substring_regex(texts, _LINE))
    objects = _objects(Lines.of(texts.filter(ok))) if ok.any() else texts
    return Parsed(ok, {DOCUMENT: objects.take(nullable(np.cumsum(ok) - 1, ok))})


def _objects(lines: Lines) -> pa.Array:
    starts, ends = _pairs(lines)
    equals = np.minimum(Marks(lines.data == ord("=")).next(starts), ends)
    bounds = np.append(np.searchsorted(starts, lines.starts), len(starts)).astype(np.int32)
    keys = _keys(lines.text(starts, equals), bounds)
    values, quotes = _values(lines, equals + 1, ends)
    members = pc.binary_join_element_wise(keys, values, "", quotes)
    joined = pc.binary_join(pa.ListArray.from_arrays(bounds, members), ",")
    return pc.binary_join_element_wise("{", joined, "}", "")


def _pairs(lines: Lines) -> tuple[Positions, Positions]:
    """Where each starts and ends."""
    is_quote = lines.quotes()
    is_mark = is_quote | is_among(lines.data, b" \t")
    is_mark[lines.ends] = True
    marks = np.flatnonzero(is_mark)
    is_quote = is_quote[marks]
    ends = marks[~(is_quote | np.logical_xor.accumulate(is_quote))]
    starts = np.append(0, ends[:-1] + 1)
    return starts[starts < ends], ends[starts < ends]


def _keys(written: pa.Array, bounds: np.typing.NDArray[np.int32]) -> pa.Array:
    """As JSON, with the colon. A line's pairs lie between two of the bounds."""
    coded = written.dictionary_encode()
    names, codes = coded.dictionary.to_pylist(), coded.indices.to_numpy().copy()
    count, rows = len(names), np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    uses = np.sort(rows * count + codes)
    for row in np.unique(uses[1:][uses[1:] == uses[:-1]] // count).tolist():
        first, end = bounds[row : row + 2]
        names += _distinct([names[code] for code in codes[first:end].tolist()])
        codes[first:end] = np.arange(len(names) - (end - first), len(names))
    return pa.array([msgspec.json.encode(name) + b":" for name in names], pa.string()).take(codes)


def _distinct(keys: list[str]) -> list[str]:
    found: dict[str, None] = {}
    for key in keys:
        found[free_key(key, found)] = None
    return list(found)


def _values(lines: Lines, starts: Positions, ends: Positions) -> tuple[pa.Array, pa.Array]:
    """Each as JSON, and the quote that it still needs around it, if any."""
    values, sizes, initials = lines.text(starts, ends), ends - starts, lines.at(starts)
    is_json = (initials == QUOTE) | mask(pc.is_in(values, pa.array(["true", "false"])))
    may_count = (is_digit(initials) | (initials == ord("-"))) & is_digit(lines.at(ends - 1))
    numerals = pc.match_substring_regex(values.filter(may_count), f"{INTEGER}|{FRACTION}")
    is_json[may_count] = mask(numerals)

    unsafe = np.flatnonzero((lines.data < SPACE) | (lines.data == BACKSLASH))
    owners = np.searchsorted(starts, unsafe, "right") - 1
    is_odd = np.zeros(len(starts), bool)
    is_odd[owners[(owners >= 0) & (unsafe < ends[owners])]] = True
    is_odd[is_odd] = ~mask(pc.match_substring_regex(values.filter(is_odd), _JSON_TEXT))
    is_odd |= sizes <= 0
    if is_odd.any():
        odd = zip(values.filter(is_odd).to_pylist(), (sizes[is_odd] < 0).tolist(), strict=True)
        encoded = [msgspec.json.encode(is_flag or _text(value)) for value, is_flag in odd]
        values = pc.replace_with_mask(values, is_odd, pa.array(encoded, pa.string()))
    return values, pc.if_else(is_json | is_odd, "", '"')


def _text(value: str) -> str | None:
    if not value.startswith('"'):
        return value or None
    try:
        text: str = json.loads(value, strict=False)
        text.encode()
    except ValueError:  # Such as a Windows path.
        return value[1:-1].replace('\\"', '"')
    return text
