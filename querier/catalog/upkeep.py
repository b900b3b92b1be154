"""When to fold and sweep. Queries are right without either, and only faster for them."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from common.catalog.names import StreamName, is_stream_name
from common.cluster.coordination import Coordinator, take_lease
from common.errors import Kind, ServiceError
from common.tasks import attempt, repeat
from querier.catalog.folding import Folder
from querier.catalog.reader import Catalog
from querier.catalog.sweeping import sweep

# Each fold rewrites a day's manifest, so hints gather for this long.
FOLD_HINTED_EVERY_S = 5
FOLD_ALL_EVERY_S = 60  # For the hints that were lost.
SWEEP_EVERY_S = 6 * 3600  # A sweep lists the whole bucket.


class Upkeep:
    def __init__(self, catalog: Catalog, folder: Folder, coordinator: Coordinator) -> None:
        self._catalog = catalog
        self._folder = folder
        self._coordinator = coordinator
        self._hinted: set[StreamName] = set()

    def jobs(self) -> list[Coroutine[Any, Any, None]]:
        return [
            self._listen(),
            repeat("fold commit records", self._fold_hinted, FOLD_HINTED_EVERY_S),
            repeat("fold commit records", self._fold_all, FOLD_ALL_EVERY_S),
            repeat("sweep the bucket", self._sweep_all, SWEEP_EVERY_S),
        ]

    async def _listen(self) -> None:
        async for name in self._coordinator.announced_commits():
            if is_stream_name(name):
                self._hinted.add(StreamName(name))

    async def _fold_hinted(self) -> None:
        names, self._hinted = self._hinted, set()
        for name in names:
            if await take_lease(self._coordinator, f"fold:{name}", FOLD_HINTED_EVERY_S / 2):
                await _tend("fold", self._folder.fold, name)

    async def _fold_all(self) -> None:
        """The other nodes still read each head: they must drop their copies of deleted rows."""
        is_mine = await take_lease(self._coordinator, "fold", FOLD_ALL_EVERY_S / 2)
        verb, job = ("fold", self._folder.fold) if is_mine else ("read", self._catalog.head)
        for name in await asyncio.to_thread(self._catalog.folders):
            await _tend(verb, job, name)

    async def _sweep_all(self) -> None:
        if await take_lease(self._coordinator, "sweep", SWEEP_EVERY_S / 2):
            for name in await asyncio.to_thread(self._catalog.folders):
                await _tend("sweep", lambda name: sweep(self._catalog, name), name)


async def _tend(verb: str, job: Callable[[StreamName], object], name: StreamName) -> None:
    def unless_deleted() -> None:
        try:
            job(name)
        except ServiceError as error:
            if error.kind is not Kind.NOT_FOUND:
                raise

    await attempt(f"{verb} stream {name!r}", asyncio.to_thread(unless_deleted))
