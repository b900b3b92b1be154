"""Changes to a stream as a whole. Each is one write of its head."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from common.catalog.budget import StreamBudget
from common.catalog.head import Head, Retention, new_head
from common.catalog.names import StreamName
from common.catalog.schema import Schema, StreamConfig
from common.clock import Clock
from common.errors import Kind, ServiceError
from querier.catalog.folding import Folder
from querier.catalog.reader import Catalog
from querier.cluster.peers import Peers
from querier.compaction.compactor import Compactor


@dataclass(frozen=True, slots=True)
class StreamAdmin:
    catalog: Catalog
    folder: Folder
    compactor: Compactor
    peers: Peers
    clock: Clock

    async def create(self, name: StreamName, config: StreamConfig, declared: Schema) -> None:
        founded = new_head(name, self.clock(), config, declared)
        head = await asyncio.to_thread(self.catalog.heads.create, founded)
        if head.incarnation != founded.incarnation:
            raise ServiceError(Kind.INVALID, f"stream {name!r} already exists")

    async def reconfigure(self, name: StreamName, change: Callable[[Head], StreamConfig]) -> None:
        await self._amend_for_writers(name, lambda head: replace(head, config=change(head)))

    async def set_budget(self, name: StreamName, budget: StreamBudget) -> None:
        await self._amend_for_writers(name, lambda head: replace(head, budget=budget))

    async def set_retention(self, name: StreamName, retention: Retention | None) -> None:
        def changed(head: Head) -> Head:
            if head.retention == retention:
                return head
            # The new generation stops an expiry that is under way by the old rule.
            return replace(head, retention=retention, generation=head.generation + 1)

        await asyncio.to_thread(self.catalog.heads.amend, name, changed)
        await asyncio.to_thread(self.catalog.heads.read, name)  # Expiry goes by the last one read.

    async def flush(self, name: StreamName) -> None:
        head = await asyncio.to_thread(self.catalog.head, name)
        await asyncio.gather(*(self.peers.ingestor(w).flush(name) for w in head.open_writers))
        await asyncio.to_thread(self.folder.fold, name)

    async def compact(self, name: StreamName) -> None:
        await self.flush(name)
        await self.compactor.compact(name)

    async def _amend_for_writers(self, name: StreamName, change: Callable[[Head], Head]) -> None:
        head = await asyncio.to_thread(self.catalog.heads.amend, name, change)
        await self.peers.tell_writers(head)
