"""Changes to a stream as a whole. Each is one write of its head."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from common.catalog.budget import StreamBudget
from common.catalog.head import HEAD_TRUST_S, Head, new_head
from common.catalog.names import StreamName
from common.catalog.schema import Schema, StreamConfig
from common.checkpoints import Checkpoint
from common.clock import Clock
from common.errors import Kind, ServiceError
from common.tasks import attempt
from querier.catalog.folding import Folder
from querier.catalog.reader import Catalog
from querier.catalog.sweeping import sweep
from querier.cluster.peers import Peers
from querier.compaction.compactor import Compactor
from querier.hot.tier import HotTier


@dataclass(frozen=True, slots=True)
class StreamAdmin:
    catalog: Catalog
    folder: Folder
    compactor: Compactor
    hot_tier: HotTier
    peers: Peers
    clock: Clock
    checkpoint: Checkpoint

    async def create(self, name: StreamName, config: StreamConfig, declared: Schema) -> None:
        founded = new_head(name, self.clock(), config, declared)
        head = await asyncio.to_thread(self.catalog.heads.create, founded)
        if head.incarnation != founded.incarnation:
            raise ServiceError(Kind.INVALID, f"stream {name!r} already exists")

    async def reconfigure(self, name: StreamName, change: Callable[[Head], StreamConfig]) -> None:
        head = await asyncio.to_thread(
            self.catalog.heads.amend, name, lambda head: replace(head, config=change(head))
        )
        await self._tell_writers(head)

    async def set_budget(self, name: StreamName, budget: StreamBudget) -> None:
        amend = self.catalog.heads.amend
        head = await asyncio.to_thread(amend, name, lambda head: replace(head, budget=budget))
        await self._tell_writers(head)

    async def delete(self, name: StreamName) -> None:
        doomed = await asyncio.to_thread(self.catalog.head, name)

        def tombstone(head: Head | None) -> Head:
            nonlocal doomed
            if head and head.incarnation != doomed.incarnation:
                return head  # Ours is gone, and the stream has been created again.
            doomed = head or doomed
            return replace(
                doomed,
                deleted=True,
                config=StreamConfig(),
                schema=(),
                epochs={},
                days={},
                retired={},
            )

        await asyncio.to_thread(self.catalog.heads.update, name, tombstone)
        self.checkpoint("delete.marked")
        await self._tell_writers(doomed)
        # The stream is gone either way. What this misses, the next sweep removes.
        await attempt(f"purge stream {name!r}", asyncio.to_thread(sweep, self.catalog, name))
        await attempt("clear the hot tier", asyncio.to_thread(self.hot_tier.forget, name))

    async def flush(self, name: StreamName) -> None:
        head = await asyncio.to_thread(self.catalog.head, name)
        await asyncio.gather(*(self.peers.ingestor(w).flush(name) for w in head.open_writers))
        await asyncio.to_thread(self.folder.fold, name)

    async def compact(self, name: StreamName) -> None:
        await self.flush(name)
        await self.compactor.compact(name)

    async def _tell_writers(self, head: Head) -> None:
        """Return once no ingestor will acknowledge a row by a head older than the present one."""
        writers = {e.writer for e in head.epochs.values() if e.state.is_active}
        trust_runs_out = asyncio.get_running_loop().time() + HEAD_TRUST_S
        calls = (self.peers.ingestor(writer).refresh(head.name) for writer in writers)
        if not all(await asyncio.gather(*(attempt("tell a writer", call) for call in calls))):
            await asyncio.sleep(trust_runs_out - asyncio.get_running_loop().time())
