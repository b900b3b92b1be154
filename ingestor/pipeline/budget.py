"""Bound the memory that requests in flight may hold, and share it between streams.

The stream that holds the least goes first, and equals take turns. Nobody overtakes the request
whose turn it is, so small ones cannot starve large. On top of the budget lies a reserve, open
only to streams that hold next to nothing: a flood or a few stalled uploads cannot shut those out.
"""

import asyncio
from collections import Counter, OrderedDict, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from common.errors import Kind, ServiceError

# Waiting absorbs a burst, as the sender's upload simply slows down. Overload outlasts this.
PATIENCE_S = 5
RESERVE_SHARE = 0.25  # A stream that holds less than this much of the reserve's size may use it.


class Budget:
    def __init__(
        self,
        size: int,
        patience_s: float | None = PATIENCE_S,
        *,
        reserve: int = 0,
        refusals: Counter[tuple[str, str]] | None = None,
    ) -> None:
        self._patience_s = patience_s
        self._free = size  # Less than 0 while the reserve is in use.
        self._reserve = reserve
        self._refusals = Counter() if refusals is None else refusals
        self._held: dict[str, int] = {}
        self._waiting = OrderedDict[str, deque[tuple[int, asyncio.Future[None]]]]()

    async def take(self, size: int, stream: str = "") -> None:
        if size <= self._free and not self._waiting:
            self._hold(size, stream)
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(stream, deque()).append((size, turn))
        self._hand_out()
        try:
            async with asyncio.timeout(self._patience_s):
                await turn
        except BaseException as error:
            if not turn.cancelled():  # Its turn came at that very moment.
                self._hold(-size, stream)
            self._hand_out()  # Those behind may fit now.
            if not isinstance(error, TimeoutError):
                raise
            self._refusals[stream, "memory"] += 1
            message = "this ingestor is overloaded; retry shortly"
            raise ServiceError(Kind.UNAVAILABLE, message) from None

    @asynccontextmanager
    async def holding(self, size: int, stream: str = "") -> AsyncIterator[None]:
        await self.take(size, stream)
        try:
            yield
        finally:
            self.give(size, stream)

    def shrink(self, taken: int, needed: int, stream: str = "") -> int:
        self.give(taken - needed, stream)
        return needed

    def give(self, size: int, stream: str = "") -> None:
        if size:
            self._hold(-size, stream)
            if self._waiting:
                self._hand_out()

    def _hold(self, size: int, stream: str) -> None:
        self._free -= size
        if held := self._held.pop(stream, 0) + size:
            self._held[stream] = held

    def _hand_out(self) -> None:
        held, waiting = self._held, self._waiting
        while waiting:
            stream = next((each for each in waiting if each not in held), None)
            stream = min(waiting, key=held.__getitem__) if stream is None else stream
            size, turn = waiting[stream][0]
            if not turn.cancelled():
                is_modest = held.get(stream, 0) < self._reserve * RESERVE_SHARE
                if size > self._free + (self._reserve if is_modest else 0):
                    return
                self._hold(size, stream)
                turn.set_result(None)
                waiting.move_to_end(stream)
            waiting[stream].popleft()
            if not waiting[stream]:
                del waiting[stream]
