"""Let the rules of a round share their snapshots, as each costs a request to the bucket.

A snapshot that is taken after a window has ended serves every window that ends then.
"""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass, field

from common.catalog.names import StreamName
from querier.catalog.snapshot import Snapshot, Snapshots
from querier.query.time_range import TimeRange

KEEP_S = 10  # Files that a snapshot names may be replaced, and are then deleted after a while.


@dataclass(slots=True)
class _Kept:
    snapshot: Snapshot | None = None
    until: float = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Round:
    def __init__(self) -> None:
        self.kept = defaultdict[tuple[StreamName, int], _Kept](_Kept)


@dataclass(frozen=True, slots=True)
class SharedSnapshots(Snapshots):
    """For one query. If it asks twice, rows have moved since the first, so it gets a new one."""

    round: Round
    given: dict[StreamName, Snapshot] = field(default_factory=dict)

    async def take(self, name: StreamName, span: TimeRange) -> Snapshot:
        kept = self.round.kept[name, span.end]
        async with kept.lock:
            is_stale = kept.snapshot is self.given.get(name) or time.monotonic() > kept.until
            if kept.snapshot is None or is_stale:
                kept.snapshot = await Snapshots.take(self, name, span)
                kept.until = time.monotonic() + KEEP_S
            self.given[name] = kept.snapshot
            return kept.snapshot
