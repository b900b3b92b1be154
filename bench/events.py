"""Seeded, lifelike service logs: nested JSON of about 500 bytes an event."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

import msgspec

Event = dict[str, Any]

SERVICES = ["api", "auth", "billing", "cart", "catalog", "checkout", "mailer", "search"]
RESOURCES = ["users", "orders", "items", "invoices", "sessions", "reviews", "coupons"]
LEVELS = ["info"] * 80 + ["debug"] * 12 + ["warn"] * 6 + ["error"] * 2
METHODS = ["GET"] * 7 + ["POST"] * 2 + ["PUT", "DELETE"]
STATUSES = [200] * 40 + [201, 204, 301, 304, 400, 401, 404, 429]
AGENTS = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) Chrome/126.0",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5) Safari/604.1",
    "Mozilla/5.0 (X11; Linux x86_64; rv:127.0) Firefox/127.0",
    "okhttp/4.12.0",
    "python-requests/2.32.3",
]
MESSAGES = [
    "request completed in {ms} ms",
    "cache miss for key {resource}:{id}",
    "fetched {n} rows from {resource} in {ms} ms",
    "user {user} updated {resource} {id}",
    'retrying call to "{service}", attempt {n}',
    "published {resource}.changed at offset {id}",
]
ERRORS = ["connection reset by peer", "deadline exceeded", "deadlock detected", "pool exhausted"]


def generate(seed: int, start: datetime | None = None) -> Iterator[Event]:
    chance = random.Random(seed)
    pick = chance.choice
    pods = [
        (service, f"{service}-{chance.getrandbits(36):09x}", f"node-{chance.randrange(24):02d}")
        for service in SERVICES
        for _ in range(6)
    ]
    now = start or datetime(2026, 3, 4, 10, tzinfo=UTC)
    while True:
        now += timedelta(microseconds=chance.randrange(2000))
        (service, pod, node), level, resource = pick(pods), pick(LEVELS), pick(RESOURCES)
        item, user = chance.randrange(10**6), int(chance.paretovariate(0.6) * 100) % 500_000
        ms = round(chance.lognormvariate(3, 1), 2)
        words = {"resource": resource, "id": item, "user": user, "service": pick(SERVICES)}
        event: Event = {
            "timestamp": f"{now:%Y-%m-%dT%H:%M:%S.%f}Z",
            "level": level,
            "service": service,
            "message": pick(MESSAGES).format(ms=ms, n=chance.randrange(1, 50), **words),
            "trace_id": f"{chance.getrandbits(128):032x}",
            "duration_ms": ms,
            "http": {
                "method": pick(METHODS),
                "path": f"/api/v2/{resource}/{item}",
                "status": pick([500, 502, 503]) if level == "error" else pick(STATUSES),
                "bytes": int(chance.lognormvariate(7, 1.5)),
                "user_agent": pick(AGENTS),
            },
            "client": {"ip": f"10.{user % 256}.{user // 256 % 256}.{user % 199}", "user_id": user},
            "kubernetes": {"namespace": "production", "pod": pod, "node": node},
            "sampled": chance.random() < 0.1,
        }
        if level == "error":
            event["error"] = {"message": pick(ERRORS), "retryable": chance.random() < 0.5}
        yield event


def lines(seed: int, count: int) -> list[bytes]:
    return list(map(msgspec.json.encode, islice(generate(seed), count)))


def batches(events: list[bytes], size: int, *, as_array: bool = False) -> list[bytes]:
    groups = (events[start : start + size] for start in range(0, len(events), size))
    return [b"[%b]" % b",".join(g) if as_array else b"\n".join(g) + b"\n" for g in groups]
