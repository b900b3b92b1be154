"""Find every acknowledged row of a stream exactly once.

Rows only move forward: from an ingestor's staging, to a commit record, to a manifest. So we look
in that order, and take each segment from the last place in which we saw it. If something that we
were told of is gone when we come to read it, it has moved on (`Vanished`), and we start again.
"""

import asyncio
from dataclasses import dataclass

from common.catalog import commits
from common.catalog.files import DataFile, Totals, total
from common.catalog.head import Day, EpochState, Head
from common.catalog.layout import SegmentId
from common.catalog.names import StreamName
from common.cluster.peer import EpochStatus, StagedSegment
from common.errors import ServiceError
from querier.catalog.reader import Catalog, Vanished
from querier.cluster.peers import Peers
from querier.query.time_range import TimeRange

MAX_ATTEMPTS = 10


@dataclass(frozen=True, slots=True)
class Staged:
    writer: str
    epoch: str
    segment: StagedSegment


@dataclass(frozen=True, slots=True)
class Snapshot:
    head: Head
    unfolded: list[DataFile]  # Committed, and not yet in a manifest.
    staged: list[Staged]
    silent: dict[str, str]  # Writers that may hold rows of the range and did not answer, and why.

    def parts(self) -> list[tuple[int, int, Totals]]:
        """The whole stream in pieces: the first time, last time and totals of each."""
        pieces: list[Day | DataFile | StagedSegment] = [*self.head.days.values(), *self.unfolded]
        pieces += [staged.segment for staged in self.staged]
        return [(piece.first, piece.last, piece.totals) for piece in pieces]

    @property
    def totals(self) -> Totals:
        return total(totals for _, _, totals in self.parts())

    @property
    def file_count(self) -> int:
        return sum(day.files for day in self.head.days.values()) + len(self.unfolded)


@dataclass(frozen=True, slots=True)
class Snapshots:
    catalog: Catalog
    peers: Peers

    async def take(self, name: StreamName, span: TimeRange) -> Snapshot:
        """Raises `Vanished` only if the stream keeps moving, or its catalog is damaged."""
        # Only the head says whom to ask, yet it must be read last. The last one seen will do to
        # begin with, if it turns out to have named the same writers.
        guess = self.catalog.heads.last_seen(name)
        is_fresh = guess is None
        guess = guess or await asyncio.to_thread(self.catalog.head, name)
        for _ in range(MAX_ATTEMPTS):
            try:
                snapshot = await self._take(guess, span)
            except Vanished as error:
                vanished = error
                guess, is_fresh = await asyncio.to_thread(self.catalog.head, name), True
                continue
            if is_fresh or _states(snapshot.head).items() <= _states(guess).items():
                return snapshot
            guess, is_fresh = snapshot.head, True
        raise vanished

    async def _take(self, guess: Head, span: TimeRange) -> Snapshot:
        statuses: dict[str, EpochStatus] = {}
        failures: dict[str, str] = {}

        async def ask(writer: str) -> None:
            try:
                statuses.update(await self.peers.ingestor(writer).status(guess.name))
            except ServiceError as error:
                failures[writer] = str(error)

        await asyncio.gather(*map(ask, guess.open_writers))
        return await asyncio.to_thread(self._read_bucket, guess, span, statuses, failures)

    def _read_bucket(
        self,
        guess: Head,
        span: TimeRange,
        statuses: dict[str, EpochStatus],
        failures: dict[str, str],
    ) -> Snapshot:
        committed = {epoch_id: status.committed for epoch_id, status in statuses.items()}
        if guess.epochs.keys() - statuses.keys():
            committed = commits.last_listed(self.catalog.store, guess.name) | committed
        head = self.catalog.head(guess.name)

        snapshot, asked = Snapshot(head, [], [], {}), _states(guess)
        for epoch_id, epoch in head.epochs.items():
            unfolded = range(epoch.folded + 1, committed.get(epoch_id, 0) + 1)
            records = self.catalog.records(head.name, [SegmentId(epoch_id, n) for n in unfolded])
            snapshot.unfolded.extend(file for record in records for file in record.files)
            if status := statuses.get(epoch_id):
                snapshot.staged.extend(
                    Staged(epoch.writer, epoch_id, segment)
                    for segment in status.staged
                    if segment.sequence > epoch.folded
                )
            elif epoch.writer in failures and asked.get(epoch_id) is EpochState.OPEN:
                since = max([epoch.received_through, *(r.received_through for r in records)])
                if head.config.time_partition or span.end > since:
                    snapshot.silent[epoch.writer] = failures[epoch.writer]
        return snapshot


def _states(head: Head) -> dict[str, EpochState]:
    return {epoch_id: epoch.state for epoch_id, epoch in head.epochs.items()}
