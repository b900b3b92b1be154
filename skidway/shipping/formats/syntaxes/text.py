"""Plain text. The whole line is the message, and its time and level are found in it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from common.events.parcel import LEVEL, TIME
from skidway.shipping.formats.layout import Layout
from skidway.shipping.formats.scanning.cursor import Cursor, is_among
from skidway.shipping.formats.scanning.lines import Lines, Marks, Positions, nullable
from skidway.shipping.formats.values.levels import find_levels
from skidway.shipping.formats.values.times import ISO, Calendar, Times, read_times

_GLOG_LEVELS = {"I": "info", "W": "warn", "E": "error", "F": "fatal"}


def uncoloured(lines: Lines) -> Lines:
    """Without a terminal's colours, for finding times and levels. The message keeps them."""
    if b"\x1b" not in lines.raw:
        return lines
    return Lines.of(pc.replace_substring_regex(lines.whole(), r"\x1b\[[\d;]*m", ""))


def word_starts(lines: Lines, number: int) -> Positions:
    """Where each line's word of that number, counted from 0, begins. Or else the line's end."""
    if not number:
        cursor = Cursor(lines, lines.starts)
        cursor.skip(b"[")
        return cursor.at
    is_gap = is_among(lines.data, b' \t\n[|="')
    begins = ~is_gap
    begins[1:] &= is_gap[:-1]
    return np.minimum(Marks(begins).following(lines.starts, number + 1)[-1], lines.ends)


def date(layout: Layout, lines: Lines, calendar: Calendar) -> Times:
    return read_times(lines, word_starts(lines, layout.time_word), _format(layout), calendar)


def columns(layout: Layout, lines: Lines, times: Times) -> dict[str, pa.Array]:
    levels = find_levels(lines, np.where(times.ok, times.ends, lines.starts), lines.starts)
    if _format(layout).startswith("%L"):
        letters = nullable(lines.at(lines.starts), times.ok)
        places = pc.index_in(letters, pa.array(map(ord, _GLOG_LEVELS), pa.uint8()))
        levels = pc.coalesce(pa.array(_GLOG_LEVELS.values(), pa.string()).take(places), levels)
    return {TIME: times.column, LEVEL: levels}


def _format(layout: Layout) -> str:
    """A file's own format is that of a field, unless the file is text."""
    return layout.time_format if layout.time_format and layout.syntax == "text" else ISO
