"""Times that stand in a field of their own: of an object, a table or a user's pattern."""

from collections.abc import Mapping
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from common.events.parcel import TIME, TIME_COLUMN
from skidway.shipping.formats.layout import Layout
from skidway.shipping.formats.scanning.lines import Lines, mask
from skidway.shipping.formats.values.times import Calendar, Times, read_times

_OBJECT = msgspec.json.Decoder(dict[str, Any], float_hook=str)


def written_times(fields: Mapping[str, pa.Array], keys: tuple[str, ...]) -> Lines:
    joined = pc.binary_join_element_wise(*(fields[key] for key in keys), " ")
    return Lines.of(pc.ascii_trim(joined, " []"))


def read_whole(written: Lines, time_format: str, calendar: Calendar) -> Times:
    """Only a zone's name may follow the time: CET, Java's [Europe/Paris], or Go's CET m=+0.1."""
    times = read_times(written, written.starts, time_format, calendar, is_alone=True)
    rest = written.ends - times.ends
    is_name = rest <= len(" AEDT")
    if (is_long := times.ok & ~is_name).any():
        rests = written.text(times.ends, written.ends, is_long)
        is_name |= mask(pc.match_substring_regex(rests, r"^(\[[\w/+-]+|( \S+)? m=[-+][\d.]+)$"))
    is_whole = (rest == 0) | (is_name & ("%H" in time_format))
    return Times(times.ok & is_whole, times.instants, times.ends)


def with_time(
    layout: Layout, fields: dict[str, pa.Array], calendar: Calendar
) -> dict[str, pa.Array]:
    if not layout.time_keys or not layout.time_format:
        return fields
    times = read_whole(written_times(fields, layout.time_keys), layout.time_format, calendar)
    dated = fields | {TIME: times.column}
    if layout.time_keys == (TIME_COLUMN,):  # The time takes its place.
        dated[TIME_COLUMN] = pc.if_else(times.ok, None, fields[TIME_COLUMN])
    return dated


def objects(documents: pa.Array) -> list[dict[str, Any]]:
    found = []
    for text in documents.to_pylist():
        try:
            found.append(_OBJECT.decode(text or "{}"))
        except (ValueError, RecursionError):
            found.append({})
    return found


def members(events: list[dict[str, Any]], keys: tuple[str, ...]) -> dict[str, pa.Array]:
    """As text, or null where an event has no text or number under the key."""
    return {key: pa.array([_text(event.get(key)) for event in events], pa.string()) for key in keys}


def _text(value: object) -> str | None:
    return str(value) if isinstance(value, str | int) else None
