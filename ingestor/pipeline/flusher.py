"""Move sealed segments into the bucket.

Invariant: an acknowledged row is always in a segment on disk or in a committed file. So we upload,
then commit, then delete the segment. The commit record bears the segment's name, which makes
flushing it again a no-op. The segment's receipts are handed to `Claims` before it goes.
"""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from common.catalog import commits
from common.catalog.files import CommitRecord, total
from common.catalog.head import EpochState, Head
from common.catalog.heads import Heads
from common.catalog.parquet import ParquetUploader
from common.checkpoints import Checkpoint
from common.cluster.coordination import Coordinator
from common.errors import Kind, ServiceError
from common.tasks import Threads
from ingestor.decoding.agreement import StreamReplaced
from ingestor.pipeline.claims import Claims
from ingestor.pipeline.usage import Usage
from ingestor.submission import Receipt
from ingestor.wal.epoch import EpochLog
from ingestor.wal.segment import Segment, merge
from ingestor.wal.staging import EpochFolder, Staging

log = logging.getLogger(__name__)

RETRY_S = 1

# A writer closes its epoch in a stream that has gone quiet. Queries then stop asking it, and
# still answer if it dies.
IDLE_EPOCH_S = 600

CONCURRENT_FLUSHES = 2  # Each holds a segment in memory. One can encode while the other uploads.


@dataclass(frozen=True, slots=True)
class Flusher:
    heads: Heads
    uploader: ParquetUploader
    staging: Staging
    claims: Claims
    coordinator: Coordinator
    usage: Usage
    interval_s: float
    checkpoint: Checkpoint
    _threads: Threads = field(default_factory=lambda: Threads("flush", CONCURRENT_FLUSHES))

    async def run(self, epoch: EpochLog) -> None:
        """Flush the epoch's segments as they fall due, and return once it is closed."""
        while True:
            try:
                while epoch.segments or not epoch.retired:
                    await (self._flush(epoch) if epoch.has_sealed else self._seal_when_due(epoch))
                await asyncio.to_thread(self._close, epoch.folder)
                return
            except StreamReplaced:
                await self._discard(epoch)
                return
            except Exception as error:
                if epoch.fault is None:
                    expected = isinstance(error, ServiceError | OSError)
                    message = "cannot flush stream %r, and will keep trying: %s"
                    log.error(message, epoch.folder.stream, error, exc_info=not expected)
                epoch.fault = error
                await asyncio.sleep(RETRY_S)

    async def _seal_when_due(self, epoch: EpochLog) -> None:
        is_idle = epoch.open_since is None
        due = (epoch.open_since or epoch.last_write) + (
            IDLE_EPOCH_S if is_idle else self.interval_s
        )
        if due <= time.monotonic():
            await epoch.seal(retire=is_idle)
        else:
            with suppress(TimeoutError):
                async with asyncio.timeout(due - time.monotonic()):
                    await epoch.changed()

    async def _flush(self, epoch: EpochLog) -> None:
        folder, segment = epoch.folder, epoch.segments[0]
        record, receipts = await self._threads.run(self._commit, folder, segment)
        await self.claims.settle(receipts)
        if epoch.fault:
            log.info("stream %r is being flushed again", folder.stream)
        self.usage.add(folder.stream, folder.incarnation, total(f.totals for f in record.files))
        epoch.mark_committed()
        with suppress(OSError):  # Closing the epoch removes whatever is left.
            await asyncio.to_thread(segment.path.unlink)
        self.checkpoint("flush.deleted")
        await self.coordinator.announce_commit(folder.stream)

    def _commit(self, folder: EpochFolder, segment: Segment) -> tuple[CommitRecord, list[Receipt]]:
        head = self._own(folder, self.heads.read_even_if_deleted(folder.stream))
        frames = self.staging.salvage(segment) if segment.extent else []
        files = []
        if frames:  # An empty or unreadable segment still commits, so the sequence has no gap.
            ingested = sum(frame.summary.extent.totals.ingested_bytes for frame in frames)
            files = list(self.uploader.upload(head, segment.id, merge(frames), ingested))
        self.checkpoint("flush.uploaded")
        record = CommitRecord(files, segment.extent.received if segment.extent else 0)
        commits.commit(self.uploader.store, folder.stream, segment.id, record)
        self.checkpoint("flush.committed")
        return record, [receipt for frame in frames for receipt in frame.summary.receipts]

    def _close(self, folder: EpochFolder) -> None:
        def closed(head: Head) -> Head:
            if folder.incarnation not in head.incarnations:
                return head
            epoch = head.epochs.get(folder.epoch)
            if epoch is None:  # A write that would add it may still be on its way. Outdate it.
                return replace(head, revision=head.revision + 1)
            return head.with_epoch(folder.epoch, replace(epoch, state=EpochState.CLOSED))

        folder.clear()
        if self.heads.read_holder(folder.stream, folder.incarnation):
            self.heads.amend_even_if_deleted(folder.stream, lambda head: head.with_holders(closed))
        self.checkpoint("epoch.closed")
        folder.remove()

    async def _discard(self, epoch: EpochLog) -> None:
        """The stream was purged, and its staged rows go with it."""
        await epoch.seal(retire=True)
        folder, staged = epoch.folder, epoch.staged
        if staged.events:
            log.info("dropping %d rows of the deleted stream %r", staged.events, folder.stream)
        self.usage.add(folder.stream, folder.incarnation, replace(staged, stored_bytes=0))
        while epoch.segments:
            epoch.mark_committed()
        await asyncio.to_thread(folder.remove)

    def _own(self, folder: EpochFolder, head: Head | None) -> Head:
        """Rows are dropped only on proof that their stream was deleted and purged."""
        if head and not (head := head.holder_of(folder.incarnation)):
            raise StreamReplaced
        if not head or folder.epoch not in head.epochs:
            raise ServiceError(
                Kind.UNAVAILABLE,
                f"the head of stream {folder.stream!r} is missing or was rolled back; "
                f"its unflushed rows stay in {folder.path}",
            )
        return head
