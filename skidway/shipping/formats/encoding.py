"""A chunk of a file as a request. Nothing here looks at a clock, the machine or the file."""

from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from common.clock import SECOND
from common.events import parcel
from skidway.shipping.formats.events import Events, in_order
from skidway.shipping.formats.layout import Layout, Origin
from skidway.shipping.formats.scanning.lines import Lines
from skidway.shipping.formats.syntaxes import containers, tables
from skidway.shipping.formats.values.times import DAY_S, Calendar

TAIL_BYTES = 32_768  # Where a chunk's last event starts can nearly always be told from this much.

# A container's two streams take turns. One that has been silent for this many lines has ended its
# event; otherwise a lone line on stderr would hold back all that follows it.
SILENCE_LINES = 50

_CLOCK_SLACK_S = 2 * DAY_S  # Between a file's time and its last line's: zones, and clocks astray.
_LEAP_YEAR_ENDS_S = 1_735_689_600  # Of 2024, in which any day and month are a date.


class Encoded(NamedTuple):
    body: bytes
    headers: dict[str, str]
    events: int  # If there are none, as in a chunk of blank lines, there is nothing to send.


def whole_events(layout: Layout, data: bytes) -> int:
    """How many bytes are events that nothing after `data` could add to. It may be 0.

    `data` starts at an event. What is left is to be sent once the file ends or falls silent.
    """
    end = data.rfind(b"\n") + 1
    if layout.syntax == "csv":
        return tables.whole_rows(layout, data[:end])
    last = data[data.rfind(b"\n", 0, max(end - 1, 0)) + 1 : end].rstrip(b"\r\n")
    if layout.objects and not layout.container and last[:1] + last[-1:] == b"{}":
        return end
    tail = data.find(b"\n", end - TAIL_BYTES) + 1 if end > TAIL_BYTES else 0
    if tail and (cut := _cut(layout, data[tail:end])) > TAIL_BYTES // 2:
        return tail + cut
    return _cut(layout, data[:end])


def encode(layout: Layout, data: bytes, origin: Origin) -> Encoded:
    """`data` need not end in a newline. It never raises, whatever the bytes."""
    events = tabulate(layout, data, origin.offset, origin.modified)
    if events is None:
        return Encoded(b"", {}, 0)
    columns = {}
    for name, chunks in zip(events.column_names, events.columns, strict=True):
        if chunks.null_count < len(chunks):
            column = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
            if name == parcel.OFFSET:
                column = pc.add(column, origin.offset)
            columns[name] = parcel.pack(column, numerals=name in layout.numeric)
    shared = containers.names_in(origin.file) if layout.container else {}
    shared |= {"file": origin.file, "host": origin.host}
    shared = {key: value.encode(errors="replace").decode() for key, value in shared.items()}
    sent = parcel.Parcel(parcel.FORMAT, len(events), origin.modified, shared, columns)
    return Encoded(msgspec.msgpack.encode(sent), {"Content-Type": parcel.CONTENT_TYPE}, len(events))


def calendar_of(layout: Layout, modified: int) -> Calendar:
    return Calendar(layout.zone, layout.year_ends or modified // SECOND + _CLOCK_SLACK_S)


def tabulate(layout: Layout, data: bytes, offset: int, modified: int) -> pa.Table | None:
    """The events, with offsets within `data`, or None if there are none."""
    calendar = calendar_of(layout, modified)
    if layout.syntax == "csv":
        parts = tables.parts(layout, data, offset, calendar)
    else:
        streams = containers.streams(layout, Lines.split(data), calendar)
        parts = [each.beside(Events(layout, each.lines, calendar).table()) for each in streams]
    return in_order(parts) if parts else None


def _cut(layout: Layout, data: bytes) -> int:
    lines, cut, spans = Lines.split(data), len(data), []
    calendar = Calendar("UTC", _LEAP_YEAR_ENDS_S)
    for stream in containers.streams(layout, lines, calendar):
        events = Events(layout, stream.lines, calendar)
        lasts = stream.last_offsets[np.searchsorted(stream.lines.offsets, events.last_offsets)]
        spans.append((events.offsets, lasts))
        if lasts[-1] >= lines.offsets[-SILENCE_LINES:][0]:
            if stream.unfinished is not None:  # Once whole, it may go on with the event before it.
                cut = min(cut, events.offsets[-2:][0], stream.unfinished)
            elif events.is_open:
                cut = min(cut, events.offsets[-1])
    while astride := [
        first for firsts, lasts in spans for first in firsts[(firsts < cut) & (lasts >= cut)]
    ]:
        cut = min(astride)
    return int(cut)
