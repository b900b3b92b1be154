"""What this writer has committed to each stream, for its metrics. It is kept across restarts.

These figures describe one ingestor and are best effort. A stream's stats come from the catalog.
"""

import asyncio
import logging
from pathlib import Path

from msgspec import Struct, field

from common import disk
from common.catalog.files import Totals, pooled, total
from common.catalog.head import Head
from common.errors import ServiceError
from common.store import documents

log = logging.getLogger(__name__)

PURGED = ""  # Stands for every incarnation that can no longer be restored.


class StreamUsage(Struct, frozen=True):
    live: tuple[str, ...] = ()  # The incarnations whose rows the stream has now.
    committed: dict[str, Totals] = field(default_factory=dict)  # By incarnation.
    removed: Totals = Totals()  # From the live ones, by retention or a filter.

    @property
    def current(self) -> Totals:
        return total(self.committed.get(name, Totals()) for name in self.live) - self.removed

    @property
    def deleted(self) -> Totals:
        return total(self.committed.values()) - self.current


class _Saved(documents.Document, frozen=True):
    streams: dict[str, StreamUsage]


class Usage:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.streams: dict[str, StreamUsage] = {}
        try:
            self.streams = documents.decode(_Saved, path.read_bytes(), str(path)).streams
        except FileNotFoundError:
            pass
        except ServiceError as error:
            log.warning("metrics start again from zero: %s", error)
        self._saved = dict(self.streams)

    def observe(self, stream: str, incarnation: str) -> None:
        """Note that this incarnation is taking rows."""
        usage = self.streams.get(stream) or StreamUsage()
        if incarnation not in usage.live:
            self.streams[stream] = StreamUsage((incarnation,), usage.committed)

    def follow(self, head: Head, writer: str) -> None:
        """Take up what has been deleted or restored. The head may be a tombstone."""
        if usage := self.streams.get(head.name):
            committed = pooled(
                {name if head.holder_of(name) else PURGED: totals}
                for name, totals in usage.committed.items()
            )
            live = () if head.deleted else head.incarnations
            removed = head.removed.shares.get(writer, Totals())
            self.streams[head.name] = StreamUsage(live, committed, removed)

    def add(self, stream: str, incarnation: str, added: Totals) -> None:
        usage = self.streams.get(stream, StreamUsage((incarnation,)))
        committed = pooled([usage.committed, {incarnation: added}])
        self.streams[stream] = StreamUsage(usage.live, committed, usage.removed)

    async def save(self) -> None:
        streams = dict(self.streams)
        if streams != self._saved:
            data = documents.encode(_Saved(streams))
            await asyncio.to_thread(disk.write_atomically, self._path, data)
            self._saved = streams
