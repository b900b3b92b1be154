"""Carry the outbox to its targets: claim, send, settle."""

import asyncio
import logging
import secrets
from contextlib import aclosing
from functools import partial

from prometheus_client import Counter

from common.checkpoints import Checkpoint
from common.clock import SECOND, Clock
from common.tasks import attempt
from querier.alerts.notices import outbox
from querier.alerts.notices.directory import Directory, Listing
from querier.alerts.notices.sending import TIMEOUT_S, Problem, Sender
from querier.alerts.rules.book import PAUSE_S, Book, in_batches
from querier.alerts.rules.state import Delivery

log = logging.getLogger(__name__)

FINISH_WITHIN_S = 5  # When the node stops. What is cut off may be sent again by another.


class Courier:
    def __init__(
        self,
        book: Book,
        directory: Directory,
        sender: Sender,
        attempts: Counter,
        clock: Clock,
        checkpoint: Checkpoint,
    ) -> None:
        self._book = book
        self._directory = directory
        self._sender = sender
        self._attempts = attempts
        self._clock = clock
        self._checkpoint = checkpoint

    async def round(self, number: int) -> None:
        """Cancelled, it still tries to finish, so that a restart sends nothing twice."""
        trip = asyncio.create_task(self._trip(number))
        try:
            await asyncio.shield(trip)
        except asyncio.CancelledError:
            await attempt("finish sending notices", asyncio.wait_for(trip, FINISH_WITHIN_S))
            raise

    async def _trip(self, number: int) -> None:
        self._checkpoint("alerts.queued")
        listing = await self._directory.read()
        claimed = await self._book.change(number, partial(outbox.claim, secrets.token_hex(8)))
        if any(delivery.target not in listing.targets for delivery in claimed):
            listing = await self._directory.read()  # The target may be newer than that reading.
        async with aclosing(in_batches(self._send(d, listing) for d in claimed)) as batches:
            async for results in batches:
                self._checkpoint("alerts.sent")
                settle = partial(outbox.settle, results, listing.targets)
                while True:  # For as long as it takes, or they would be sent again.
                    if await attempt("record deliveries", self._book.change(number, settle)):
                        break
                    await asyncio.sleep(PAUSE_S)

    async def _send(self, delivery: Delivery, listing: Listing) -> tuple[Delivery, Problem | None]:
        target, notice = listing.targets.get(delivery.target), delivery.notice
        if target is None:
            return delivery, Problem("the target was deleted", is_final=True)
        if self._clock() + TIMEOUT_S * SECOND >= delivery.not_before:
            return delivery, Problem("the bucket was too slow to send it safely")
        problem = await self._sender.send(target, listing.policy, notice, delivery.id)
        self._attempts.labels("failed" if problem else "delivered").inc()
        if problem and delivery.attempts == 1:
            log.warning("cannot notify %r of %r: %s", target.name, notice.title, problem.message)
        return delivery, problem
