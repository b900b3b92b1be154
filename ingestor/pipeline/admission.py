"""Push back before logging rows that there is no budget, no room, or no hope of a commit for.

Every refusal is a 503, which every shipper retries, so a budget delays rows and loses none.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from common.catalog.budget import StreamBudget
from common.catalog.files import Totals
from common.catalog.head import Head
from common.errors import Kind, ServiceError
from common.settings import Settings
from ingestor.pipeline.allowance import Allowance
from ingestor.pipeline.epochs import Epochs
from ingestor.pipeline.usage import Usage
from ingestor.wal.epoch import EpochLog

BURST_S = 5  # A quiet stream saves up this much of its rate, as shippers send in batches.

# With no budget of its own, a stream may stage this many times what is still free. So the first to
# flood stops at 80% of staging, the next at 80% of the rest, and a quiet stream still has room.
STAGING_SHARE = 4


class Rate:
    """What a stream's budget allows of bytes and of events."""

    def __init__(self, seconds: Callable[[], float]) -> None:
        self._seconds = seconds
        self._budget = StreamBudget()
        self._bytes, self._events = Allowance(), Allowance()

    @property
    def is_spent(self) -> bool:
        return min(self._bytes.left, self._events.left) < 1

    def admits(self, budget: StreamBudget, sizes: list[int]) -> int:
        """How many of the requests of these sizes may go in now. Each counts as one event."""
        if budget != self._budget:  # A new one begins with no debt.
            self._budget = budget
            self._bytes, self._events = (
                Allowance(rate * BURST_S, rate) if rate else Allowance()
                for rate in (budget.bytes_per_second, budget.events_per_second)
            )
        now_s = self._seconds()
        room, events = self._bytes.refill(now_s), self._events.refill(now_s)
        for count, size in enumerate(sizes):
            if room < 1 or events - count < 1:
                return count
            room -= size
        return len(sizes)

    def charge(self, stored: Totals) -> None:
        self._bytes.left -= stored.ingested_bytes
        self._events.left -= stored.events


@dataclass(frozen=True, slots=True)
class Admission:
    settings: Settings
    epochs: Epochs
    usage: Usage
    throttled: Counter[tuple[str, str]]

    def check_room(self, head: Head, epoch: EpochLog, requests: int) -> None:
        self.usage.observe(epoch.folder.stream, epoch.folder.incarnation)
        if self.settings.ack == "bucket" and epoch.fault:
            raise ServiceError(Kind.UNAVAILABLE, str(epoch.fault))
        if limit := self._limit_reached(head):
            self.throttled[head.name, "staging"] += requests
            raise ServiceError(
                Kind.UNAVAILABLE,
                f"staging is full {limit} until rows reach the object store; retry",
            )

    def over_rate(self, head: Head, requests: int) -> ServiceError:
        self.throttled[head.name, "rate"] += requests
        rates = {"bytes": head.budget.bytes_per_second, "events": head.budget.events_per_second}
        allowed = " and ".join(f"{rate} {unit}" for unit, rate in rates.items() if rate)
        return ServiceError(
            Kind.UNAVAILABLE,
            f"stream {head.name!r} is over its budget of {allowed} a second; retry shortly",
        )

    def _limit_reached(self, head: Head) -> str | None:
        staged, budget = self.epochs.staged_bytes, head.budget.staging_bytes
        free = self.settings.staging_max_size - staged
        if free <= 0:
            for epoch in self.epochs:
                epoch.hurry()
            return "(P_STAGING_MAX_SIZE)"
        allowed = budget or STAGING_SHARE * free
        if staged < allowed / 2:  # All streams together, which is quick to know.
            return None
        epochs = self.epochs.of(head.name)
        own = sum(segment.size for epoch in epochs for segment in epoch.segments)
        if own >= allowed / 2 and not any(epoch.has_sealed for epoch in epochs):
            for epoch in epochs:  # While the bucket keeps up, the other half is never used up.
                epoch.hurry()
        if own < allowed:
            return None
        limit = (
            f"its budget is {budget} bytes" if budget else "it has its share of P_STAGING_MAX_SIZE"
        )
        return f"for stream {head.name!r} ({limit})"
