"""This writer's unfinished epochs, each with a task that flushes it.

An epoch has its folder before it enters the head, and is in the head before it takes a row. So a
query knows whom to ask for every acknowledged row, and a restart finds every epoch left open.
"""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from common import disk
from common.catalog.head import Epoch, EpochState, Head
from common.catalog.heads import Heads
from common.catalog.layout import new_epoch_id
from common.catalog.names import StreamName
from common.checkpoints import Checkpoint
from common.errors import Kind, ServiceError
from ingestor.decoding.agreement import StreamReplaced
from ingestor.pipeline.flusher import Flusher
from ingestor.wal.epoch import EpochLog
from ingestor.wal.staging import EpochFolder, Staging


class Epochs:
    def __init__(
        self,
        staging: Staging,
        heads: Heads,
        flusher: Flusher,
        state: EpochState,
        checkpoint: Checkpoint,
    ) -> None:
        self._staging = staging
        self._heads = heads
        self._flusher = flusher
        self._state = state
        self._checkpoint = checkpoint
        self._tasks: dict[EpochLog, asyncio.Task[None]] = {}
        self.staged_bytes = 0

    def __iter__(self) -> Iterator[EpochLog]:
        return iter(list(self._tasks))

    def of(self, stream: StreamName) -> list[EpochLog]:
        return [epoch for epoch in self._tasks if epoch.folder.stream == stream]

    async def begin(self, head: Head, now: int) -> tuple[EpochLog, Head]:
        for earlier in self.of(head.name):
            if earlier.fault and not earlier.segments:  # Do not pile up epochs during an outage.
                raise ServiceError(Kind.UNAVAILABLE, str(earlier.fault))
        epoch = EpochLog(self._staging.epoch(head.name, head.incarnation, new_epoch_id()), 0, [])
        await asyncio.to_thread(disk.make_folder, epoch.folder.path)
        try:
            head = await asyncio.to_thread(self._enter, epoch.folder, self._state, now)
        except Exception as error:
            epoch.retired = True  # The write may have landed, so the flusher must close it.
            epoch.fault = error if isinstance(error, ServiceError) else None
            raise
        finally:
            self.adopt(epoch)
        return epoch, head

    async def reopen(self, epoch: EpochLog, head: Head | None) -> None:
        """If an admin gave up on this writer, make queries ask it again."""
        known = head.epochs.get(epoch.folder.epoch) if head else None
        if known and known.state is EpochState.FORGOTTEN:
            await asyncio.to_thread(self._enter, epoch.folder, EpochState.OPEN, 0)

    def adopt(self, epoch: EpochLog) -> None:
        self._grow(epoch.staged.stored_bytes)
        epoch.on_growth = self._grow
        task = self._tasks[epoch] = asyncio.create_task(self._flusher.run(epoch))
        task.add_done_callback(lambda _: self._tasks.pop(epoch))

    async def finish(self, patience_s: float) -> bool:
        """Flush and close every epoch. Return whether that worked in the time given."""
        with suppress(TimeoutError):
            async with asyncio.timeout(patience_s):
                while self._tasks:  # A request that outlasted the drain may begin another.
                    flushing = list(self._tasks.values())
                    await asyncio.gather(*(epoch.seal(retire=True) for epoch in self))
                    await asyncio.wait(flushing)
        return not self._tasks

    def _grow(self, size: int) -> None:
        self.staged_bytes += size

    def _enter(self, folder: EpochFolder, state: EpochState, now: int) -> Head:
        def entered(head: Head | None) -> Head:
            if head is None or folder.incarnation not in head.incarnations:
                raise StreamReplaced
            epoch = head.epochs.get(folder.epoch, Epoch(self._staging.writer, state, now))
            return head.with_epoch(folder.epoch, replace(epoch, state=state))

        head = self._heads.update(folder.stream, entered)
        self._checkpoint("epoch.begun")
        return head
