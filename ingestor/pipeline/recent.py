"""The latest rows of the streams that somebody tails.

The write path only appends to a ring of bounded size, so no reader can slow it. Each epoch's rows
are numbered from 0, and a reader that comes too late learns from the numbers how many it missed.
"""

import secrets
import time
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from cachetools import LRUCache

from common.cluster.peer import TailRequest, TailRows
from common.settings import MIB
from common.tasks import Threads
from ingestor.wal.frames import Frame, to_stream
from ingestor.wal.segment import merge

RING_BYTES = 32 * MIB  # Some 100,000 rows.
FRAME_OVERHEAD_BYTES = 4096
REMEMBERED_EPOCHS = 100_000

# An epoch's rows are kept for so long after a tail last asked, and at first, until one can know.
WATCH_S = 10
DISCOVERY_S = 1.5

# A reply is one batch for the query engine, which keeps the rows of a batch in their order.
MAX_REPLY_ROWS = 8192
MAX_REPLY_BYTES = 8 * MIB


@dataclass(slots=True)
class _Epoch:
    watched_until: float
    total: int = 0


class _Entry(NamedTuple):
    stream: str
    epoch: _Epoch
    start: int
    end: int
    frame: Frame


class RecentRows:
    def __init__(self) -> None:
        self._run = secrets.token_hex(8)
        self._ring: deque[_Entry] = deque()
        self._bytes = 0
        self._epochs: LRUCache[str, _Epoch] = LRUCache(REMEMBERED_EPOCHS)
        self._reading = Threads("tail", 1)

    def add(self, stream: str, epoch_id: str, frame: Frame) -> None:
        now, ring = time.monotonic(), self._ring
        epoch, count = self._epoch(epoch_id, now), frame.summary.extent.totals.events
        epoch.total += count
        is_watched = now < epoch.watched_until
        room = RING_BYTES - _weight(frame) * is_watched
        while ring and (self._bytes > room or ring[0].epoch.watched_until <= now):
            self._bytes -= _weight(ring.popleft().frame)
        if is_watched:
            ring.append(_Entry(stream, epoch, epoch.total - count, epoch.total, frame))
            self._bytes += _weight(frame)

    def forget(self, stream: str, received_through: int) -> None:
        self._ring = deque(
            entry
            for entry in self._ring
            if entry.stream != stream or entry.frame.summary.extent.received > received_through
        )
        self._bytes = sum(_weight(entry.frame) for entry in self._ring)

    async def read(self, request: TailRequest) -> TailRows:
        now, start = time.monotonic(), request.start
        epoch = self._epoch(request.epoch, now)
        epoch.watched_until, total = now + WATCH_S, epoch.total
        if start is None or start >= total or not (entries := self._next_entries(epoch, start)):
            return TailRows(self._run, total, total, total, b"")
        start = max(start, entries[0].start)
        end = min(entries[-1].end, start + MAX_REPLY_ROWS)
        rows = await self._reading.run(_rows, entries, start, end)
        return TailRows(self._run, start, end, total, rows)

    def _epoch(self, epoch_id: str, now: float) -> _Epoch:
        return self._epochs.get(epoch_id) or self._epochs.setdefault(
            epoch_id, _Epoch(now + DISCOVERY_S)
        )

    def _next_entries(self, epoch: _Epoch, start: int) -> list[_Entry]:
        """Enough for one reply, with no gap between them."""
        unread = []
        for entry in reversed(self._ring):
            if entry.epoch is epoch:
                if entry.end <= start:
                    break
                unread.append(entry)
        entries: list[_Entry] = []
        size = 0
        for entry in reversed(unread):
            is_enough = entries and entry.start - entries[0].end >= MAX_REPLY_ROWS
            if is_enough or size >= MAX_REPLY_BYTES or (entries and entry.start > entries[-1].end):
                break
            entries.append(entry)
            size += entry.frame.summary.extent.weight_bytes
        return entries


def _weight(frame: Frame) -> int:
    return len(frame.rows) + FRAME_OVERHEAD_BYTES


def _rows(entries: list[_Entry], start: int, end: int) -> bytes:
    table = merge([entry.frame for entry in entries])
    return bytes(to_stream(table.slice(start - entries[0].start, end - start).combine_chunks()))
