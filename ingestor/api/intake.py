"""The way from a request to the write path, which every protocol takes.

Memory is taken from three budgets, always in this order, so that requests cannot block each other:
for the body as it was sent, for the body once inflated, and for the rows made from it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from types import TracebackType
from typing import Self, TypeVar

from aiohttp import web
from msgspec.structs import replace

from common.auth import Action
from common.catalog.head import Head
from common.catalog.names import PREJECTED, StreamName
from common.catalog.schema import Column, StreamConfig, Type
from common.clock import Clock
from common.errors import Kind, ServiceError
from common.settings import MIB
from common.tasks import Threads
from common.web import bodies
from common.web.routes import CALLER
from ingestor.api.labels import read_labels
from ingestor.pipeline.budget import Budget
from ingestor.protocols.batch import Batch
from ingestor.protocols.dating import with_time
from ingestor.protocols.parcels import reading as parcels
from ingestor.refused import Refused
from ingestor.service import Ingestor
from ingestor.submission import GroupReader, Reply, Submission

T = TypeVar("T")

IN_FLIGHT_BYTES = 48 * MIB  # In each of the budgets.
CONCURRENT_TRANSLATIONS = 2  # Each may hold tens of times its body's size.
INLINE_BYTES = 16_384  # Handing less than this to a thread costs more than the work itself.

# Reading by column costs a millisecond or two for each group of requests, and then little for each
# event. That pays for a large request, or when many are there to share it.
COLUMNAR_BYTES = 65_536
COLUMNAR_UPLOADS = 24

_INGEST = Action.INGEST  # To look up an enum's member takes as long as to check it.


@dataclass(frozen=True, slots=True)
class Source:
    """A protocol, and the stream that it founds if there is none."""

    name: str
    times: tuple[str, ...] = ()  # Columns of times. The first places the rows.
    telemetry_type: str = "logs"


@dataclass(frozen=True, slots=True)
class Stored:
    accepted: int
    refused: list[Refused]  # In the request's order.
    is_kept: bool  # Whether those are in `prejected`.

    def complaint(self, noun: str) -> str:
        first, kept = self.refused[0], "are" if self.is_kept else "could not be"
        return (
            f"{len(self.refused)} of {self.accepted + len(self.refused)} {noun} were refused, and "
            f"{kept} kept in the stream prejected; number {first.position}: {first.reason}"
        )


class Intake:
    def __init__(self, ingestor: Ingestor, limit_bytes: int, clock: Clock) -> None:
        self.ingestor = ingestor
        self.limit = limit_bytes
        self.clock = clock
        self.budget_bytes = max(IN_FLIGHT_BYTES, 2 * limit_bytes)
        reserve, refusals = max(IN_FLIGHT_BYTES // 4, limit_bytes), ingestor.throttled
        self.sent, self.inflated, self.rows = (
            Budget(self.budget_bytes, reserve=reserve, refusals=refusals) for _ in range(3)
        )
        self.uploads = 0
        self.turns = Budget(CONCURRENT_TRANSLATIONS, None, reserve=1)
        self.threads = Threads("translate", CONCURRENT_TRANSLATIONS)


class Upload:
    """One request. It holds its share of the budgets until its block ends.

    If it fails as invalid after its body has arrived, that body is kept in `prejected`. The caller
    must be allowed its stream. If the body `is_mixed`, its protocol checks each stream instead.
    """

    def __init__(
        self,
        intake: Intake,
        request: web.Request,
        source: Source,
        stream: StreamName,
        *,
        headers: Mapping[str, str] | None = None,
        may_create: bool = True,
        is_mixed: bool = False,
    ) -> None:
        if not is_mixed:
            request[CALLER].require(_INGEST, stream)
        self._intake = intake
        self._request = request
        self._source = source
        self._stream = stream
        self._sent = self._inflated = self._rows = 0
        self._is_replayable = False
        headers = request.headers if headers is None else headers
        self._tags, self._metadata = read_labels(headers)
        self._may_create = may_create
        self.key = headers.get("Idempotency-Key")
        self.body = b""
        # A body that is refused whole is shown to the readers of this stream.
        self.keep_under = PREJECTED if is_mixed else stream
        self.identity: bytes | None = None  # What the key stands for, if not the whole body.

    async def __aenter__(self) -> Self:
        self._intake.uploads += 1
        return self

    async def __aexit__(
        self, _: object, error: BaseException | None, __: TracebackType | None
    ) -> None:
        try:
            if isinstance(error, ServiceError) and error.kind is Kind.INVALID and self.body.strip():
                event = self.body if self._is_replayable else None
                whole = Refused(None, str(error), self.body, event)
                await self._keep(self.keep_under, self._submission(self.body), [whole])
        finally:
            self._intake.uploads -= 1
            self._intake.sent.give(self._sent, self._stream)
            self._intake.inflated.give(self._inflated, self._stream)
            self._intake.rows.give(self._rows, self._stream)

    async def read(self, inflater: bodies.Inflater | None) -> bytes:
        intake, limit = self._intake, self._intake.limit
        # A body of unknown size is charged the most that it could be, until it is known.
        most = min(self._request.content_length or limit, limit)
        await intake.sent.take(most, self._stream)
        self._sent = most
        self.body = await bodies.read_body(self._request, limit)
        self._sent = intake.sent.shrink(most, len(self.body), self._stream)
        if inflater:
            await intake.inflated.take(limit, self._stream)
            self._inflated = limit
            self.body = await bodies.inflate(inflater, self.body, limit)
            self._inflated = intake.inflated.shrink(limit, len(self.body), self._stream)
        return self.body

    async def ingest(self) -> Reply:
        """Store a body that is JSON events already."""
        self._is_replayable = True
        return await self._intake.ingestor.ingest(self._stream, self._submission(self.body))

    async def translate(self, decode: Callable[[], T], size_of: Callable[[T], int]) -> T:
        intake, work = self._intake, max(len(self.body), self._rows)
        # To wait for more while holding some could deadlock.
        intake.rows.give(self._rows, self._stream)
        self._rows = 0
        # Held until the rows have room, so that none pile up unbudgeted.
        async with intake.turns.holding(1, self._stream):
            decoded = await self._run(decode, work)
            size = min(size_of(decoded), intake.budget_bytes)
            await intake.rows.take(size, self._stream)
            self._rows = size
        return decoded

    async def deliver(self, decode: Callable[[], Batch]) -> Stored:
        """Translate and store a request that has one stream."""
        await self._intake.ingestor.check_rate(self._stream)
        return await self.store(self._stream, await self.translate(decode, attrgetter("size")))

    async def deliver_by_column(self, reader: GroupReader | None, body: bytes) -> Stored | None:
        """Store the body the fast way, all of it, or else store nothing and return None."""
        is_worthwhile = len(body) >= COLUMNAR_BYTES or self._intake.uploads >= COLUMNAR_UPLOADS
        if reader is None or self.key or not is_worthwhile:
            return None
        if await self._time_column(self._stream) not in (None, self._source.times[0]):
            return None
        reply = await self._write(self._stream, replace(self._submission(body), reader=reader))
        return Stored(reply.accepted, [], True) if reply.accepted else None

    async def deliver_parcel(self) -> Stored:
        head = await self._open(self._stream)
        unpack = partial(parcels.read, self.body, head.config, head.schema)
        reply = await self._write(self._stream, replace(self._submission(self.body), unpack=unpack))
        if reply.accepted and not reply.rejected:
            return Stored(reply.accepted, [], True)
        return await self.deliver(partial(parcels.as_batch, self.body, head.config, head.schema))

    async def store(self, stream: StreamName, batch: Batch, part: str = "") -> Stored:
        """A request that stores several batches in one stream gives each a `part` of its own."""
        submission, accepted, refused = self._submission(b"", part), 0, list(batch.refused)
        if batch.lines:
            column = await self._time_column(stream)
            if column and column != batch.dated_by:
                undated, now = batch, self._intake.clock()
                batch = await self._run(lambda: with_time(undated, column, now), self._rows)
            reply = await self._write(stream, replace(submission, body=b"\n".join(batch.lines)))
            accepted = reply.accepted
            refused += [batch.refusal(each.position - 1, each.cause) for each in reply.rejected]
        refused.sort(key=lambda each: each.position or 0)
        return Stored(
            accepted, refused, not refused or await self._keep(stream, submission, refused)
        )

    async def refuse(self, stream: StreamName, batch: Batch, part: str, reason: str) -> Stored:
        """Keep every record of a batch that the write path would not take whole."""
        refused = batch.refused + [batch.refusal(at, reason) for at in range(len(batch.lines))]
        refused.sort(key=lambda each: each.position or 0)
        return Stored(0, refused, await self._keep(stream, self._submission(b"", part), refused))

    async def _run(self, job: Callable[[], T], size: int) -> T:
        return job() if size < INLINE_BYTES else await self._intake.threads.run(job)

    async def _time_column(self, stream: StreamName) -> str | None:
        return (await self._open(stream)).config.time_partition

    async def _open(self, stream: StreamName) -> Head:
        times, config = self._source.times, None
        if self._may_create:
            time_partition = times[0] if times else None
            config = StreamConfig(False, time_partition, telemetry_type=self._source.telemetry_type)
        declared = tuple(Column(name, Type.TIME) for name in times)
        return await self._intake.ingestor.open(stream, config, declared)

    async def _write(self, stream: StreamName, submission: Submission) -> Reply:
        try:  # Left to itself, the write path would found a stream that has no time column.
            return await self._intake.ingestor.write(stream, replace(submission, may_create=False))
        except ServiceError as error:
            if error.kind is Kind.NOT_FOUND and self._may_create:
                message = f"stream {stream!r} was deleted just now; retry"
                raise ServiceError(Kind.UNAVAILABLE, message) from error
            raise

    async def _keep(self, stream: StreamName, request: Submission, refused: list[Refused]) -> bool:
        return await self._intake.ingestor.refusals.keep(
            stream, self._source.name, request, refused
        )

    def _submission(self, body: bytes, part: str = "") -> Submission:
        key = self.key and self.key + part
        sent = self.body if self.identity is None else self.identity
        return Submission(body, self._tags, self._metadata, self._may_create, key, sent=sent)
