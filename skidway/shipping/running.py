"""Put the parts of a shipper together, and run them."""

import os
import resource
import socket
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import httpx

from common.checkpoints import Checkpoint, carry_on
from common.clock import LATEST
from skidway.shipping.crew import GRACE_S, Crew
from skidway.shipping.following.follower import Follower
from skidway.shipping.formats.options import ParseOptions
from skidway.shipping.inputs.listing import Inputs
from skidway.shipping.options import MAX_BATCH_LINES, Following, Pace
from skidway.shipping.positions.deletion import forget_if_deleted
from skidway.shipping.positions.ledger import Ledger
from skidway.shipping.positions.recognition import Recogniser
from skidway.shipping.positions.records import digest
from skidway.shipping.report import Report
from skidway.shipping.sending.batches import Batch, Recipe
from skidway.shipping.sending.delivery import Delivery
from skidway.shipping.sending.outbox import Outbox
from skidway.shipping.shipper import Shipper
from skidway.shipping.sweeping import Sweep

SENDERS = 4


@dataclass(frozen=True, slots=True)
class Shipment:
    inputs: Inputs
    parsing: ParseOptions
    pace: Pace
    following: Following
    report: Report
    crew: Crew
    expects_gzip: bool = False

    def send(
        self,
        client: httpx.Client,
        stream: str,
        positions: Path | None,
        *,
        again: bool = False,
        grace_s: float = GRACE_S,
        checkpoint: Checkpoint = carry_on,
    ) -> None:
        clock, crew, report = time.time_ns, self.crew, self.report
        ledger = Ledger(positions, clock)
        delivery = Delivery(
            client, stream, ledger, report, crew, self.pace.patience, clock, checkpoint
        )

        def work() -> None:
            if again:
                ledger.forget(LATEST, lambda record: self.inputs.covers(os.fsdecode(record.name)))
            elif positions:
                forget_if_deleted(ledger, client, stream, report)
            self._ship(ledger, delivery.deliver, self.pace.readers, SENDERS)

        with report.showing():
            crew.run(work, grace_s)

    def rehearse(self) -> None:
        """Print the events, file by file. Nothing is sent or saved."""
        from skidway.shipping.formats.preview import preview

        ledger = Ledger(None, time.time_ns)

        def show(batch: Batch) -> None:
            sys.stdout.buffer.write(preview(batch.request))
            sys.stdout.buffer.flush()
            self.report.stored(batch.request.events, len(batch.data))
            ledger.save(batch.record_after)

        self.crew.run(lambda: self._ship(ledger, show, readers=1, senders=1))

    def _is_followed(self, name: str) -> bool:
        return self.following.is_on and self.inputs.covers(name)

    def _ship(
        self, ledger: Ledger, deliver: Callable[[Batch], None], readers: int, senders: int
    ) -> None:
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        lines = min(self.pace.batch, MAX_BATCH_LINES)
        shipper = Shipper(
            Recipe(self.parsing, lines, socket.gethostname(), time.time_ns),
            ledger,
            Recogniser(ledger, self.report, time.time_ns, self._is_followed),
            Outbox(self.pace.batch_buffer, senders, self.crew),
            deliver,
            self.report,
            self.crew,
            self.expects_gzip,
        )
        if self.following.is_on:
            Follower(shipper, self.inputs, self.following).run()
        else:
            Sweep(shipper, self.inputs, readers).run()


def ledger_path(folder: Path, url: httpx.URL, stream: str) -> Path:
    """Turning on TLS, or spelling loopback another way, does not make it another server."""
    host = "localhost" if url.host in ("127.0.0.1", "::1") else url.host
    server = digest(f"{host}:{url.port}{url.path}".encode())
    return folder / f"{stream}-{server}.sqlite"
