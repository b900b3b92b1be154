"""Delete a stream so that it can be restored, restore it, or purge it.

Each is one write of the head, so a crash leaves the stream either here or there, and whole. No file
moves. The sweeper spares what the trash lists, and removes it once it is purged.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from common.catalog import commits
from common.catalog.files import total
from common.catalog.head import Head, Trashed
from common.catalog.names import StreamName
from common.catalog.schema import StreamConfig
from common.clock import SECOND, rfc3339
from common.errors import Kind, ServiceError, excerpt
from common.store.documents import Unreadable
from common.tasks import attempt
from querier.catalog.reader import PARALLEL_READS, Catalog, Vanished, retried
from querier.catalog.rewriting import Rewriter
from querier.catalog.sweeping import sweep
from querier.cluster.peers import Peers
from querier.retention import ledgers
from querier.retention.caches import Caches
from querier.retention.reunion import reunited

MAX_PER_NAME = 16  # They are all in the head, which every writer reads.
LAST_FLUSH_S = 5


class DeletedStream(Struct, rename="camel"):
    name: str
    id: str
    deleted_at: str
    expires_at: str
    events: int
    stored_bytes: int


@dataclass(frozen=True, slots=True)
class Trash:
    rewriter: Rewriter
    peers: Peers
    caches: Caches
    window_s: float

    @property
    def _catalog(self) -> Catalog:
        return self.rewriter.folder.catalog

    async def delete(self, name: StreamName, *, purge: bool) -> int | None:
        """Return the time until which it can be restored."""
        doomed = await asyncio.to_thread(self._catalog.head, name)
        keep_for = 0 if purge else int(self.window_s * SECOND)

        def deleted(head: Head) -> Head:
            nonlocal doomed
            if head.deleted or head.incarnation != doomed.incarnation:
                return head  # Ours is gone, and the stream may have been created again.
            doomed = head
            return self._tombstone(head, keep_for)

        head = await asyncio.to_thread(self._catalog.heads.amend_even_if_deleted, name, deleted)
        self.rewriter.folder.checkpoint("delete.marked")
        await self._announce(doomed)
        if not keep_for:
            await self._remove_files(name, [doomed])
        kept = (item for item in head.trash if item.head.incarnation == doomed.incarnation)
        return next((item.expires for item in kept), None)

    async def contents(self, may_see: Callable[[str], bool]) -> list[DeletedStream]:
        heads, now = await asyncio.to_thread(self._catalog.all_heads), self.rewriter.clock()
        slots = asyncio.Semaphore(PARALLEL_READS)

        async def describe(item: Trashed) -> DeletedStream:
            async with slots:
                return await asyncio.to_thread(self._describe, item)

        items = [i for head in heads if may_see(head.name) for i in head.trash if i.expires > now]
        return await asyncio.gather(*map(describe, items))

    async def restore(self, name: StreamName, wanted: str | None, *, displace: bool) -> str:
        """Return the id of the one that was restored."""
        folder, litter = self.rewriter.folder, set[str]()
        former = await asyncio.to_thread(self._read, name)
        chosen = self._find(former, wanted)[-1].head.incarnation

        def restored(head: Head) -> Head:
            nonlocal former
            former, [item] = head, self._find(head, chosen)
            head = replace(head, trash=tuple(other for other in head.trash if other is not item))
            if not head.deleted and not displace:
                return reunited(folder, head, item.head, litter)
            if not head.deleted:
                head = self._tombstone(head, item.expires - item.deleted_at)
            # The uploads of a rewrite from before the deletion may have been swept.
            return replace(item.head, generation=item.head.generation + 1).in_place_of(head)

        amend = self._catalog.heads.amend_even_if_deleted
        head = await asyncio.to_thread(retried, lambda: amend(name, restored))
        folder.checkpoint("restore.marked")
        await attempt("remove old manifests", asyncio.to_thread(folder.tidy, head, litter))
        await self._announce(former)
        return chosen

    async def purge(self, name: StreamName, wanted: str | None) -> list[str]:
        """Return the ids of those that were purged."""
        doomed = [
            item.head for item in self._find(await asyncio.to_thread(self._read, name), wanted)
        ]
        ids = [head.incarnation for head in doomed]

        def purged(head: Head) -> Head:
            kept = tuple(item for item in head.trash if item.head.incarnation not in ids)
            if len(head.trash) - len(kept) < len(ids):
                raise ServiceError(Kind.CONFLICT, f"the trash of {name!r} has just changed; retry")
            return self._to_be_swept(replace(head, trash=kept))

        await asyncio.to_thread(self._catalog.heads.amend_even_if_deleted, name, purged)
        await self._remove_files(name, doomed)
        return ids

    def drop_expired(self, name: StreamName) -> Head:
        def dropped(head: Head) -> Head:
            now = self.rewriter.clock()
            kept = tuple(item for item in head.trash if item.expires > now)
            return head if kept == head.trash else replace(head, trash=kept, sweep_at=now)

        return self._catalog.heads.amend_even_if_deleted(name, dropped)

    def sweep(self, name: StreamName) -> None:
        sweep(self._catalog, name)
        ledgers.drop_orphans(self._catalog.store, self._catalog.heads, name)

    def _tombstone(self, head: Head, keep_for: int) -> Head:
        now, trash = self.rewriter.clock(), list(head.trash)
        if keep_for:
            if len(trash) >= MAX_PER_NAME:
                trash.remove(min(trash, key=lambda item: self._describe(item).events))
            kept = replace(head, trash=(), sweep_at=None, retired={}, writes=())
            trash.append(Trashed(kept, now, now + keep_for))
        bare = Head(head.name, head.incarnation, head.created, StreamConfig(), (), deleted=True)
        return self._to_be_swept(replace(bare, trash=tuple(trash)))

    def _to_be_swept(self, head: Head) -> Head:
        """By then the queries and uploads that are under way have ended."""
        return replace(head, sweep_at=self.rewriter.clock() + self.rewriter.grace)

    def _read(self, name: StreamName) -> Head:
        if head := self._catalog.heads.read_even_if_deleted(name):
            return head
        raise ServiceError(Kind.NOT_FOUND, f"the trash has no stream {name!r}")

    def _find(self, head: Head, wanted: str | None) -> list[Trashed]:
        found = [item for item in head.trash if wanted in (None, item.head.incarnation)]
        if found := [item for item in found if item.expires > self.rewriter.clock()]:
            return found
        which = f" with the id {excerpt(wanted)}" if wanted is not None else ""
        raise ServiceError(Kind.NOT_FOUND, f"the trash has no stream {head.name!r}{which}")

    def _describe(self, item: Trashed) -> DeletedStream:
        head, held = item.head, item.head.folded
        if head.epochs:
            segments = commits.unfolded(head, commits.last_listed(self._catalog.store, head.name))
            with suppress(Vanished, Unreadable):  # Just restored or purged, or else damaged.
                records = self._catalog.records(head.name, segments)
                held += total(file.totals for record in records for file in record.files)
        times = rfc3339(item.deleted_at), rfc3339(item.expires)
        return DeletedStream(head.name, head.incarnation, *times, held.events, held.stored_bytes)

    async def _announce(self, former: Head) -> None:
        await self.peers.tell_writers(former)
        await attempt("tell the ingestors", self.peers.hint(former.name))
        await attempt("clear the hot tier", self.caches.clear(former.name))

    async def _remove_files(self, name: StreamName, purged: list[Head]) -> None:
        """What this misses goes at `sweep_at`. Commits under way get a moment to land first."""
        writers = {writer for head in purged for writer in head.open_writers}
        flushes = (self.peers.ingestor(writer).flush(name) for writer in writers)
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*flushes, return_exceptions=True), LAST_FLUSH_S)
        await attempt(f"purge stream {name!r}", asyncio.to_thread(self.sweep, name))
