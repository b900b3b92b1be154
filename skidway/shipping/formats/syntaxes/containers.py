"""Take off what Docker or a CRI runtime wraps around a container's lines.

Both cut a long line into fragments. Those are joined within their stream, and each stream is then
read as a file of its own would be, so the other stream cannot break up a stack trace.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from common.events.parcel import OFFSET, TIME
from skidway.shipping.formats.layout import Layout
from skidway.shipping.formats.scanning.cursor import Cursor
from skidway.shipping.formats.scanning.lines import Lines, Mask, Positions, mask
from skidway.shipping.formats.values.times import ISO, Calendar, read_times

STREAMS = ("stdout", "stderr")

_PATHS = [
    re.compile(pattern)
    for pattern in (
        r"(?:^|/)(?P<namespace>[^/_]+)_(?P<pod>[^/_]+)_[0-9a-f-]{32,36}/(?P<container>[^/]+)/\d+\.log",
        r"(?:^|/)(?P<pod>[^/_]+)_(?P<namespace>[^/_]+)_(?P<container>[^/]+)-(?P<container_id>[0-9a-f]{64})\.log",
        r"(?:^|/)(?P<container_id>[0-9a-f]{64})-json\.log",
    )
]


class _Entry(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    log: str
    stream: str
    time: str
    attrs: dict[str, str] | None = None


_ENTRY = msgspec.json.Decoder(_Entry)
_NO_ENTRY = _Entry("", "", "")


@dataclass(frozen=True, slots=True)
class Wrapped:
    """Each line of the file."""

    streams: dict[str, Mask]
    texts: pa.Array
    ends_line: Mask
    columns: dict[str, pa.Array]


@dataclass(frozen=True, slots=True)
class Stream:
    lines: Lines  # Whole, with the offsets of their first fragments.
    last_offsets: Positions  # Those of their last fragments.
    unfinished: int | None = None  # The offset of a last line whose end has not come.
    columns: pa.Table | None = None  # For each line.

    def beside(self, events: pa.Table) -> pa.Table:
        """The runtime's time is exact and has a zone, so it outranks the line's own."""
        if self.columns is None:
            return events
        added = self.columns.take(np.searchsorted(self.lines.offsets, events[OFFSET].to_numpy()))
        for name in added.column_names:
            if name == TIME and name in events.column_names:
                events = events.drop_columns(name)
            own_name = f"log_{name}" if name in events.column_names else name
            events = events.append_column(own_name, added[name])
        return events


def names_in(path: str) -> dict[str, str]:
    return next((found.groupdict() for each in _PATHS if (found := each.search(path))), {})


def unwrap(container: str, lines: Lines, calendar: Calendar) -> Wrapped:
    return (_docker if container == "docker" else _cri)(lines, calendar)


def streams(layout: Layout, lines: Lines, calendar: Calendar) -> Iterator[Stream]:
    """Those that have a line which is not blank. Lines with no wrapping make one more."""
    is_bare = np.ones(len(lines), bool)
    if layout.container and len(lines):
        wrapped = unwrap(layout.container, lines, calendar)
        for name, is_member in wrapped.streams.items():
            if is_member.any():
                is_bare &= ~is_member
                if len((stream := _join(name, wrapped, np.flatnonzero(is_member), lines)).lines):
                    yield stream
        if is_bare.any():  # A text of their own, so that no event spans the lines between them.
            lines = replace(Lines.of(lines.whole().filter(is_bare)), offsets=lines.offsets[is_bare])
    if is_bare.any():
        yield Stream(lines, lines.offsets)


def _join(name: str, wrapped: Wrapped, rows: np.typing.NDArray[np.intp], file: Lines) -> Stream:
    bounds = np.flatnonzero(np.concatenate([[True], wrapped.ends_line[rows[:-1]], [True]]))
    texts = wrapped.texts.take(rows)
    if len(bounds) <= len(rows):
        texts = pc.binary_join(pa.ListArray.from_arrays(bounds.astype(np.int32), texts), "")
    firsts, lasts = rows[bounds[:-1]], rows[bounds[1:] - 1]
    unfinished = None if wrapped.ends_line[rows[-1]] else int(file.offsets[firsts[-1]])
    lines = replace(Lines.of(pc.ascii_rtrim(texts, "\r\n")), offsets=np.arange(len(texts)))
    lines = lines.not_blank()
    firsts, lasts = firsts[lines.offsets], lasts[lines.offsets]
    columns = pa.table(wrapped.columns).take(firsts)
    columns = columns.append_column("stream", pa.repeat(name, len(firsts)))
    lines = replace(lines, offsets=file.offsets[firsts])
    return Stream(lines, file.offsets[lasts], unfinished, columns)


def _cri(lines: Lines, calendar: Calendar) -> Wrapped:
    times = read_times(lines, lines.starts, ISO, calendar)
    cursor = Cursor(lines, times.ends)
    cursor.ok &= times.ok
    found = {name: cursor.sees(f" {name} ".encode()) for name in STREAMS}
    cursor.advance(len(" stdout "))
    ends_line = cursor.sees(b"F")
    cursor.expect(b"FP")
    ok = cursor.ok & (cursor.skip(b" ") | (cursor.at == lines.ends))
    members = {name: is_member & ok for name, is_member in found.items()}
    return Wrapped(members, lines.text(cursor.at, lines.ends, ok), ends_line, {TIME: times.column})


def _docker(lines: Lines, calendar: Calendar) -> Wrapped:
    entries = list(map(_entry, lines.whole().cast(pa.binary()).to_pylist()))
    texts = pa.array([entry.log for entry in entries], pa.string())
    names = pa.array([entry.stream for entry in entries], pa.string())
    written = Lines.of(pa.array([entry.time for entry in entries], pa.string()))
    columns = {TIME: read_times(written, written.starts, ISO, calendar).column}
    if any(entry.attrs for entry in entries):
        attrs = [msgspec.json.encode(entry.attrs) if entry.attrs else None for entry in entries]
        columns["attrs"] = pa.array(attrs, pa.string())
    members = {name: mask(pc.equal(names, name)) for name in STREAMS}
    return Wrapped(members, texts, mask(pc.ends_with(texts, "\n")), columns)


def _entry(line: bytes) -> _Entry:
    try:
        return _ENTRY.decode(line)
    except (ValueError, RecursionError):
        return _NO_ENTRY
