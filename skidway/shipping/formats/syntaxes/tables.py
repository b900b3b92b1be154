"""CSV and its kin. A quoted cell may hold newlines, and a bad row spoils only its first line."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from common.events.parcel import MESSAGE, OFFSET
from skidway.shipping.formats.events import in_order
from skidway.shipping.formats.layout import MAX_CHUNK_BYTES, Layout
from skidway.shipping.formats.scanning.lines import BOM
from skidway.shipping.formats.values.fields import with_time
from skidway.shipping.formats.values.times import Calendar

MAX_COLUMNS = 1000

_QUOTED = rb'"(?:[^"]++|"")*+'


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
    """`data` ends in a newline. A quote that stays open for long is a stray one."""
    if b'"' in data:
        unfinished = _patterns(layout.delimiter, len(layout.columns))[1]
        for row in rows(data, layout.delimiter, len(layout.columns)):
            is_near = len(data) - row.start <= MAX_CHUNK_BYTES
            if row.cells is None and is_near and unfinished.match(data, row.start):
                return row.start
    return len(data)


def unquote(cell: bytes | None) -> str | None:
    if not cell or not (text := cell.decode(errors="replace").strip()):
        return None
    if text[0] == '"' and len(text) > 1:
        return text[1:-1].replace('""', '"').replace("\r\n", "\n") or None
    return text


def table(layout: Layout, data: bytes, offset: int, calendar: Calendar) -> pa.Table | None:
    good, bad = [], []
    width, below_header = len(layout.columns), max(layout.header_bytes - offset, 0)
    for start, end, cells in rows(data, layout.delimiter, width, below_header):
        if cells and (width == 1 or cells[1] is not None):
            values = tuple(map(unquote, cells))
            if any(values) and values != layout.columns:  # Joined files repeat their header.
                good.append((start, *values))
        elif (line := data[start:end].removeprefix(BOM).rstrip(b"\r\n")).strip():
            bad.append({OFFSET: start, MESSAGE: line.decode(errors="replace")})
    parts = [pa.Table.from_pylist(bad)] if bad else []
    if good:
        starts, *texts = zip(*good, strict=True)
        arrays = (pa.array(column, pa.string()) for column in texts)
        fields = dict(zip(layout.columns, arrays, strict=True))
        for name in layout.decimal_comma:
            fields[name] = pc.replace_substring_regex(fields[name], r"^(-?\d+),(\d+)$", r"\1.\2")
        parts.append(pa.table(with_time(layout, fields, calendar) | {OFFSET: pa.array(starts)}))
    return in_order(parts) if parts else None
