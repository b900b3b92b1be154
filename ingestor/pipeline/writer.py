"""Group commit for one stream.

While one group of requests is being decoded and synced, the next gathers, so under load each
decode and each fsync serves many. A request hears of success only after the fsync of its rows.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from common.catalog.head import Head
from common.catalog.names import StreamName
from common.checkpoints import Checkpoint
from common.clock import MILLISECOND, Clock
from common.errors import Kind, ServiceError
from common.settings import MIB
from common.tasks import Threads
from ingestor.decoding.agreement import StreamReplaced
from ingestor.decoding.decoder import Decoded, Decoder
from ingestor.pipeline.admission import Admission, Rate
from ingestor.pipeline.budget import Budget
from ingestor.pipeline.epochs import Epochs
from ingestor.pipeline.grouping import Grouping
from ingestor.pipeline.head_watch import HeadWatch
from ingestor.pipeline.recent import RecentRows
from ingestor.submission import Outcome, Receipt, Submission
from ingestor.wal.epoch import EpochLog, Retired
from ingestor.wal.frames import Frame

log = logging.getLogger(__name__)

# Across streams. Decoding may take tens of times a body's size, so large groups go one at a time.
CONCURRENT_DECODES = 4
DECODING_BYTES = 10 * MIB
CONCURRENT_SYNCS = 32


class Logged(NamedTuple):
    outcome: Outcome
    epoch: EpochLog
    sequence: int  # The segment that holds the rows, or 0 if there were none.


_Waiter = tuple[Submission, "asyncio.Future[Logged]"]
_Part = tuple[Decoded, Frame | None]


@dataclass(frozen=True, slots=True)
class Workshop:
    """What the writers of all streams share."""

    epochs: Epochs
    new_decoder: Callable[[], Decoder]
    admission: Admission
    clock: Clock
    checkpoint: Checkpoint
    recent: RecentRows = field(default_factory=RecentRows)
    decoding: Threads = field(default_factory=lambda: Threads("decode", CONCURRENT_DECODES))
    decoding_room: Budget = field(default_factory=lambda: Budget(DECODING_BYTES, None))
    syncing: Threads = field(default_factory=lambda: Threads("sync", CONCURRENT_SYNCS))


class StreamWriter:
    def __init__(self, name: StreamName, watch: HeadWatch, shop: Workshop) -> None:
        self.watch = watch
        self._name = name
        self._shop = shop
        self._waiting = Grouping[_Waiter](lambda waiter: len(waiter[0].body))
        self._task: asyncio.Task[None] | None = None
        self._current: tuple[EpochLog, Decoder] | None = None
        self._rate = Rate(time.monotonic)
        self._received = 0
        self._disk_is_failing = False

    async def head(self, *, create: bool) -> Head:
        if not self._current or self._current[0].retired:
            self.watch.distrust()  # Only a writer with an epoch is told of a delete.
        return await self.watch.current(create=create)

    async def check_rate(self) -> None:
        """Raise if a request would be refused anyway. The budget may have been raised since."""
        if self._rate.is_spent:
            head = await self.head(create=False)
            if not self._rate.admits(head.budget, [0]):
                raise self._shop.admission.over_rate(head, 1)

    def submit(self, submission: Submission) -> asyncio.Future[Logged]:
        done: asyncio.Future[Logged] = asyncio.get_running_loop().create_future()
        self._waiting.add((submission, done))
        self._task = self._task or asyncio.create_task(self._run())
        return done

    async def _run(self) -> None:
        while self._waiting:
            group = await self._waiting.take()
            try:
                await self._write(group)
            except (StreamReplaced, Retired):  # Those not yet answered go into a new epoch.
                self.watch.distrust()
                self._waiting.put_back([waiter for waiter in group if not waiter[1].done()])
            except Exception as error:
                _fail(group, self._explain(error))
            self._waiting.expect(len(group))
        self._task = None

    async def _write(self, group: list[_Waiter]) -> None:
        head = await self.head(create=any(submission.may_create for submission, _ in group))
        # Never backwards, even if the clock is: the catalog bounds unflushed rows by this.
        self._received = max(self._received, self._shop.clock() // MILLISECOND * MILLISECOND)
        epoch, decoder = await self._join(head)
        self._shop.admission.check_room(head, epoch, len(group))
        if not (group := self._within_rate(head, group)):
            return
        parts = await self._decode(decoder, head, [submission for submission, _ in group])
        for decoded, frame in parts:
            if frame is None:
                _answer(group, decoded, epoch, 0)
        unlogged = [(decoded, frame) for decoded, frame in parts if frame]
        while unlogged:
            count, segment = await epoch.append(
                [frame for _, frame in unlogged], self._shop.syncing
            )
            self._disk_is_failing = False
            self._shop.checkpoint("log.synced")
            for decoded, frame in unlogged[:count]:
                self._rate.charge(frame.summary.extent.totals)
                self._shop.recent.add(self._name, epoch.folder.epoch, frame)
                _answer(group, decoded, epoch, segment.id.sequence)
            del unlogged[:count]

    def _within_rate(self, head: Head, group: list[_Waiter]) -> list[_Waiter]:
        count = self._rate.admits(head.budget, [len(submission.body) for submission, _ in group])
        if refused := group[count:]:
            _fail(refused, self._shop.admission.over_rate(head, len(refused)))
        return group[:count]

    async def _join(self, head: Head) -> tuple[EpochLog, Decoder]:
        if self._current:
            epoch = self._current[0]
            if not epoch.retired and epoch.folder.epoch in head.epochs:
                await self._shop.epochs.reopen(epoch, head)
                return self._current
            await epoch.seal(retire=True)
        epoch, head = await self._shop.epochs.begin(head, self._received)
        self.watch.advance(head)
        self._current = epoch, self._shop.new_decoder()
        return self._current

    async def _decode(self, decoder: Decoder, head: Head, group: list[Submission]) -> list[_Part]:
        size = min(sum(len(submission.body) for submission in group), DECODING_BYTES)
        async with self._shop.decoding_room.holding(size):
            return await self._shop.decoding.run(self._encode, decoder, head, group)

    def _encode(self, decoder: Decoder, head: Head, group: list[Submission]) -> list[_Part]:
        parts: list[_Part] = []
        for decoded in decoder.decode(head, group, self._received):
            frame = None
            if decoded.table is not None:
                ingested, receipts = 0, []
                for place, outcome in decoded.outcomes.items():
                    if isinstance(outcome, Outcome) and outcome.accepted:
                        ingested += len(group[place].body)
                        if claimed := group[place].fingerprint:
                            # The stream may have been created anew since the key was claimed.
                            fingerprint = replace(claimed, incarnation=head.incarnation)
                            receipts.append(Receipt(fingerprint, outcome.reply))
                time_column = head.config.time_column
                frame = Frame.of(decoded.table, time_column, ingested, self._received, receipts)
            parts.append((Decoded(decoded.outcomes), frame))  # The table's memory can go.
        return parts

    def _explain(self, error: Exception) -> ServiceError:
        if isinstance(error, ServiceError):
            return error
        if isinstance(error, OSError):
            if not self._disk_is_failing:
                log.error("cannot write the log of stream %r: %s", self._name, error)
            self._disk_is_failing = True
            return ServiceError(Kind.UNAVAILABLE, f"cannot write to staging: {error.strerror}")
        log.error("cannot ingest into stream %r", self._name, exc_info=error)
        return ServiceError(Kind.UNAVAILABLE, "the ingestor failed; its log has the details")


def _fail(group: list[_Waiter], error: ServiceError) -> None:
    for _, done in group:
        if not done.done():
            done.set_exception(ServiceError(error.kind, str(error)))


def _answer(group: list[_Waiter], decoded: Decoded, epoch: EpochLog, sequence: int) -> None:
    for place, outcome in decoded.outcomes.items():
        done = group[place][1]
        if done.cancelled():
            continue
        if isinstance(outcome, ServiceError):
            done.set_exception(outcome)
        else:
            done.set_result(Logged(outcome, epoch, sequence))
