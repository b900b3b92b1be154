"""A busy team's server: many saved objects, queries through views, and noisy neighbours."""

import asyncio
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from statistics import median

import uvloop

from bench import load, systems
from bench.contest import milliseconds
from bench.events import batches
from bench.results import median_ms
from common.auth import Caller
from common.tasks import running
from querier.query.fairness import Evicted
from querier.query.messages import Call, FindTables
from querier.query.workers import WorkerPool

STREAMS, VIEWS, FILTERS, DASHBOARDS, TILES = 1000, 1000, 10_000, 1000, 20
USERS, WORKERS, PILE = 10_000, 4, 100
FLOOD_S, FLOOD_RATE = 10, 2_000_000

THROUGH_VIEWS = {
    "count by service": "SELECT service, count(*) FROM {} GROUP BY 1",
    "newest 100": "SELECT timestamp, message FROM {} ORDER BY timestamp DESC LIMIT 100",
}


def saved_objects() -> Iterator[str]:
    def sql(number: int) -> str:
        return f"SELECT service, count(*) FROM logs WHERE http_status = {number} GROUP BY 1"

    def saved_query(number: int) -> dict[str, object]:
        query = {"filter_type": "sql", "filter_query": sql(number)}
        return {"stream_name": "logs", "filter_name": f"Query {number}", "query": query}

    def dashboard(number: int) -> dict[str, object]:
        look = {"title": "Requests", "layout": list(range(50))}
        tiles = [{"tile_id": str(n), "sql": sql(number * TILES + n), **look} for n in range(TILES)]
        return {"title": f"Dashboard {number}", "tags": [f"team{number % 50}"], "tiles": tiles}

    def send(method: str, path: str, body: Callable[[int], object], number: int) -> float:
        request = partial(system.api.request, method, path.format(number), json=body(number))
        return milliseconds(lambda: request().raise_for_status())

    def listing(path: str) -> object:
        return system.api.get(path).raise_for_status()

    kinds: list[tuple[int, str, str, Callable[[int], object]]] = [
        (FILTERS, "POST", "/filters", saved_query),
        (DASHBOARDS, "POST", "/dashboards", dashboard),
        (VIEWS, "PUT", "/views/v{}", lambda number: {"query": sql(number)}),
    ]
    with systems.standalone() as system:
        load.send_batches(system, [b'{"service":"a","http_status":200}'])
        for count, method, path, body in kinds:
            saves, kind = [send(method, path, body, n) for n in range(count)], path.split("/")[1]
            yield (
                f"Among {count:,} {kind}, ms: saving one {median(saves[-21:]):.1f}; "
                f"listing all {median_ms(partial(listing, f'/{kind}'), 21):.1f}"
            )


def views(events: list[bytes]) -> Iterator[str]:
    with systems.standalone(time_column="timestamp") as system:
        load.send_batches(system, batches(events, 1000))
        system.flush()
        for number in range(VIEWS):
            body = {"query": "SELECT * FROM logs WHERE service IS NOT NULL"}
            system.api.put(f"/views/v{number}", json=body).raise_for_status()
        for number in range(1, STREAMS):
            system.api.put(f"/logstream/logs{number}").raise_for_status()
        for title, sql in THROUGH_VIEWS.items():
            both = [sql.format(table) for table in ("logs WHERE service IS NOT NULL", "v7")]
            system.warm_up(both)
            turns = [[milliseconds(partial(system.query, s)) for s in both] for _ in range(201)]
            direct, viewed = map(median, zip(*turns, strict=True))
            yield f"Among {VIEWS:,} views, {title}: {direct:.1f} ms, or {viewed:.1f} through one"


def neighbours(events: list[bytes]) -> Iterator[str]:
    yield _flood(b"\n".join(events), events[0])
    yield from uvloop.run(_pile())


def _flood(batch: bytes, event: bytes) -> str:
    """Unlike a shipper, the noisy senders retry at once."""
    statuses, stop = Counter[int](), threading.Event()

    def flood() -> None:
        while not stop.is_set():
            statuses[system.api.post("/logstream/logs", content=batch).status_code] += 1

    def quiet() -> object:
        return system.api.post("/logstream/logs1", content=event).raise_for_status()

    with systems.standalone() as system, ThreadPoolExecutor(load.BATCH_CONNECTIONS) as senders:
        system.create(2, {})
        budget = {"bytesPerSecond": FLOOD_RATE}
        system.api.put("/logstream/logs/budget", json=budget).raise_for_status()
        alone, began, during = median_ms(quiet, 101), time.monotonic(), []
        for _ in range(load.BATCH_CONNECTIONS):
            senders.submit(flood)
        try:
            while time.monotonic() < began + FLOOD_S:
                during.append(milliseconds(quiet))
        finally:
            stop.set()
            senders.shutdown()
    stored, offered = (count * len(batch) / 1e6 for count in (statuses[200], statuses.total()))
    return (
        f"A flood of {offered:,.0f} MB in {FLOOD_S} s, at a budget of {FLOOD_RATE / 1e6:.0f} MB a "
        f"second: {stored:.0f} MB stored. Another stream's request takes {median(during):.1f} ms, "
        f"and {alone:.1f} without it"
    )


async def _pile() -> list[str]:
    """On the pool itself, with real workers."""
    pool = WorkerPool(WORKERS, None)

    async def endless() -> None:
        while True:
            with suppress(Evicted):
                async with pool.worker(Caller("hog", {}, "hog")) as worker:
                    await worker.ask(Call(partial(sum, range(10**15))))

    async def quick(user: str) -> float:
        began = time.perf_counter()
        async with pool.worker(Caller(user, {}, user)) as worker:
            await worker.ask(FindTables("SELECT 1", 0))
        return (time.perf_counter() - began) * 1000

    async with pool.running(), running(*(endless() for _ in range(PILE))):
        await asyncio.sleep(5)  # For their workers to start.
        first, later = await quick("ann"), [await quick("ann") for _ in range(21)]
    pool = WorkerPool(WORKERS, None)
    async with pool.running():
        await asyncio.gather(*(quick(str(n)) for n in range(WORKERS)))
        crowd = await asyncio.gather(*(quick(str(n)) for n in range(USERS)))
    return [
        f"Behind one user's {PILE} endless jobs, another's first takes {first:,.0f} ms, and later "
        f"ones {median(later):.1f}",
        f"{USERS:,} users who ask at once have all had a worker after {max(crowd) / 1000:.1f} s",
    ]
