"""Find a table's delimiter and its header, which may have a title above it."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa

from common.events.columns import numbered
from common.events.parcel import DOCUMENT, LEVEL, OFFSET, TIME
from skidway.shipping.formats.syntaxes.tables import MAX_COLUMNS, rows, unquote

MAX_TITLE_ROWS = 10
SAMPLE_ROWS = 500

_NAME = re.compile(r"[#@_]?[^\W\d][\w.()/#%@-]*( [\w.()/#%€$-]+){0,3}")
_VALUE = re.compile(r"[-+]?\d[\d.,:/ TZ+-]*")  # A number or a time.


@dataclass(frozen=True, slots=True)
class Header:
    delimiter: str
    size: int  # In bytes, with whatever lies above it.
    fields: dict[str, pa.Array]  # The first rows.
    fit: float  # The share of the rows that have as many cells.
    is_evident: bool  # Whether nothing but a table is likely to look like this.


def find_header(head: bytes) -> Header | None:
    """With one column, the first delimiter does as well as any."""
    found = [header for delimiter in ",;\t|" if (header := _header(head, delimiter))]
    return max(
        found,
        key=lambda each: (
            len(each.fields) > 1,
            each.size > 0,
            round(each.fit, 1),
            len(each.fields),
        ),
        default=None,
    )


def _header(head: bytes, delimiter: str) -> Header | None:
    first_lines = head.split(b"\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
    most = min(max(line.count(delimiter.encode()) for line in first_lines) + 1, MAX_COLUMNS)
    sample = []
    for row in islice(rows(head, delimiter, most), SAMPLE_ROWS):
        cells = [unquote(cell) for cell in row.cells or [b"?"] if cell is not None]
        if any(cells):
            sample.append((row, cells))
    if not sample:
        return None
    widths = Counter(len(cells) for _, cells in sample)
    width = max(widths, key=lambda width: (widths[width] + MAX_TITLE_ROWS * (width > 1), width))
    filled = max(sum(map(bool, cells)) for _, cells in sample if len(cells) == width)
    # A title fills a cell or two, even where a spreadsheet has padded it to the table's width.
    is_full = (
        len(cells) >= width - 1 and 2 * sum(map(bool, cells)) > filled for _, cells in sample
    )
    place = next(place for place, full in enumerate(is_full) if full)
    if place > MAX_TITLE_ROWS:
        return None
    row, names = sample[place]
    body = [cells for _, cells in sample[place + 1 :] if cells != names]
    # Under a title, a header with no rows may as well be a row that another delimiter would part.
    fits = [len(cells) == width for cells in body] or [place == 0]
    size, fit = row.end, sum(fits) / len(fits)
    if row.cells is None:  # It is too wide, or badly quoted, so it may as well be data.
        size, names = 0, []
    elif 2 * sum(bool(_VALUE.fullmatch(name or "")) for name in names) >= len(names) or any(
        re.search(r"\d:\d\d|\d\d[-/.]\d\d?[-/.]\d", name or "") for name in names
    ):
        size, names, body = 0, [], [names, *body]

    fields: dict[str, pa.Array] = {}
    for at in range(max(width, len(names))):
        name = names[at] if at < len(names) else None
        name = numbered(name or f"column_{at + 1}", fields, (DOCUMENT, LEVEL, OFFSET, TIME))
        fields[name] = pa.array(
            [cells[at] for cells in body if len(cells) == width > at], pa.string()
        )
    has_values = any(
        len(column) and all(_VALUE.fullmatch(cell or "0") for cell in column.to_pylist())
        for column in (column.drop_null() for column in fields.values())
    )
    is_named = len(names) > 1 and all(_NAME.fullmatch(name) for name in names if name)
    return Header(delimiter, size, fields, fit, is_named and has_values and fit >= 0.9)
