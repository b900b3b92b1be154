"""Remove whatever is due: expired files, replaced files, old trash, and strays after a deletion.

What is due follows from the heads alone, so any query node can do it, and a crash only puts it off.
It goes by the heads that were last read, and an idle bucket gets no requests from it.
"""

import asyncio
from collections import Counter
from itertools import islice

from cachetools import TTLCache
from msgspec.structs import replace

from common.catalog import layout
from common.catalog.files import DataFile
from common.catalog.head import Head
from common.catalog.names import StreamName
from common.clock import DAY
from common.errors import Kind, ServiceError
from common.tasks import attempt, repeat
from querier.catalog.reader import Vanished
from querier.catalog.rewriting import Rewriter
from querier.cluster.peers import Peers
from querier.retention import rules
from querier.retention.caches import Caches
from querier.retention.trash import Trash

MAX_FILES = 10_000  # In one write of the head. More take several.
PARALLEL_STREAMS = 8  # Every stream with a duration loses a day at the same midnight.
RETRY_INTERVALS = 30
MAX_TROUBLED_STREAMS = 10_000


class Reaper:
    def __init__(
        self, rewriter: Rewriter, trash: Trash, peers: Peers, caches: Caches, interval_s: float
    ) -> None:
        self._rewriter = rewriter
        self._catalog = rewriter.folder.catalog
        self._clock = rewriter.clock
        self._trash = trash
        self._peers = peers
        self._caches = caches
        self._interval_s = interval_s
        self._judged: dict[StreamName, tuple[int, int]] = {}  # Nothing had expired in that state.
        self._failed: TTLCache[str, bool] = TTLCache(
            MAX_TROUBLED_STREAMS, RETRY_INTERVALS * interval_s
        )
        self.failures = Counter[str]()  # By stream.

    async def run(self) -> None:
        await repeat("apply retention", self._round, self._interval_s)

    async def _round(self) -> None:
        due = filter(self._may_have_work, self._catalog.heads.all_last_seen())

        async def work() -> None:
            for head in due:
                if not await attempt(f"remove old files of {head.name!r}", self._tend(head)):
                    self._failed[head.name] = True
                    self.failures[head.name] += 1

        await asyncio.gather(*(work() for _ in range(PARALLEL_STREAMS)))

    def _may_have_work(self, head: Head) -> bool:
        return head.name not in self._failed and (self._has_litter(head) or self._is_unjudged(head))

    def _has_litter(self, head: Head) -> bool:
        times = [*head.retired.values(), *(item.expires for item in head.trash), head.sweep_at]
        return any(time is not None and time <= self._clock() for time in times)

    def _is_unjudged(self, head: Head) -> bool:
        return bool(rules.retention_of(head)) and self._judged.get(head.name) != self._state(head)

    def _state(self, head: Head) -> tuple[int, int]:
        return head.revision, self._clock() // DAY

    async def _tend(self, seen: Head) -> None:
        name = seen.name
        try:
            if self._has_litter(seen):
                await asyncio.to_thread(self._clear_litter, name)
            if self._is_unjudged(seen) and (writers := await asyncio.to_thread(self._expire, seen)):
                await self._peers.hint(name, writers)
        except ServiceError as error:
            if error.kind is not Kind.NOT_FOUND and not isinstance(error, Vanished):
                raise
            head = await asyncio.to_thread(self._catalog.heads.read_even_if_deleted, name)
            if head and head.revision == seen.revision:
                raise  # Nobody else has been at it, so something is really missing.

    def _expire(self, head: Head) -> set[str]:
        """Return the writers whose rows went."""
        writers, state = set[str](), self._state(head)
        if self._expired(head, 1):
            while files := self._expired(head := self._catalog.head(head.name), MAX_FILES):
                rewrite = layout.new_rewrite_id(head.incarnation, head.generation)
                self._rewriter.swap(head.name, rewrite, files, [])
                writers.update(*(file.shares for file in files))
        self._judged[head.name] = state
        return writers

    def _expired(self, head: Head, most: int) -> list[DataFile]:
        found = rules.expired(head, self._clock(), lambda date: self._catalog.files(head, [date]))
        return list(islice(found, most))

    def _clear_litter(self, name: StreamName) -> None:
        heads = self._catalog.heads
        head = self._trash.drop_expired(name)
        if self._rewriter.due(head):
            self._caches.forget(self._rewriter.purge(name))
        if (due := head.sweep_at) is not None and due <= self._clock():
            self._trash.sweep(name)
            heads.amend_even_if_deleted(
                name, lambda head: replace(head, sweep_at=None) if head.sweep_at == due else head
            )
        heads.read_even_if_deleted(name)
