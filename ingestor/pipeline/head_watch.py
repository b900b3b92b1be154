"""A writer's view of one stream's head: fresh enough to notice a delete, and cheap when busy."""

import asyncio
import time
from collections.abc import Callable

from common.catalog.head import HEAD_TRUST_S, Head, new_head
from common.catalog.heads import Heads
from common.catalog.names import StreamName, no_such_stream
from common.clock import Clock

# When the bucket is down or slow, ingest carries on with the head that it has.
REFRESH_PATIENCE_S = 1

_Fetch = Callable[[], Head | None]


class HeadWatch:
    def __init__(self, name: StreamName, heads: Heads, clock: Clock) -> None:
        self._name = name
        self._heads = heads
        self._clock = clock
        self._head: Head | None = None
        self._trusted_until = 0.0
        self._reading: asyncio.Task[Head | None] | None = None  # Shared by all who wait for it.

    async def current(self, *, create: bool) -> Head:
        head = self._head
        if head is None or time.monotonic() > self._trusted_until:
            head = await self._refresh(lambda: self._heads.read(self._name))
        while head is None and create:
            head = await self._refresh(self._found)
        if head is None:
            raise no_such_stream(self._name)
        return head

    def distrust(self) -> None:
        """Forget the head, and any read of it that is under way."""
        self._head = self._reading = None

    def advance(self, written: Head) -> None:
        """Take up a head that this writer has just written. That renews no trust."""
        self._reading = None
        if self._head and self._head.incarnation == written.incarnation:
            self._head = written

    async def _refresh(self, fetch: _Fetch) -> Head | None:
        if self._reading is None:
            self._reading = asyncio.create_task(self._fetch(fetch))
            self._reading.add_done_callback(lambda task: task.cancelled() or task.exception())
        reading = self._reading
        if stale := self._head:
            await asyncio.wait([reading], timeout=REFRESH_PATIENCE_S)
            if not reading.done() or reading.exception():
                self._trusted_until = time.monotonic() + HEAD_TRUST_S
                return stale
        return await asyncio.shield(reading)

    async def _fetch(self, fetch: _Fetch) -> Head | None:
        asked_at = time.monotonic()
        try:
            head = await asyncio.to_thread(fetch)
            if self._reading is asyncio.current_task():
                self._head, self._trusted_until = head, asked_at + HEAD_TRUST_S
            return head
        finally:
            if self._reading is asyncio.current_task():
                self._reading = None

    def _found(self) -> Head:
        return self._heads.create(new_head(self._name, self._clock()))
