"""Queries through HTTP, and the time to start."""

import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import median

import msgspec

from bench import load, systems
from bench.events import batches, generate
from deploy import servers
from deploy.processes import free_port

QUERIES = {
    "count": "SELECT count(*) FROM logs",
    "newest 100": "SELECT * FROM logs ORDER BY p_timestamp DESC LIMIT 100",
    "one trace id": "SELECT * FROM logs WHERE trace_id = '{trace_id}'",
    "errors by service": "SELECT service, count(*) FROM logs WHERE level = 'error' GROUP BY 1",
    "substring": "SELECT count(*) FROM logs WHERE message LIKE '%attempt 7%'",
    "100,000 whole rows": "SELECT * FROM logs LIMIT 100000",
}

LAST_DAY = datetime(2026, 3, 31, tzinfo=UTC)
FIVE_MINUTES = "2026-03-31T12:00:00Z", "2026-03-31T12:05:00Z"
EVENTS_A_MINUTE = 20


def typical(events: list[bytes]) -> Iterator[str]:
    trace_id = msgspec.json.decode(events[len(events) // 2])["trace_id"]
    for name, start in [("standalone", systems.standalone), ("cluster", systems.cluster)]:
        with start() as system:
            load.send_batches(system, batches(events, 1000))  # The last segment stays unflushed.
            time.sleep(3)
            times = []
            for title, sql in QUERIES.items():
                ask = partial(system.query, sql.format(trace_id=trace_id))
                times.append(f"{title} {median(_milliseconds(ask) for _ in range(9)):.0f}")
        yield f"Warm queries over {len(events):,} events, {name}, ms: {'; '.join(times)}"


def five_minutes() -> Iterator[str]:
    sql = "SELECT level, count(*) AS n FROM logs GROUP BY level"
    with systems.standalone() as one_day, systems.standalone() as month:
        asks = []
        for system, days in [(one_day, 1), (month, 30)]:
            _fill(system, days)
            asks.append(partial(system.query, sql, FIVE_MINUTES))
            if sum(row["n"] for row in asks[-1]().json()) != 5 * EVENTS_A_MINUTE:
                raise RuntimeError("the five-minute query gave a wrong answer")
        pairs = [[_milliseconds(ask) for ask in asks] for _ in range(300)]
        skipped = [ask().headers["X-P-Files-Skipped"] for ask in asks]
    short, long = map(median, zip(*pairs, strict=True))
    yield (
        f"A five-minute query: {short:.1f} ms with one day stored ({skipped[0]} files skipped), "
        f"{long:.1f} ms with 30 ({skipped[1]}); {long / short:.2f}x"
    )


def _fill(system: systems.Skidway, days: int) -> None:
    """One file for each of the first five minutes of every quarter of an hour."""
    creation = {"X-P-Time-Partition": "timestamp"}
    system.api.put("/logstream/logs", headers=creation).raise_for_status()
    source = generate(seed=2)
    for quarter in range(96):
        minutes = [
            LAST_DAY + timedelta(days=-day, minutes=quarter * 15 + minute)
            for day in range(days)
            for minute in range(5)
        ]
        batch = [
            next(source) | {"timestamp": minute + timedelta(seconds=second)}
            for minute in minutes
            for second in range(EVENTS_A_MINUTE)
        ]
        system.api.post("/logstream/logs", content=msgspec.json.encode(batch)).raise_for_status()
        system.flush()


def start_up() -> Iterator[str]:
    ready, answered = [], []
    for _ in range(5):
        with systems.scratch() as folder:
            server = servers.skidway("skidway", "local-store", free_port(), folder, {})
            began = time.monotonic()
            with systems.started(server):
                ready.append(time.monotonic() - began)
                systems.Skidway(server, server, []).api.get("/readiness").raise_for_status()
                answered.append(time.monotonic() - began)
    yield f"Start to ready: {median(ready):.2f} s; to a first answer: {median(answered):.2f} s"


def _milliseconds(job: Callable[[], object]) -> float:
    began = time.perf_counter()
    job()
    return (time.perf_counter() - began) * 1000
