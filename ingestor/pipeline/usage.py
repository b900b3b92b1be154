"""What this writer has committed to each stream, for its metrics. It is kept across restarts.

These figures describe one ingestor and are best effort. A stream's stats come from the catalog.
"""

import asyncio
import logging
from pathlib import Path

from msgspec import Struct

from common import disk
from common.catalog.files import Totals
from common.errors import ServiceError
from common.store import documents

log = logging.getLogger(__name__)


class StreamUsage(Struct, frozen=True):
    incarnation: str | None = None
    current: Totals = Totals()
    deleted: Totals = Totals()  # What earlier incarnations held.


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

    def observe(self, stream: str, incarnation: str | None) -> None:
        """Note which incarnation is the live one, if any is."""
        usage = self.streams.get(stream)
        if usage and usage.incarnation != incarnation:
            self.streams[stream] = StreamUsage(incarnation, Totals(), usage.deleted + usage.current)

    def add(self, stream: str, incarnation: str, added: Totals) -> None:
        usage = self.streams.get(stream, StreamUsage(incarnation))
        current, deleted = usage.current, usage.deleted
        if usage.incarnation == incarnation:
            current += added
        else:
            deleted += added
        self.streams[stream] = StreamUsage(usage.incarnation, current, deleted)

    async def save(self) -> None:
        streams = dict(self.streams)
        if streams != self._saved:
            data = documents.encode(_Saved(streams))
            await asyncio.to_thread(disk.write_atomically, self._path, data)
            self._saved = streams
