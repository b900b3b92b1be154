"""Group lines into events, and give each to the syntax that can read it.

Every line ends up in exactly one event. What the file's syntax cannot read is taken as text.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from common.events.parcel import DOCUMENT, MESSAGE, OFFSET, TIME
from skidway.shipping.formats.layout import Layout
from skidway.shipping.formats.scanning.lines import SPACE, Lines, Mask, Parsed, mask
from skidway.shipping.formats.syntaxes import access, logfmt, pattern, syslog, text
from skidway.shipping.formats.traces import continuations
from skidway.shipping.formats.values import fields
from skidway.shipping.formats.values.times import Calendar, Times

PARSERS: dict[str, Callable[[Layout, Lines, Calendar], Parsed]] = {
    "access": access.parse,
    "syslog": syslog.parse,
    "logfmt": logfmt.parse,
    "pattern": pattern.parse,
}


class Events:
    """Of at least one line."""

    def __init__(self, layout: Layout, lines: Lines, calendar: Calendar) -> None:
        self._layout, self._lines, self._calendar = layout, lines, calendar
        none = np.zeros(len(lines), bool)
        self._parsed = Parsed(none)
        if layout.syntax in PARSERS:
            self._parsed = PARSERS[layout.syntax](layout, lines, calendar)
        is_parsed = self._parsed.ok
        is_closed = none if MESSAGE in self._parsed.columns else is_parsed
        is_closed = is_closed | (self._are_objects(lines) & ~is_parsed)
        is_known, joins = is_parsed | is_closed, none
        self._plain, self._times = lines, Times(none, lines.starts, lines.starts)
        if not is_known.all():
            self._plain = text.uncoloured(lines)
            self._times = text.date(layout, self._plain, calendar)
            joins = continuations(lines, is_known | self._times.ok, is_closed)
        self._firsts = np.flatnonzero(~joins)
        self._lasts = np.append(self._firsts[1:], len(lines)) - 1
        self.offsets = lines.offsets[self._firsts]
        self.last_offsets = lines.offsets[self._lasts]
        self.is_open = not is_closed[-1]  # Whether a further line could add to the last event.

    def table(self) -> pa.Table:
        events = replace(self._lines.take(self._firsts), ends=self._lines.ends[self._lasts])
        is_parsed = self._parsed.ok[self._firsts]
        is_object = self._are_objects(events) & ~is_parsed
        parts = []
        for chosen, columns_of in (
            (is_parsed, self._parsed_columns),
            (is_object, self._object_columns),
            (~is_parsed & ~is_object, self._text_columns),
        ):
            if chosen.any():
                some = events.take(np.flatnonzero(chosen))
                columns = columns_of(some, self._firsts[chosen])
                parts.append(pa.table(self._dated(columns) | {OFFSET: some.offsets}))
        return in_order(parts)

    def _parsed_columns(
        self, events: Lines, rows: np.typing.NDArray[np.intp]
    ) -> dict[str, pa.Array]:
        columns = self._parsed.columns
        if len(rows) < len(self._lines):
            columns = {name: column.take(rows) for name, column in columns.items()}
        first_ends = self._lines.ends[rows]
        if (is_longer := events.ends > first_ends).any():
            rest = events.text(first_ends, events.ends)
            longer = pc.binary_join_element_wise(columns[MESSAGE].fill_null(""), rest, "")
            columns = columns | {MESSAGE: pc.if_else(is_longer, _unix(longer), columns[MESSAGE])}
        return columns

    def _object_columns(self, events: Lines, _: object) -> dict[str, pa.Array]:
        texts = events.whole()
        return {DOCUMENT: pc.ascii_trim_whitespace(texts) if _is_padded(events).any() else texts}

    def _text_columns(self, events: Lines, rows: np.typing.NDArray[np.intp]) -> dict[str, pa.Array]:
        times = Times(self._times.ok[rows], self._times.instants[rows], self._times.ends[rows])
        messages = events.whole()
        if len(self._firsts) < len(self._lines) and b"\r" in events.raw:
            messages = _unix(messages)
        return {MESSAGE: messages} | text.columns(self._layout, self._plain.take(rows), times)

    def _dated(self, columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
        """Objects are parsed here only if the server could not read their times."""
        layout = self._layout
        if DOCUMENT in columns and layout.time_keys and layout.syntax in ("json", "logfmt"):
            found = fields.members(fields.objects(columns[DOCUMENT]), layout.time_keys)
            return columns | {TIME: fields.with_time(layout, found, self._calendar)[TIME]}
        return columns

    def _are_objects(self, lines: Lines) -> Mask:
        if not self._layout.objects:
            return np.zeros(len(lines), bool)
        found = (lines.at(lines.starts) == ord("{")) & (lines.at(lines.ends - 1) == ord("}"))
        if self._layout.syntax == "json" and (is_padded := _is_padded(lines)).any():
            texts = lines.take(np.flatnonzero(is_padded)).whole()
            found[is_padded] = mask(pc.match_substring_regex(texts, r'(?s)^ ?\{".*\}\s*$'))
        return np.asarray(found)


def in_order(parts: list[pa.Table]) -> pa.Table:
    if len(parts) == 1:
        return parts[0]
    return pa.concat_tables(parts, promote_options="default").sort_by(OFFSET)


def _is_padded(lines: Lines) -> Mask:
    return (lines.at(lines.starts) <= SPACE) | (lines.at(lines.ends - 1) <= SPACE)


def _unix(texts: pa.Array) -> pa.Array:
    return pc.replace_substring(texts, "\r\n", "\n")
