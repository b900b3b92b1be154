"""What publishing costs: a year of days kept current, and the size of the files."""

import time
from collections.abc import Iterator
from statistics import median

import httpx

from bench import systems
from bench.lifecycle import DAYS, EVENTS_A_DAY, send_day

STATUS = "/logstream/logs/iceberg"
REPEATS = 9
SIZED_EVENTS, BATCH_EVENTS = 500_000, 1000


def run(events: list[bytes]) -> Iterator[str]:
    for days in (DAYS // 52, DAYS):
        yield from _history(events, days)
    for time_column in ("", "timestamp"):
        yield _size(events[:SIZED_EVENTS], time_column)


def _history(events: list[bytes], days: int) -> Iterator[str]:
    with systems.standalone({"P_COMPACT_INTERVAL": "3600"}, time_column="t") as system:
        for day in range(days):
            send_day(system.api, events, day)
        system.flush()
        yield f"{days} days of {EVENTS_A_DAY:,} events:"
        yield f"  Publish, and rewrite every file: {_publish(system.api):.2f} s"
        yield f"  The first load: {_load_ms(system.api):.0f} ms"
        yield f"  With no change: {median(_load_ms(system.api) for _ in range(REPEATS)):.0f} ms"
        loads = []
        for _ in range(REPEATS):
            send_day(system.api, events, 0)
            system.api.post("/logstream/logs/flush").raise_for_status()
            loads.append(_load_ms(system.api))
        yield f"  After a flush: {median(loads):.0f} ms"


def _size(events: list[bytes], time_column: str) -> str:
    with systems.standalone({"P_COMPACT_INTERVAL": "3600"}, time_column) as system:
        for start in range(0, len(events), BATCH_EVENTS):
            body = b"\n".join(events[start : start + BATCH_EVENTS])
            system.api.post(
                "/ingest", content=body, headers={"X-P-Stream": "logs"}
            ).raise_for_status()
        system.api.post("/logstream/logs/compact").raise_for_status()
        before = system.stored_bytes()
        _publish(system.api)
        growth = system.stored_bytes() / before - 1
        return f"{len(events):,} events by {time_column or 'p_timestamp'}: {growth:+.1%} bytes"


def _publish(api: httpx.Client) -> float:
    began = time.monotonic()
    api.put(STATUS).raise_for_status()
    while api.get(STATUS).json()["daysToRewrite"]:
        time.sleep(0.1)
    return time.monotonic() - began


def _load_ms(api: httpx.Client) -> float:
    began = time.monotonic()
    api.get("/iceberg/v1/namespaces/logs/tables/logs").raise_for_status()
    return (time.monotonic() - began) * 1000
