"""A made-up shop. Each request to it leaves an access log line, application logs and spans.

The incident: a release of `payments` shrinks its database pool, checkouts time out, and the
release is rolled back.
"""

import math
from dataclasses import dataclass, field
from random import Random
from typing import Any

from common.clock import HOUR, MILLISECOND, SECOND, rfc3339

Event = dict[str, Any]

GOOD_RELEASE, BAD_RELEASE = "2.13.4", "2.14.0"
POOL_SIZES = {GOOD_RELEASE: 50, BAD_RELEASE: 5}
POOL_TIMEOUT_MS = 3000

# Method, path, how often, and the services that it calls.
PAGES = [
    ("GET", "/api/products/{}", 45, ["catalog"]),
    ("GET", "/api/search", 22, ["search", "catalog"]),
    ("POST", "/api/cart", 18, ["cart", "catalog"]),
    ("POST", "/api/checkout", 15, ["cart", "payments"]),
]
# Each service's span, its usual milliseconds, and what it says when all is well.
SERVICES = {
    "catalog": ("load product", 9, "loaded product {} from cache"),
    "search": ("query index", 35, "search returned {} results"),
    "cart": ("update cart", 14, "cart {} saved"),
    "payments": ("charge card", 120, "payment authorised for order {}"),
}
NOISE = [
    ("debug", "cache miss for key product:{}"),
    ("debug", "connection {} returned to the pool"),
    ("warn", "slow query took {} ms"),
]
AGENTS = [
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) Mobile/15E148 Safari/604.1",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) Chrome/131.0.0.0 Safari/537.36",
    "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0",
]
POOL_ERROR = """could not charge order {}
Traceback (most recent call last):
  File "/app/payments/charge.py", line 88, in charge
    with pool.connection(timeout=3) as db:
  File "/app/payments/pool.py", line 41, in connection
    raise PoolTimeout(self.size)
PoolTimeout: all 5 connections are in use after 3000 ms"""


@dataclass(frozen=True, slots=True)
class Span:
    service: str
    name: str
    trace_id: str
    id: str
    parent_id: str
    start: int
    end: int
    is_failed: bool


@dataclass(slots=True)
class Records:
    app: list[Event] = field(default_factory=list)
    access: list[Event] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Shop:
    random: Random
    requests_per_s: float
    incident: range  # From the release to its rollback.

    def records(self, start: int, end: int) -> Records:
        records = Records()
        for at, release in [(self.incident.start, BAD_RELEASE), (self.incident.stop, GOOD_RELEASE)]:
            if start <= at < end:
                message = f"started payments {release} with db_pool_size={POOL_SIZES[release]}"
                records.app.append(self._log(at, "payments", "info", message))
        at = start
        while (at := at + self._pause(at)) < end:
            self._request(at, records)
        return records

    def _pause(self, at: int) -> int:
        rate = self.requests_per_s * (1 + 0.3 * math.sin(at / HOUR * math.pi))
        return int(self.random.expovariate(rate) * SECOND)

    def _request(self, start: int, records: Records) -> None:
        random = self.random
        [(method, path, _, services)] = random.choices(PAGES, [page[2] for page in PAGES])
        trace_id, root_id = random.randbytes(16).hex(), random.randbytes(8).hex()
        request = {"trace_id": trace_id, "user_id": random.randrange(1000, 6000)}
        at, status = start + MILLISECOND, 200
        for service in services:
            took_ms, level, message, status = self._call(service, at)
            span_id, end = random.randbytes(8).hex(), at + int(took_ms * MILLISECOND)
            name = SERVICES[service][0]
            span = Span(service, name, trace_id, span_id, root_id, at, end, status >= 500)
            records.spans.append(span)
            details = request | {"span_id": span_id, "duration_ms": round(took_ms, 1)}
            records.app.append(self._log(end, service, level, message) | details)
            if random.random() < 0.12:
                level, message = random.choice(NOISE)
                noise = self._log(at, service, level, message.format(random.randrange(200, 999)))
                records.app.append(noise | request)
            at = end + MILLISECOND
            if status != 200:
                break
        if status >= 500:
            message = f"{method} {path.format(':id')} failed: upstream {service} answered 500"
            records.app.append(self._log(at, "gateway", "error", message) | request)
        name = f"{method} {path.format(':id')}"
        records.spans.append(Span("gateway", name, trace_id, root_id, "", start, at, status >= 500))
        records.access.append(
            {
                "timestamp": rfc3339(at),
                "level": "error" if status >= 500 else "info",
                "method": method,
                "path": path.format(random.randrange(1, 900)),
                "status": status,
                "bytes": random.randrange(200, 9000),
                "duration_ms": round((at - start) / MILLISECOND, 1),
                "client_ip": f"203.0.113.{random.randrange(1, 255)}",
                "user_agent": random.choice(AGENTS),
                "trace_id": trace_id,
            }
        )

    def _call(self, service: str, at: int) -> tuple[float, str, str, int]:
        """How many milliseconds it took, what the service logged, and the shopper's status."""
        _, usual_ms, message = SERVICES[service]
        took_ms = usual_ms * self.random.lognormvariate(0, 0.5)
        luck, number = self.random.random(), self.random.randrange(10_000, 99_999)
        if service == "payments" and at in self.incident and luck < 0.7:
            return POOL_TIMEOUT_MS + took_ms, "error", POOL_ERROR.format(number), 502
        if service == "payments" and luck > 0.96:
            return took_ms, "warn", f"card declined for order {number}: insufficient funds", 402
        if service == "search" and luck > 0.995:
            return took_ms * 9, "error", f"shard {number % 8} did not answer in time", 502
        return took_ms, "info", message.format(number % 400 if service == "search" else number), 200

    def _log(self, at: int, service: str, level: str, message: str) -> Event:
        payments = BAD_RELEASE if at in self.incident else GOOD_RELEASE
        return {
            "timestamp": rfc3339(at),
            "level": level,
            "service": service,
            "message": message,
            "host": f"{service}-{self.random.randrange(3)}",
            "version": payments if service == "payments" else "1.8.2",
        }
