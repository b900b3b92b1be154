"""CSV and its kin. A quoted cell may hold newlines, and a bad row spoils only its first line.

`rows` and `unquote` are the rules. Arrow reads a chunk that leaves them nothing to decide, and a
property test holds the two equal.
"""

import re
from collections.abc import Iterator
from functools import lru_cache, reduce
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from common.events.parcel import MESSAGE, OFFSET, contents
from skidway.shipping.formats.layout import Layout
from skidway.shipping.formats.scanning.lines import BOM, Lines
from skidway.shipping.formats.values.fields import with_time
from skidway.shipping.formats.values.numbers import respelled
from skidway.shipping.formats.values.times import Calendar

MAX_COLUMNS = 1000
MAX_OPEN_QUOTE_BYTES = 2**20  # A quote that stays open for longer is a stray one.

_QUOTED = rb'"(?:[^"]++|"")*+'

_Read = tuple[pa.Table, list[dict[str, object]]]  # The rows, and the lines that are none.


class Row(NamedTuple):
    start: int
    end: int
    cells: tuple[bytes | None, ...] | None  # As written, or None if the line is not a row.


@lru_cache(64)
def _patterns(delimiter: str, width: int) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    """A row, and the start of one that ends within quotes. The first cannot fail, so it never
    backtracks: it has matched a row only if its last group has."""
    gap = re.escape(delimiter.encode())
    cell = rb' *+(?:%b" *+|(?!")[^%b\r\n]*+)' % (_QUOTED, gap)
    row = rb"(%b)?%b%b*+(\r*\n|\r*\Z)?" % (cell, rb"(?:%b(%b))?" % (gap, cell) * (width - 1), gap)
    unfinished = rb"(?:%b%b){0,%d} *+%b\Z" % (cell, gap, width - 1, _QUOTED)
    return re.compile(row), re.compile(unfinished)


def rows(data: bytes, delimiter: str, width: int, at: int = 0) -> Iterator[Row]:
    match = _patterns(delimiter, width)[0].match
    while at < len(data):
        found = match(data, at + len(BOM) * data.startswith(BOM, at))
        assert found
        cells = found.groups()
        if cells[-1] is not None:
            yield Row(at, end := found.end(), cells[:-1])
        else:
            yield Row(at, end := data.find(b"\n", at) + 1 or len(data), None)
        at = end


def whole_rows(layout: Layout, data: bytes) -> int:
    """`data` ends in a newline."""
    if b'"' in data and not _are_ordinary(Lines.split(data).whole(), layout.delimiter):
        unfinished = _patterns(layout.delimiter, len(layout.columns))[1]
        for row in rows(data, layout.delimiter, len(layout.columns)):
            is_near = len(data) - row.start <= MAX_OPEN_QUOTE_BYTES
            if row.cells is None and is_near and unfinished.match(data, row.start):
                return row.start
    return len(data)


def unquote(cell: bytes | None) -> str | None:
    if not cell or not (text := cell.decode(errors="replace").strip()):
        return None
    if text[0] == '"' and len(text) > 1:
        return text[1:-1].replace('""', '"').replace("\r\n", "\n") or None
    return text


def parts(layout: Layout, data: bytes, offset: int, calendar: Calendar) -> list[pa.Table]:
    """The rows, and the lines that are none. Neither part is empty."""
    start = max(layout.header_bytes - offset, 0)
    found, others = _read_ordinary(layout, data, start) or _read_any(layout, data, start)
    # Joined files repeat their header.
    is_header = reduce(pc.and_, (pc.equal(found[name], name) for name in layout.columns))
    has_cells = reduce(pc.or_, (found[name].is_valid() for name in layout.columns))
    found = found.filter(pc.and_not(has_cells, is_header.fill_null(False)))
    made = [pa.Table.from_pylist(others)] if others else []
    if len(found):
        fields = respelled(layout, {name: found[name].combine_chunks() for name in layout.columns})
        made.append(pa.table(with_time(layout, fields, calendar) | {OFFSET: found[OFFSET]}))
    return made


def _are_ordinary(texts: pa.Array, delimiter: str) -> bool:
    """Whether every cell ends on its line, and has no padding, stray quote or control character."""
    gap = re.escape(delimiter)
    inner, edge = rf'[^"{gap}\x00-\x1f]', rf'[^"{gap}\x00-\x1f\x85\pZ\x{{feff}}]'
    cell = rf'(?:"(?:[^"\x00-\x1f]|"")*"|{edge}(?:{inner}*{edge})?)?'
    return bool(pc.all(pc.match_substring_regex(texts, f"^{cell}(?:{gap}{cell})*$")).as_py())


def _read_ordinary(layout: Layout, data: bytes, at: int) -> _Read | None:
    lines = Lines.split(data[at:])
    if not _are_ordinary(texts := lines.whole(), layout.delimiter):
        return None
    _, text = contents(pc.binary_join_element_wise(texts, "", "\n"))
    try:
        found = csv.read_csv(
            pa.py_buffer(text),
            csv.ReadOptions(column_names=layout.columns, use_threads=False, block_size=len(text)),
            csv.ParseOptions(delimiter=layout.delimiter),
            csv.ConvertOptions(
                column_types=dict.fromkeys(layout.columns, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:  # A row has too few cells, or too many.
        return None
    return found.append_column(OFFSET, pa.array(lines.offsets + at)), []


def _read_any(layout: Layout, data: bytes, at: int) -> _Read:
    starts, good, bad = [], [], []
    width = len(layout.columns)
    for start, end, cells in rows(data, layout.delimiter, width, at):
        if cells and (width == 1 or cells[1] is not None):
            starts.append(start)
            good.append(tuple(map(unquote, cells)))
        elif (line := data[start:end].removeprefix(BOM).rstrip(b"\r\n")).strip():
            bad.append({OFFSET: start, MESSAGE: line.decode(errors="replace")})
    texts = zip(*good, strict=True) if good else [()] * width
    arrays = [*(pa.array(column, pa.string()) for column in texts), pa.array(starts, pa.int64())]
    return pa.table(arrays, [*layout.columns, OFFSET]), bad
