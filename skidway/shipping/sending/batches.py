"""Cut a file into batches. Each follows on from the last, in a file that is proved unchanged."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from common.clock import SECOND, Clock
from skidway.shipping.formats.detecting.files import detect
from skidway.shipping.formats.encoding import Encoded, encode, whole_events
from skidway.shipping.formats.layout import HEAD_BYTES, Layout, Origin
from skidway.shipping.formats.options import ParseOptions
from skidway.shipping.inputs.content import Content
from skidway.shipping.inputs.files import Signature
from skidway.shipping.positions.records import Edges, Position, Record, opening

FLUSH_S = 0.25  # An event waits this long for its next line.
BATCH_BYTES = 2 * 2**20  # Half of this costs a third more CPU, in requests and syncs.
MAX_EVENT_BYTES = 10 * 2**20  # What a server takes by default.
MIN_READ_BYTES = 65_536


class Replaced(Exception):
    """The file no longer holds what was read from it."""


@dataclass(frozen=True)
class Batch:
    record: Record  # As it stands before the batch.
    edges: Edges
    data: bytes
    layout: Layout
    origin: Origin
    splits_a_line: bool = False

    @cached_property
    def end(self) -> Position:
        return self.record.position.after(self.edges, self.data)

    @property
    def span(self) -> str:
        return f"bytes {self.origin.offset} to {self.end.offset}"

    @property
    def record_after(self) -> Record:
        return replace(self.record, position=self.end, pending=None)

    @cached_property
    def request(self) -> Encoded:
        return encode(self.layout, self.data, self.origin)

    def halves(self) -> tuple["Batch", "Batch"]:
        data, middle = self.data, len(self.data) // 2
        cut = whole_events(self.layout, data[:middle]) or data.rfind(b"\n", 0, middle) + 1
        cut = cut or data.find(b"\n", middle, -1) + 1
        first = data[: cut or _character_start(data, middle)]
        record = replace(self.record, pending=None)
        left = Batch(record, self.edges, first, self.layout, self.origin, not cut)
        origin = replace(self.origin, offset=left.end.offset)
        rest = data[len(first) :]
        return left, Batch(left.record_after, self.edges.after(first), rest, self.layout, origin)


@dataclass(frozen=True, slots=True)
class Recipe:
    parsing: ParseOptions
    lines: int  # In a batch, at most.
    host: str
    clock: Clock


class Cutter:
    def __init__(
        self,
        content: Content,
        record: Record,
        name: str,
        signature: Callable[[], Signature],
        recipe: Recipe,
    ) -> None:
        self.record = record  # As it will stand once every batch so far is stored.
        self.name = os.fsencode(name).decode(errors="replace")
        self.is_behind = False  # Whether there is more to send right away.
        self._content = content
        self._signature = signature
        self._recipe = recipe
        self._read_bytes = BATCH_BYTES
        self._layout: Layout | None = None
        self._sample_bytes = 0
        self._held_since: float | None = None

    @property
    def is_holding(self) -> bool:
        """Whether there are whole lines that wait for the flush."""
        return self._held_since is not None

    def cut(self, *, is_final: bool = False, flush: bool = False) -> Batch | None:
        """The next batch, if there is one. Only a final cut takes a line that has no newline."""
        if self.record.is_copy:
            if self.record.seen != self._signature():
                raise Replaced
            return None
        batch = self._resend() if self.record.pending else self._next(is_final, flush)
        if batch:
            self.record = batch.record_after
        return batch

    def _resend(self) -> Batch:
        record, pending = self.record, self.record.pending
        assert pending
        data, edges = self._read(pending.end.offset - record.position.offset)
        batch = Batch(record, edges, data, pending.layout, pending.origin)
        if batch.end != pending.end:
            raise Replaced
        self.is_behind = True
        return batch

    def _next(self, is_final: bool, flush: bool) -> Batch | None:
        size, self.is_behind = self._read_bytes, False
        while True:
            data, edges = self._read(size)
            seen, is_all = self._signature(), len(data) < size
            is_final_cut = is_final and is_all and not self._content.fault
            if not data or (is_all and not is_final_cut and b"\n" not in data):
                self._held_since = None
                return None
            layout = self._detect(len(data), seen[1])
            cut, is_capped = self._whole(layout, data)
            if cut or is_all or size == MAX_EVENT_BYTES:
                break
            size = min(size * 4, MAX_EVENT_BYTES)

        lines_end = data.rfind(b"\n") + 1
        is_quiet = abs(self._recipe.clock() - seen[1]) >= FLUSH_S * SECOND
        is_due = self._held_since and time.monotonic() - self._held_since >= FLUSH_S
        if is_all and not is_capped and (is_final or flush or is_quiet or (is_due and not cut)):
            cut = len(data) if is_final_cut else lines_end
        splits_a_line = not is_all and not lines_end
        if not is_all and not cut:
            cut = lines_end or _character_start(data, len(data) - 1)
        if cut or not self._held_since:
            self._held_since = time.monotonic() if cut < lines_end else None
        if not cut:
            return None
        self.is_behind = is_capped or not is_all
        self._read_bytes = min(max(cut * 2 if is_capped else size * 2, MIN_READ_BYTES), BATCH_BYTES)
        data = data[:cut]
        first_line = opening(edges.after(data).head)  # It may have changed while nothing was sent.
        record = replace(self.record, opening=first_line, seen=seen, is_finished=False)
        origin = Origin(self.name, self._recipe.host, record.position.offset, seen[1])
        return Batch(record, edges, data, layout, origin, splits_a_line)

    def _read(self, size: int) -> tuple[bytes, Edges]:
        """The edges come second, or the file could be replaced between the proof and the read."""
        position = self.record.position
        data = self._content.read(position.offset, size)
        edges = Edges.read(self._content, position.offset)
        if not position.fits(edges):
            raise Replaced
        return data, edges

    def _detect(self, read_bytes: int, modified: int) -> Layout:
        """A file's first line says little, so look again whenever there is twice as much."""
        size = min(self.record.position.offset + read_bytes, HEAD_BYTES)
        if self._layout is None or size >= 2 * self._sample_bytes:
            head = self._content.read(self._content.text_start(), size)
            self._layout = detect(head, self.name, modified, self._recipe.parsing)
            self._sample_bytes = size
        return self._layout

    def _whole(self, layout: Layout, data: bytes) -> tuple[int, bool]:
        """The length of the whole events that fit in a batch, and whether others did not fit."""
        is_newline, lines = np.frombuffer(data, np.uint8) == ord("\n"), self._recipe.lines
        if np.count_nonzero(is_newline) > lines:
            ends = np.flatnonzero(is_newline) + 1
            while lines < len(ends):
                if cut := whole_events(layout, data[: ends[lines - 1]]):
                    return cut, True
                lines *= 2
        return whole_events(layout, data), False


def _character_start(data: bytes, at: int) -> int:
    return next((at - back for back in range(4) if data[at - back] & 0xC0 != 0x80), at)
