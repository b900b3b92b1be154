"""The ingestor: takes batches, keeps its promises about them, and answers to query nodes."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace

from common.catalog.head import EpochState, Head, new_head
from common.catalog.heads import Heads
from common.catalog.names import StreamName
from common.catalog.parquet import ParquetUploader
from common.catalog.schema import Schema, StreamConfig
from common.checkpoints import Checkpoint
from common.clock import LATEST, Clock
from common.cluster.coordination import Coordinator
from common.cluster.peer import EpochStatus, RowsRequest, TailRequest, TailRows
from common.errors import Kind, ServiceError
from common.settings import Settings
from common.store.documents import Unreadable
from common.store.impatient import ImpatientStore
from common.tasks import Threads, attempt, repeat, running
from ingestor.decoding.agreement import Agreement
from ingestor.decoding.decoder import Decoder
from ingestor.pipeline.admission import Admission
from ingestor.pipeline.claims import Claims, fingerprint
from ingestor.pipeline.epochs import Epochs
from ingestor.pipeline.flusher import Flusher
from ingestor.pipeline.head_watch import HeadWatch
from ingestor.pipeline.recovery import recover
from ingestor.pipeline.usage import Usage
from ingestor.pipeline.writer import Logged, StreamWriter, Workshop
from ingestor.refused import Refusals, Refused
from ingestor.submission import JSON_SOURCE, Outcome, Receipt, Reply, Submission
from ingestor.wal.epoch import EpochLog
from ingestor.wal.frames import Frame, to_stream
from ingestor.wal.segment import Segment, merge
from ingestor.wal.staging import EpochFolder, Staging

BUCKET_ACK_INTERVAL_S = 0.25
COMMIT_PATIENCE_S = 20  # How long a caller waits for the next commit before it gets a 503.
DRAIN_PATIENCE_S = 18
SAVE_USAGE_EVERY_S = 5
FOLLOW_REMOVALS_EVERY_S = 600  # In case a query node could not tell this ingestor.
CONCURRENT_READS = 2  # For queries. Each may hold a whole segment.


class Ingestor:
    def __init__(
        self,
        settings: Settings,
        staging: Staging,
        uploader: ParquetUploader,
        coordinator: Coordinator,
        clock: Clock,
        checkpoint: Checkpoint,
    ) -> None:
        self._store = uploader.store
        self._heads = Heads(uploader.store)
        self._quick_heads = Heads(ImpatientStore(uploader.store))  # For requests that wait.
        self._checkpoint = checkpoint
        self._acks_from_bucket = settings.ack == "bucket"
        self._claims = Claims(coordinator, staging.writer, settings)
        self._writers: dict[StreamName, StreamWriter] = {}
        self._reading = Threads("read", CONCURRENT_READS)
        self.staging = staging
        self.idempotency_window_s = settings.idempotency_window
        self.overflowed = Counter[str]()  # Events with keys in the overflow column, by stream.
        self.throttled = Counter[tuple[str, str]]()  # Requests, by stream and by which budget.
        self.refusals = Refusals(self.open, self.write, clock)
        self.usage = Usage(staging.root / "usage.json")
        interval_s = BUCKET_ACK_INTERVAL_S if self._acks_from_bucket else settings.flush_interval
        flusher = Flusher(
            self._heads,
            uploader,
            staging,
            self._claims,
            coordinator,
            self.usage,
            interval_s,
            checkpoint,
        )
        state = EpochState.DIRECT if self._acks_from_bucket else EpochState.OPEN
        self.epochs = Epochs(staging, self._quick_heads, flusher, state, checkpoint)

        def new_decoder() -> Decoder:
            limit = settings.dataset_field_count_limit
            agreement = Agreement(self._quick_heads, limit, self.overflowed, checkpoint)
            return Decoder(agreement, settings.max_flatten_level)

        admission = Admission(settings, self.epochs, self.usage, self.throttled)
        self._shop = Workshop(self.epochs, new_decoder, admission, clock, checkpoint)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Recover what the last run left. On the way out, flush everything."""
        for folder in self.staging.epochs():
            await self._recover(folder)
        saving = repeat("save usage", self.usage.save, SAVE_USAGE_EVERY_S)
        following = repeat("follow removals", self._follow_all, FOLLOW_REMOVALS_EVERY_S)
        async with running(self._claims.keep_beating(), saving, following):
            yield
            is_drained = await self.epochs.finish(DRAIN_PATIENCE_S)
        await attempt("save usage", self.usage.save())
        if not is_drained:
            raise ServiceError(
                Kind.UNAVAILABLE,
                f"stopped with unflushed rows in {self.staging.root}; "
                "keep that directory and start again, and they will be flushed",
            )

    async def ingest(self, stream: StreamName, submission: Submission) -> Reply:
        """Store JSON events as they were sent, and keep those that are refused."""
        outcome = await self._submit(stream, submission)
        if isinstance(outcome, Reply):
            return outcome
        if outcome.refusals:
            refused = [Refused(r.position, r.reason, r.data, r.data) for r in outcome.refusals]
            # The reply names them either way, so the good rows' success does not hang on this.
            await self.refusals.keep(stream, JSON_SOURCE, submission, refused)
        return outcome.reply

    async def write(self, stream: StreamName, submission: Submission) -> Reply:
        """Store JSON events. Those that are refused are the caller's to keep."""
        outcome = await self._submit(stream, submission)
        return outcome if isinstance(outcome, Reply) else outcome.reply

    async def check_rate(self, stream: StreamName) -> None:
        """Refuse a request that is over its stream's rate, before work is spent on reading it."""
        try:
            if writer := self._writers.get(stream):
                await writer.check_rate()
        except ServiceError as error:
            if error.kind is not Kind.NOT_FOUND:  # The request may found the stream anew.
                raise

    async def open(self, stream: StreamName, config: StreamConfig | None, declared: Schema) -> Head:
        """The stream's head. Given a config, a stream that does not exist is founded with it."""
        try:
            writer = self._writers.get(stream) or await self._new_writer(stream, create=False)
            return await writer.head(create=False)
        except ServiceError as error:
            if error.kind is not Kind.NOT_FOUND or config is None:
                raise
        founded = new_head(stream, self._shop.clock(), config, declared)
        return await asyncio.to_thread(self._quick_heads.create, founded)

    async def status(self, stream: StreamName) -> dict[str, EpochStatus]:
        return {epoch.folder.epoch: epoch.status() for epoch in self.epochs.of(stream)}

    async def rows(self, stream: StreamName, request: RowsRequest) -> bytes | None:
        for epoch in self.epochs.of(stream):
            for segment in epoch.segments:
                if segment.id == (request.epoch, request.sequence):
                    return await self._reading.run(_read_rows, segment, request)
        return None

    async def tail(self, stream: StreamName, request: TailRequest) -> TailRows:
        return await self._shop.recent.read(request)

    async def flush(self, stream: StreamName) -> None:
        for epoch in self.epochs.of(stream):
            await _committed(epoch, await epoch.seal())

    async def refresh(self, stream: StreamName) -> None:
        if writer := self._writers.get(stream):
            writer.watch.distrust()
        head = await self._follow(stream)
        for epoch in self.epochs.of(stream):
            if not head or head.deleted or epoch.folder.incarnation != head.incarnation:
                await epoch.seal(retire=True)

    async def _follow(self, stream: StreamName) -> Head | None:
        """Stop counting, and keeping for tails, the rows that have been deleted."""
        if head := await asyncio.to_thread(self._heads.read_even_if_deleted, stream):
            self.usage.follow(head, self.staging.writer)
            if through := LATEST if head.deleted else head.erased_through:
                self._shop.recent.forget(stream, through)
        return head

    async def _follow_all(self) -> None:
        for stream in list(self.usage.streams):
            with suppress(Unreadable):  # Its own writes say so. The others must still be followed.
                await self._follow(StreamName(stream))

    async def _submit(self, stream: StreamName, submission: Submission) -> Outcome | Reply:
        """The outcome, or for a batch that has been stored before, the reply that it had."""
        writer = self._writers.get(stream) or await self._new_writer(stream, submission.may_create)
        if not submission.idempotency_key:
            return await self._confirm(await writer.submit(submission))

        head = await writer.head(create=submission.may_create)
        key = submission.idempotency_key
        batch = fingerprint(head.incarnation, stream, key, submission.identity)
        claimed = await self._claims.claim(batch)
        if isinstance(claimed, Reply):
            return claimed
        self._checkpoint("claim.opened")
        try:
            logged = await writer.submit(replace(submission, fingerprint=batch))
        except ServiceError:
            await self._claims.release(batch, claimed)
            raise
        if not logged.outcome.accepted:
            await self._claims.release(batch, claimed)
        elif not self._acks_from_bucket:  # Otherwise the flusher settles it, after the commit.
            await self._claims.settle([Receipt(batch, logged.outcome.reply)])
        return await self._confirm(logged)

    async def _recover(self, folder: EpochFolder) -> None:
        found = await asyncio.to_thread(recover, folder, self.staging, self._store, self._heads)
        epoch, receipts, head = found
        known = head.epochs.get(folder.epoch) if head else None
        await self.epochs.reopen(epoch, head)
        self.epochs.adopt(epoch)
        if known and (self._acks_from_bucket or known.state is EpochState.DIRECT):
            await _committed(epoch, epoch.last_sequence)  # A settled receipt answers with a 200.
        await self._claims.settle(receipts)

    async def _new_writer(self, stream: StreamName, create: bool) -> StreamWriter:
        watch = HeadWatch(stream, self._quick_heads, self._shop.clock)
        if not create:  # Keep no writer for a name that is merely mistyped.
            await watch.current(create=False)
        return self._writers.setdefault(stream, StreamWriter(stream, watch, self._shop))

    async def _confirm(self, logged: Logged) -> Outcome:
        if self._acks_from_bucket and logged.outcome.accepted:
            await _committed(logged.epoch, logged.sequence)
        return logged.outcome


async def _committed(epoch: EpochLog, sequence: int) -> None:
    """Wait for as long as commits keep coming."""
    while epoch.committed < sequence:
        try:
            await asyncio.wait_for(epoch.wait_committed(epoch.committed + 1), COMMIT_PATIENCE_S)
        except TimeoutError:
            cause = epoch.fault or "the object store is slow"
            raise ServiceError(Kind.UNAVAILABLE, f"rows are not committed yet: {cause}") from None


def _read_rows(segment: Segment, request: RowsRequest) -> bytes | None:
    try:
        found = segment.read(request.start, request.end)
    except FileNotFoundError:
        return None
    frames = [frame for frame in found if isinstance(frame, Frame)]
    return bytes(to_stream(merge(frames, frozenset(request.columns))))
