"""A writer's view of one stream's head: fresh enough to notice a delete, and cheap when busy."""

import asyncio
import time
from contextlib import suppress

from common.catalog.head import HEAD_TRUST_S, Head, Heads, new_head
from common.catalog.names import StreamName, no_such_stream
from common.clock import Clock
from common.store.base import StoreError

# When the bucket is down or slow, ingest carries on with the head that it has.
REFRESH_PATIENCE_S = 1


class HeadWatch:
    def __init__(self, name: StreamName, heads: Heads, clock: Clock) -> None:
        self._name = name
        self._heads = heads
        self._clock = clock
        self._head: Head | None = None
        self._trusted_until = 0.0
        self._reading = asyncio.Lock()

    def trusted(self) -> Head | None:
        """The head, if it may be used without asking the bucket."""
        if self._head is None or time.monotonic() > self._trusted_until:
            return None
        seen = self._heads.last_seen(self._name)  # Decoding adds columns to it.
        if seen and seen.incarnation == self._head.incarnation:
            self._head = max(self._head, seen, key=lambda head: head.revision)
        return self._head

    async def current(self, *, create: bool) -> Head:
        async with self._reading:
            if not (head := self.trusted()):
                asked_at = time.monotonic()
                head = self._head = await self._read(create)
                self._trusted_until = asked_at + HEAD_TRUST_S
        if head is None:
            raise no_such_stream(self._name)
        return head

    async def distrust(self) -> None:
        """Forget the head. The lock keeps a read that is under way from bringing it back."""
        async with self._reading:
            self._head = None

    async def _read(self, create: bool) -> Head | None:
        if self._head:
            with suppress(StoreError, TimeoutError):
                async with asyncio.timeout(REFRESH_PATIENCE_S):
                    self._head = await asyncio.to_thread(self._heads.read, self._name)
        if self._head:
            return self._head
        if not create:
            return await asyncio.to_thread(self._heads.read, self._name)
        founded = new_head(self._name, self._clock())
        return await asyncio.to_thread(self._heads.update, self._name, lambda h: h or founded)
