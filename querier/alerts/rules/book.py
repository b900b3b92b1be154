"""The shards in the bucket, and this node's last sight of them.

That sight only says when to look again. Whatever acts on a shard reads or swaps it first.
"""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from common.clock import SECOND, Clock
from common.store import deployment
from common.store.base import ObjectStore
from common.store.registers import Registers
from common.tasks import attempt
from querier.alerts.rules.draft import Draft
from querier.alerts.rules.state import SHARDS, Entry, Shard

T = TypeVar("T")

PREFIX = deployment.PREFIX + "alerts/"

# The node that makes a change acts on it. Others need to know only in case that node dies.
LOOK_EVERY_S = 60
PAUSE_S = 2  # After a failure, or while another node has the job.
GATHER_S = 1  # Results that come within this time share a write.


class Book:
    def __init__(self, store: ObjectStore, clock: Clock, observe: Callable[[Draft], None]) -> None:
        self._registers = Registers(store, Shard)
        self._clock = clock
        self._observe = observe
        self._writing = [asyncio.Lock() for _ in range(SHARDS)]
        self._changed = [asyncio.Event() for _ in range(SHARDS)]
        self.seen = [Shard()] * SHARDS

    async def read(self, number: int) -> Shard:
        before = self.seen[number]
        shard = await asyncio.to_thread(self._registers.read, _key(number)) or Shard()
        if self.seen[number] is before:  # Or else this may be older than what came meanwhile.
            self._see(number, shard)
        return shard

    async def read_all(self) -> list[Shard]:
        return await asyncio.gather(*map(self.read, range(SHARDS)))

    async def entries(self) -> list[Entry]:
        return [entry for shard in await self.read_all() for entry in shard.entries.values()]

    async def change(self, number: int, edit: Callable[[Draft], T]) -> T:
        """`edit` may run several times, in a thread. The result is that of the run that stuck."""
        runs: list[tuple[Draft, T]] = []

        def apply(shard: Shard | None) -> Shard:
            draft = Draft(shard or Shard(), self._clock())
            runs[:] = [(draft, edit(draft))]
            return draft.finished()

        async with self._writing[number]:
            self._see(number, await asyncio.to_thread(self._registers.update, _key(number), apply))
        [(draft, result)] = runs
        self._observe(draft)
        return result

    async def attend(
        self,
        number: int,
        what: str,
        due: Callable[[Shard, int], int],
        job: Callable[[int], Awaitable[object]],
    ) -> None:
        """Do the job on the shard whenever it is due, for ever."""
        while True:
            now = self._clock()
            wait_s = (due(self.seen[number], now) - now) / SECOND
            if wait_s > 0:
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(wait_s + 0.002, LOOK_EVERY_S)):
                        await self._changed[number].wait()
            elif not await attempt(what, job(number)):
                await asyncio.sleep(PAUSE_S)

    def _see(self, number: int, shard: Shard) -> None:
        self.seen[number] = shard
        self._changed[number].set()
        self._changed[number] = asyncio.Event()


async def in_batches(jobs: Iterable[Coroutine[Any, Any, T]]) -> AsyncGenerator[list[T]]:
    """Run the jobs together, so that a slow one does not hold up the results of the others."""
    pending = set(map(asyncio.create_task, jobs))
    try:
        while pending:
            done, pending = await asyncio.wait(pending, timeout=GATHER_S)
            if done:
                yield [task.result() for task in done]
    finally:
        for task in pending:
            task.cancel()
        await asyncio.gather(*pending, return_exceptions=True)


def _key(number: int) -> str:
    return f"{PREFIX}rules-{number:02}.json"
