"""When to compact.

It goes by the heads that folding last read, so an idle bucket gets no requests from it.
"""

import asyncio
import time
from contextlib import suppress

from cachetools import TTLCache

from common.catalog.files import DataFile
from common.catalog.names import StreamName
from common.cluster.coordination import Coordinator, take_lease
from common.tasks import attempt
from querier.catalog.reader import Vanished
from querier.compaction import policy
from querier.compaction.compactor import Compactor
from querier.compaction.policy import Urge

QUIET_INTERVALS = 60  # A day that has had no new row for this long is merged as far as it can be.
RETRY_INTERVALS = 30
LEASE_INTERVALS = 12
MAX_TROUBLED_DAYS = 10_000


class Schedule:
    def __init__(self, compactor: Compactor, coordinator: Coordinator, interval_s: float) -> None:
        self._compactor = compactor
        self._heads = compactor.catalog.heads
        self._coordinator = coordinator
        self._interval_s = interval_s
        # Each day that is not compact yet, with its number of rows, and since when it has had them.
        self._since: dict[tuple[tuple[StreamName, str], int], float] = {}
        self._failed: TTLCache[tuple[str, str], bool] = TTLCache(
            MAX_TROUBLED_DAYS, RETRY_INTERVALS * interval_s
        )
        self._hurried = asyncio.Event()

    async def run(self) -> None:
        """They take turns by the merge, so a long history to publish holds up no compaction."""
        await asyncio.gather(self._keep_compact(), self._keep_portable())

    def hurry(self) -> None:
        """Somebody is waiting for the files of a published stream."""
        self._hurried.set()

    async def _keep_portable(self) -> None:
        """A day of each stream at a time. One that is left as it was waits for an interval."""
        tried: TTLCache[str, bool] = TTLCache(MAX_TROUBLED_DAYS, self._interval_s)
        while True:
            self._hurried.clear()
            is_idle = True
            for head in self._heads.all_last_seen():
                for date in policy.unportable_dates(head):
                    manifest = head.days[date].manifest
                    if manifest not in tried and (head.name, date) not in self._failed:
                        await self._attempt(head.name, date, Urge.PUBLISHED)
                        tried[manifest], is_idle = True, False
                        break
            if is_idle:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._hurried.wait(), self._interval_s)

    async def _keep_compact(self) -> None:
        while True:
            await asyncio.sleep(self._interval_s)
            heads = self._heads.all_last_seen()
            days = {
                (head.name, date): day.totals.events
                for head in heads
                for date, day in sorted(
                    [item for item in head.days.items() if not item[1].is_compact], reverse=True
                )
            }
            self._since = {
                state: self._since.get(state, time.monotonic()) for state in days.items()
            }
            quiet_since = time.monotonic() - QUIET_INTERVALS * self._interval_s
            for ((name, date), _), since in self._since.items():
                if (name, date) not in self._failed:
                    await self._attempt(
                        name, date, Urge.QUIET if since < quiet_since else Urge.BUSY
                    )

    async def _attempt(self, name: StreamName, date: str, urge: Urge) -> None:
        if not await attempt(f"compact {date} of stream {name!r}", self._compact(name, date, urge)):
            self._failed[name, date] = True

    async def _compact(self, name: StreamName, date: str, urge: Urge) -> None:
        def is_worth_it() -> bool:
            head = self._heads.last_seen(name)  # The days before this one may have taken long.
            if not head or date not in head.days:
                return False
            return any(policy.batches(head, self._compactor.catalog.files(head, [date]), urge))

        with suppress(Vanished):  # Somebody else got there first.
            if await asyncio.to_thread(is_worth_it):
                await self._compactor.compact_day(name, date, urge, self._is_mine)

    async def _is_mine(self, batch: list[DataFile]) -> bool:
        lease = f"compact:{min(file.key for file in batch)}"
        return await take_lease(self._coordinator, lease, LEASE_INTERVALS * self._interval_s)
