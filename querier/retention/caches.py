"""Drop this node's own copies of deleted rows, whichever node deleted them.

No answer depends on this, as a cache is only ever asked for files that the head lists. A query
under way may still read the old files and leave new copies, so each stream is cleared twice: at
once, and again when every such query has ended.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from common.catalog.head import Head
from common.catalog.names import StreamName
from common.errors import ServiceError
from common.store.documents import Unreadable
from common.tasks import repeat
from querier.catalog.rewriting import Rewriter, objects_of
from querier.hot import names
from querier.hot.tier import HotTier
from querier.query.execution import Means


class _Cleared(NamedTuple):
    state: tuple[str | None, int]
    again_at: int | None


class Caches:
    def __init__(self, means: Means, hot_tier: HotTier, rewriter: Rewriter) -> None:
        self._means = means
        self._catalog = means.catalog
        self._hot_tier = hot_tier
        self._clock = rewriter.clock
        self._grace = rewriter.grace
        self._cleared: dict[StreamName, _Cleared] = {}

    async def run(self, interval_s: float) -> None:
        async def catch_up() -> None:
            await self._clear(self._catalog.heads.all_last_seen())

        await repeat("drop copies of deleted rows", catch_up, interval_s)

    async def clear(self, name: StreamName) -> None:
        if head := await asyncio.to_thread(self._catalog.heads.read_even_if_deleted, name):
            await self._clear([head])

    def forget(self, keys: Iterable[str]) -> None:
        self._hot_tier.forget(map(names.object_prefix, keys))

    async def _clear(self, heads: list[Head]) -> None:
        partials, now = self._means.partials, self._clock()
        partials.expire()
        self._means.unflushed.expire()
        due = [head for head in heads if self._is_due(head, now)]
        if not due:
            return
        folders = {head.name for head in due}
        for key, remembered in list(partials.items()):
            if any(k.partition("/")[0] in folders for ks in remembered.files.values() for k in ks):
                partials.pop(key, None)
        for head in await asyncio.to_thread(self._clear_files, due):
            last = self._cleared.get(head.name)
            has_lost = last.state != _state(head) if last else bool(head.retired or head.sweep_at)
            again_at = now + self._grace if has_lost else None
            self._cleared[head.name] = _Cleared(_state(head), again_at)

    def _is_due(self, head: Head, now: int) -> bool:
        last = self._cleared.get(head.name)
        if last is None or last.state != _state(head):
            return True
        return last.again_at is not None and last.again_at <= now

    def _clear_files(self, heads: list[Head]) -> list[Head]:
        """Return those that are done. The others have changed, and are tried again."""
        held = defaultdict(set)
        for name in self._hot_tier.held():
            held[names.stream_of(name)].add(name)
        done, unlisted = [], set[str]()
        for head in heads:
            own = held[names.stream_prefix(head.name)]
            try:
                self._strike_listed(head, own)
            except ServiceError:
                with suppress(Unreadable):
                    if self._catalog.heads.read_even_if_deleted(head.name) != head:
                        continue
            unlisted |= own  # If its catalog is damaged, that is whatever was left.
            done.append(head)
        self._hot_tier.forget(unlisted)
        self._catalog.forget_outdated(done)
        return done

    def _strike_listed(self, head: Head, held: set[str]) -> None:
        for date in sorted(head.days, reverse=True):
            if not held:
                break
            listed = objects_of(self._catalog.files(head, [date]))
            held.difference_update(map(names.object_prefix, listed))


def _state(head: Head) -> tuple[str | None, int]:
    return None if head.deleted else head.incarnation, head.removed.totals.events
