"""Keep refused records in `prejected`, within an allowance, and store them again on request.

A replay stores a record under an idempotency key of its own, and then marks it. The mark stops
later replays. The key stops those that run meanwhile, or that follow a crash between the two.

A record's id ends in a dash and its stream's incarnation, unless there was no such stream. So the
records of a deleted stream do not pass to the next one of that name.
"""

import asyncio
import secrets
from base64 import b64encode
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

import msgspec
import xxhash
from cachetools import LRUCache

from common.catalog.head import Head
from common.catalog.names import PREJECTED, StreamName
from common.catalog.schema import Schema, StreamConfig
from common.clock import SECOND, Clock
from common.errors import Kind, ServiceError
from common.rejected import COLUMNS, Kept, Replay
from common.settings import MIB
from common.tasks import attempt
from ingestor.pipeline.allowance import Allowance
from ingestor.submission import Reply, Submission

# A burst, and then bytes a second. Past them records are still refused, but no longer kept, so that
# a flood neither slows the ingestor nor pushes other streams' records out of `prejected` at once.
STREAM_ALLOWANCE = 16 * MIB, MIB // 16
NODE_ALLOWANCE = 64 * MIB, MIB // 2
ROW_BYTES = 256  # What a record costs besides its own bytes.
TRACKED_STREAMS = 10_000

EXCERPT_BYTES = 4096


@dataclass(frozen=True, slots=True)
class Refused:
    position: int | None  # Counts the request's records from 1. None stands for the whole body.
    reason: str
    record: bytes
    event: bytes | None = None  # What a replay would send. None if no replay could succeed.

    @property
    def size(self) -> int:
        return len(self.record) + (len(self.event or b"") if self.event != self.record else 0)


class Refusals:
    def __init__(
        self,
        open_stream: Callable[[StreamName, StreamConfig | None, Schema], Awaitable[Head]],
        write: Callable[[StreamName, Submission], Awaitable[Reply]],
        clock: Clock,
    ) -> None:
        self._open = open_stream
        self._write = write
        self._clock = clock
        self._node = Allowance(*NODE_ALLOWANCE)
        self._streams: LRUCache[StreamName, Allowance] = LRUCache(TRACKED_STREAMS)
        self.counts = Counter[tuple[str, bool]]()  # By stream, and by whether they were kept.

    async def keep(
        self, stream: StreamName, source: str, request: Submission, refused: Sequence[Refused]
    ) -> bool:
        """Keep all of a request's refused records, or none, and return which it was."""
        is_kept = self._afford(stream, refused) and await attempt(
            "keep refused records", self._keep(stream, source, request, refused)
        )
        self.counts[stream, is_kept] += len(refused)
        return is_kept

    async def replay(self, stream: StreamName, records: list[Replay]) -> dict[str, str]:
        replies = await asyncio.gather(
            *(self._store_again(stream, record) for record in records), return_exceptions=True
        )
        marks, reasons = [], {}
        for record, reply in zip(records, replies, strict=True):
            if reply is None:
                marks.append({"id": record.id, "stream": stream, "replayed": True})
            elif isinstance(reply, str):
                reasons[record.id] = reply
        if marks:
            await self._append(Submission(msgspec.json.encode(marks)))
        for reply in replies:
            if isinstance(reply, BaseException):
                raise reply
        return reasons

    def _afford(self, stream: StreamName, refused: Sequence[Refused]) -> bool:
        own = self._streams.setdefault(stream, Allowance(*STREAM_ALLOWANCE))
        now_s = self._clock() / SECOND
        if min(own.refill(now_s), self._node.refill(now_s)) <= 0:
            return False
        cost = sum(each.size + ROW_BYTES for each in refused)
        own.left -= cost
        self._node.left -= cost
        return True

    async def _keep(
        self, stream: StreamName, source: str, request: Submission, refused: Sequence[Refused]
    ) -> None:
        prefix, suffix = f"{self._clock():016x}{secrets.token_hex(4)}", await self._suffix(stream)

        def encode() -> bytes:
            return msgspec.json.Encoder().encode_lines(
                [_row(f"{prefix}{n:05x}{suffix}", stream, source, r) for n, r in enumerate(refused)]
            )

        # A resent request's records are kept once, or a replay would store them once for each.
        if key := request.idempotency_key:
            key = f"{stream}/{suffix}/{key}/{xxhash.xxh3_128_hexdigest(request.identity)}"
        body = await asyncio.to_thread(encode)
        await self._append(Submission(body, request.tags, request.metadata, True, key, sent=b""))

    async def _suffix(self, stream: StreamName) -> str:
        try:
            return f"-{(await self._open(stream, None, ())).incarnation}"
        except ServiceError as error:
            if error.kind is Kind.NOT_FOUND:
                return ""
            raise

    async def _append(self, submission: Submission) -> None:
        await self._open(PREJECTED, StreamConfig(), COLUMNS)
        await self._write(PREJECTED, msgspec.structs.replace(submission, may_create=False))

    async def _store_again(self, stream: StreamName, record: Replay) -> str | None:
        key = f"\nreplay {record.id}"  # No header can hold this.
        try:
            reply = await self._write(
                stream, Submission(record.body, record.tags, record.metadata, False, key)
            )
        except ServiceError as error:
            if error.kind in (Kind.INVALID, Kind.TOO_LARGE):
                return str(error)
            raise
        if reply.accepted:
            return None
        return reply.rejected[0].cause if reply.rejected else "it holds no event"


def _row(row_id: str, stream: str, source: str, refused: Refused) -> Kept:
    record, event, exact = refused.record, refused.event, None
    try:
        text = record.decode()
    except UnicodeDecodeError:
        text = record[:EXCERPT_BYTES].decode(errors="backslashreplace")
        exact = b64encode(record).decode()
    try:
        event_text = event.decode() if event and event != record else None
    except UnicodeDecodeError:  # The write path would never take it.
        event = event_text = None
    reason = refused.reason.encode(errors="backslashreplace").decode()
    return Kept(
        id=row_id,
        stream=stream,
        source=source,
        reason=reason,
        record=text,
        size=refused.size,
        replayable=event is not None,
        position=refused.position,
        record_base64=exact,
        event=event_text,
    )
