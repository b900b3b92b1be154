"""Idempotency: a batch that is sent again with the same key is stored once.

An ingestor claims the key, logs the rows together with a receipt, and then settles the claim with
the reply. A retry that finds a settled claim gets that reply. One that finds an open claim waits
while the owner's heartbeat shows the same run. A restarted owner settles from its log *before* it
beats again, so a claim still open under an old run was never logged, and may be taken over.

Where the outcome cannot be known, because Redis is down or the owner has stayed dead, the batch
is stored: a duplicate is better than a loss.
"""

import asyncio
import secrets
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

import msgspec
import xxhash

from common.cluster.coordination import Coordinator, CoordinatorDown
from common.errors import Kind, ServiceError
from common.settings import Settings
from ingestor.submission import Fingerprint, Receipt, Reply

HEARTBEAT_S = 1
WAIT_FOR_OWNER_S = 3
POLL_S = 0.05
MAX_BACKLOG = 100_000  # Updates kept for when Redis is back.


class Claim(msgspec.Struct, frozen=True, array_like=True):
    body: str
    reply: Reply | None = None
    writer: str = ""
    run: str = ""
    nonce: str = ""


def fingerprint(incarnation: str, stream: str, key: str, body: bytes) -> Fingerprint:
    scoped = f"{stream}/{key}".encode(errors="surrogateescape")
    return Fingerprint(
        incarnation, xxhash.xxh3_128_hexdigest(scoped), xxhash.xxh3_128_hexdigest(body)
    )


class Claims:
    def __init__(self, coordinator: Coordinator, writer: str, settings: Settings) -> None:
        self._coordinator = coordinator
        self._writer = writer
        self._run = secrets.token_hex(4)
        self._window_s = settings.idempotency_window
        self._patience_s = settings.idempotency_patience
        self._unsettled: deque[Receipt] = deque(maxlen=MAX_BACKLOG)
        self._unreleased: deque[tuple[Fingerprint, bytes]] = deque(maxlen=MAX_BACKLOG)
        self._is_beating = False

    async def claim(self, batch: Fingerprint) -> Reply | bytes:
        """The reply that the batch has had already, or else a token: store it, or `release`."""
        mine = Claim(batch.body, None, self._writer, self._run, secrets.token_hex(4))
        token = msgspec.msgpack.encode(mine)
        try:
            if not self._is_beating:
                await self.beat()
            return await self._acquire(batch, token) or token
        except CoordinatorDown:
            return token

    async def settle(self, receipts: Iterable[Receipt]) -> None:
        receipts = list(receipts)
        try:
            if receipts:
                await self._coordinator.put(list(map(self._settled, receipts)))
        except CoordinatorDown:
            self._unsettled += receipts

    async def release(self, batch: Fingerprint, token: bytes) -> None:
        """Give up a claim whose batch was not stored."""
        try:
            await self._coordinator.swap(_claim_key(batch), token, None, 0)
        except CoordinatorDown:
            self._unreleased.append((batch, token))

    async def beat(self) -> None:
        """Catch up on what the coordinator missed, and only then show that this run is alive."""
        backlog = list(self._unsettled)
        self._unsettled.clear()
        alive = _heartbeat_key(self._writer), self._run.encode(), self._patience_s
        try:
            await self._coordinator.put([*map(self._settled, backlog), alive])
        except CoordinatorDown:
            self._unsettled += backlog
            self._is_beating = False
            raise
        self._is_beating = True
        for _ in range(len(self._unreleased)):
            if self._unreleased:
                await self.release(*self._unreleased.popleft())

    async def keep_beating(self) -> None:
        while True:
            with suppress(CoordinatorDown):
                await self.beat()
            await asyncio.sleep(HEARTBEAT_S)

    async def _acquire(self, batch: Fingerprint, token: bytes) -> Reply | None:
        deadline = time.monotonic() + WAIT_FOR_OWNER_S
        expected = None
        while True:
            held = await self._coordinator.swap(_claim_key(batch), expected, token, self._window_s)
            if held in (expected, token):  # The swap may have been sent twice.
                return None
            expected = None
            if held is None:
                continue
            claim = msgspec.msgpack.decode(held, type=Claim)
            if claim.body != batch.body:
                raise ServiceError(
                    Kind.KEY_REUSED,
                    "this Idempotency-Key was used with another body; give each batch its own key",
                )
            if claim.reply:
                return claim.reply
            if await self._coordinator.get(_heartbeat_key(claim.writer)) != claim.run.encode():
                expected = held
            elif time.monotonic() < deadline:
                await asyncio.sleep(POLL_S)
            else:
                raise ServiceError(
                    Kind.UNAVAILABLE,
                    f"ingestor {claim.writer} has not finished with this batch; retry shortly",
                )

    def _settled(self, receipt: Receipt) -> tuple[str, bytes, float]:
        claim = Claim(receipt.fingerprint.body, receipt.reply)
        return _claim_key(receipt.fingerprint), msgspec.msgpack.encode(claim), self._window_s


def _claim_key(batch: Fingerprint) -> str:
    return f"claim:{batch.incarnation}:{batch.key}"


def _heartbeat_key(writer: str) -> str:
    return f"heartbeat:{writer}"
