"""Get a batch stored once.

Its range is saved, durably, before it is sent, and the position moves on only after the reply.
Whoever finds a saved range makes the same request again, under the same key, and the server
answers as it did before instead of storing it twice.
"""

import random
import time
from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPStatus

import httpx
import msgspec
from msgspec.structs import replace

from common.checkpoints import Checkpoint
from common.clock import SECOND, Clock
from common.errors import CommandError, excerpt
from common.events.parcel import WINDOW_HEADER
from ingestor.submission import Reply
from skidway.client.connection import CONNECT_TIMEOUT_S, ServerError, call
from skidway.shipping.crew import Crew, Halted
from skidway.shipping.positions.ledger import Ledger
from skidway.shipping.positions.records import Pending, digest
from skidway.shipping.report import Report
from skidway.shipping.sending.batches import Batch

TIMEOUT = httpx.Timeout(150, connect=CONNECT_TIMEOUT_S)  # Longer than a server allows an upload.
FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.1, 4
SMALLEST_PIECE_BYTES = 64

WRONG_PLACE = (301, 302, 307, 308, 404, 405)
PASSING = (408, 429, 500, 502, 503, 504)


@dataclass(frozen=True, slots=True)
class Delivery:
    client: httpx.Client
    stream: str
    ledger: Ledger
    report: Report
    crew: Crew
    patience_s: float | None
    clock: Clock
    checkpoint: Checkpoint

    def deliver(self, batch: Batch) -> None:
        record, origin = batch.record, batch.origin
        if batch.request.events:
            pending = record.pending or Pending(batch.end, batch.layout, origin, self.clock())
            self.ledger.save(replace(record, pending=pending), durably=True)
            self.checkpoint("ship.saved")
            reply = self._post(batch, pending)
            if reply is None:
                for half in batch.halves():
                    self.deliver(half)
                return
            self.checkpoint("ship.answered")
            self._account(batch, reply)
        self.ledger.save(batch.record_after)
        self.checkpoint("ship.advanced")

    def _account(self, batch: Batch, reply: Reply) -> None:
        file = batch.origin.file
        self.report.stored(reply.accepted, len(batch.data))
        if reply.rejected:
            self.report.refused(file, batch.span, len(reply.rejected), reply.rejected[0].reason)
        if batch.splits_a_line:
            self.report.once(f"{file}: a line is too long for the server, and is sent in pieces")

    def _check_window(self, batch: Batch, pending: Pending, sent: httpx.Response) -> None:
        window_s = float(sent.headers.get(WINDOW_HEADER, "inf"))
        if self.clock() - pending.since > window_s * SECOND:
            self.report.say(
                f"{batch.origin.file}: {batch.span} may be doubled, as they were first tried over "
                f"{window_s:g} s ago, which is the server's P_IDEMPOTENCY_WINDOW"
            )

    def _post(self, batch: Batch, pending: Pending) -> Reply | None:
        """None if it is too large."""
        body, headers, _ = batch.request
        # A later release may make another body of the same range. That is better stored than lost.
        key = f"{batch.record.id}-{batch.origin.offset}-{batch.end.offset}-{digest(body)}"
        headers = headers | {"X-P-Stream": self.stream, "Idempotency-Key": key}
        began, pause_s = time.monotonic(), FIRST_PAUSE_S
        timeout = TIMEOUT if self.patience_s is None else max(self.patience_s, CONNECT_TIMEOUT_S)
        is_repeat = batch.record.pending is not None
        while True:
            try:
                sent = call(
                    self.client, "POST", "/ingest", content=_once(body), timeout=timeout,
                    headers=headers | {"Content-Length": str(len(body))},
                )  # fmt: skip
                if is_repeat:
                    self._check_window(batch, pending, sent)
                return _reply(sent.text, f"is --url right? It answered {excerpt(sent.text)}")
            except ServerError as error:
                if error.status == HTTPStatus.BAD_REQUEST:  # Perhaps every record was refused.
                    return _reply(error.verbatim, str(error))
                is_too_large = error.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
                if is_too_large and len(batch.data) > SMALLEST_PIECE_BYTES:
                    return None
                if error.status in WRONG_PLACE:
                    raise CommandError(f"is --url right? It answered {error.status}") from error
                if not _may_pass(error):
                    raise
                if self.patience_s is not None and time.monotonic() - began >= self.patience_s:
                    raise CommandError(f"gave up after {self.patience_s:g} s: {error}") from error
                self.report.waiting(str(error))
            if self.crew.halted.wait(pause_s * random.uniform(0.5, 1)):
                raise Halted
            pause_s, is_repeat = min(pause_s * 2, LONGEST_PAUSE_S), True


def _once(body: bytes) -> Iterator[bytes]:
    """httpx keeps a request in a cycle, where a plain body would wait for the collector."""
    return iter([body])


def _reply(text: str, complaint: str) -> Reply:
    try:
        return msgspec.json.decode(text, type=Reply)
    except ValueError:
        raise CommandError(complaint) from None


def _may_pass(error: ServerError) -> bool:
    if error.status is None:
        return not isinstance(error.__cause__, httpx.UnsupportedProtocol | httpx.LocalProtocolError)
    return error.status in PASSING
