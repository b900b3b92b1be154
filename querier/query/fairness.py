"""Share the workers between users, so that no user's queries keep another's waiting for long.

1. A free worker goes to the user who holds the fewest, and among those to the longest unserved.
2. The last free one is kept for a user who was here lately, and holds fewer than the one who asks.
3. A user who still goes unserved is given the newest worker of whoever holds at least two more.
4. When each worker has a user of its own, the rest take turns with the newest. A query's turn is
   longer by the time that it has lost, or two long ones would stop each other for ever.

So a lone user has them all, and whoever has the oldest keeps at least one.
"""

import asyncio
import math
import time
from collections import Counter, OrderedDict, deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import islice

from common.errors import Kind, ServiceError
from querier.query.interruption import Interruption

LATELY_S = 60
EVICT_AFTER_S = 1.0  # Most queries end sooner, and free a worker with no work lost.
SENDING_FACTOR = 10  # A query that is sending rows cannot begin again, so it is spared for longer.
ONLY_WORKER_FACTOR = 10  # And so is a user's only query.
MAX_WAITING = 1000  # For each user.


class Evicted(ServiceError):
    def __init__(self) -> None:
        super().__init__(
            Kind.UNAVAILABLE,
            "another user needed a worker, and your queries held more than their share; "
            "run fewer at once, or raise P_QUERY_WORKERS",
        )


@dataclass(eq=False, slots=True)
class Turn:
    user: str
    asked_at: float
    granted: asyncio.Future[None]
    lost_s: float  # In earlier turns of the same query.
    granted_at: float = math.inf
    eviction: Interruption = field(default_factory=Interruption)
    is_sending: Callable[[], bool] = lambda: False


class Turns:
    def __init__(self, size: int, evict_after_s: float = EVICT_AFTER_S) -> None:
        self._size = size
        self._evict_after_s = evict_after_s
        self._holding: list[Turn] = []  # The oldest first.
        self._held = Counter[str]()
        self._waiting = OrderedDict[str, deque[Turn]]()  # The longest unserved first.
        self._served = OrderedDict[str, float]()  # When each user last was, the earliest first.
        self._timer: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def take(self, user: str, lost_s: float = 0) -> AsyncIterator[Turn]:
        queue = self._waiting.setdefault(user, deque())
        if len(queue) >= MAX_WAITING:
            message = f"you have {MAX_WAITING} queries waiting for a worker; retry when some end"
            raise ServiceError(Kind.UNAVAILABLE, message)
        turn = Turn(user, time.monotonic(), asyncio.get_running_loop().create_future(), lost_s)
        queue.append(turn)
        try:
            self._hand_out()
            await turn.granted
            yield turn
        finally:
            if turn in self._holding:
                self._holding.remove(turn)
                self._held -= Counter([user])
                self._send_to_back(user)
            else:
                self._dequeue(turn)
            self._hand_out()

    def _hand_out(self) -> None:
        now = time.monotonic()
        while self._served and next(iter(self._served.values())) < now - LATELY_S:
            self._served.popitem(last=False)
        while self._waiting and len(self._holding) < self._size:
            turn = self._next()
            if len(self._holding) == self._size - 1 and self._is_ahead(turn.user):
                break
            self._dequeue(turn)
            self._send_to_back(turn.user)
            self._holding.append(turn)
            self._held[turn.user] += 1
            self._served[turn.user] = turn.granted_at = now
            self._served.move_to_end(turn.user)
            if not turn.granted.cancelled():  # If it is, its task is about to give the turn back.
                turn.granted.set_result(None)
        if self._waiting and not self._timer:
            self._timer = asyncio.get_running_loop().call_later(
                self._evict_after_s / 4, self._check
            )

    def _next(self) -> Turn:
        first = islice(self._waiting, self._size + 1)  # One of so many users holds none.
        return self._waiting[min(first, key=self._held.__getitem__)][0]

    def _send_to_back(self, user: str) -> None:
        if user in self._waiting:
            self._waiting.move_to_end(user)

    def _is_ahead(self, user: str) -> bool:
        held = self._held[user]
        return held > 0 and any(self._held[other] < held for other in self._served)

    def _dequeue(self, turn: Turn) -> None:
        self._waiting[turn.user].remove(turn)
        if not self._waiting[turn.user]:
            del self._waiting[turn.user]

    def _check(self) -> None:
        self._timer = None
        self._hand_out()
        if self._waiting and not any(turn.eviction.cause for turn in self._holding):
            self._evict_for(self._next())

    def _evict_for(self, waiter: Turn) -> None:
        now = time.monotonic()
        unserved_s = now - max(waiter.asked_at, self._served.get(waiter.user, -math.inf))
        excess = [
            turn
            for turn in reversed(self._holding)
            if self._held[turn.user] >= self._held[waiter.user] + 2
            and unserved_s >= self._evict_after_s * (SENDING_FACTOR if turn.is_sending() else 1)
            and turn.eviction.is_possible
        ]
        if len(self._held) == self._size and waiter.user not in self._held:
            may_restart = [turn for turn in self._holding[1:] if not turn.is_sending()]
            excess = [
                turn
                for turn in may_restart[-1:]
                if unserved_s >= self._evict_after_s
                and now - turn.granted_at >= self._evict_after_s * ONLY_WORKER_FACTOR + turn.lost_s
            ]
        if excess:
            newest = min(excess, key=lambda turn: (turn.is_sending(), -self._held[turn.user]))
            newest.eviction.interrupt(Evicted())
