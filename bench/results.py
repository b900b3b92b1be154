"""Getting results out: each format, small and large; the routes for exploring; and live tail."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

import httpx
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from bench import load, systems
from bench.contest import milliseconds
from bench.events import batches

SPAN = dict(zip(("startTime", "endTime"), systems.ALL_TIME, strict=True))
EVERYTHING = "SELECT * FROM logs"
PLAIN = {"Accept-Encoding": "identity"}
NO_CACHE = {"Cache-Control": "no-cache"}

ROW_COUNTERS: dict[str, Callable[[bytes], int]] = {
    "json": lambda data: data.count(b'"trace_id":'),
    "ndjson": lambda data: data.count(b"\n"),
    "csv": lambda data: len(pyarrow.csv.read_csv(pa.BufferReader(data))),
    "arrow": lambda data: len(pa.ipc.open_stream(data).read_all()),
    "parquet": lambda data: pq.read_metadata(pa.BufferReader(data)).num_rows,
}

TAIL_PROBES = 40
TAIL_PAUSE_S = 0.07  # No multiple of it is the tail's own period.


def formats(events: list[bytes]) -> Iterator[str]:
    with systems.standalone() as system:
        fill(system, events)
        small = [f"{EVERYTHING} ORDER BY p_timestamp DESC LIMIT {count}" for count in (1, 100)]
        system.warm_up(small)
        for name, count_rows in ROW_COUNTERS.items():
            one, hundred = (median_ms(partial(_export, system, name, sql), 30) for sql in small)
            began = time.perf_counter()
            pieces = _export(system, name, EVERYTHING)
            seconds = time.perf_counter() - began
            data = b"".join(pieces)
            if count_rows(data) != len(events):
                raise RuntimeError(f"the {name} result has the wrong number of rows")
            yield (
                f"As {name}: newest row {one:.1f} ms; newest 100 {hundred:.1f} ms; "
                f"{len(events):,} rows {seconds:.1f} s, "
                f"{len(data) / 1e6:.0f} MB at {len(data) / 1e6 / seconds:.0f} MB/s"
            )


def exploring(events: list[bytes]) -> Iterator[str]:
    with systems.standalone() as system:
        fill(system, events)

        def ask(route: str, **body: object) -> httpx.Response:
            path = f"/logstream/logs/{route}"
            return system.api.post(path, json=SPAN | body, headers=NO_CACHE).raise_for_status()

        cursor = ask("rows", limit=5000).json()["next"]
        asks = {
            "first page": partial(ask, "rows"),
            "later page": partial(ask, "rows", cursor=cursor),
            "context": partial(ask, "context", cursor=cursor),
            "counts by level": partial(ask, "counts", by="level", startTime="1h", endTime="now"),
            "top services": partial(ask, "values", field="service"),
            "top trace ids": partial(ask, "values", field="trace_id"),
            "patterns": partial(ask, "patterns"),
        }
        times = [f"{title} {median_ms(job, 3):.0f}" for title, job in asks.items()]
    yield f"Exploring {len(events):,} events, ms: {'; '.join(times)}"


def tail(events: list[bytes]) -> Iterator[str]:
    """From sending a request of 1,000 events to reading its one match."""
    bodies = batches(events[: 1000 * TAIL_PROBES], 1000)
    for name, start in [("standalone", systems.standalone), ("cluster", systems.cluster)]:
        with start() as system, ThreadPoolExecutor(1) as sender:
            _send_probes(system, bodies[:1])
            delays: list[float] = []
            body = {"filter": "sent > 0"}
            with system.api.stream("POST", "/logstream/logs/tail", json=body) as response:
                sending = sender.submit(_send_probes, system, bodies)
                for event in map(json.loads, response.raise_for_status().iter_lines()):
                    if "records" not in event:
                        raise RuntimeError(f"the tail said {event}")
                    delays += [(time.time() - row["sent"]) * 1000 for row in event["records"]]
                    if len(delays) == len(bodies) or (sending.done() and sending.exception()):
                        break
            sending.result()
        yield f"Tail's delay, {name}: median {median(delays):.0f} ms, longest {max(delays):.0f} ms"


def fill(system: systems.Skidway, events: list[bytes]) -> None:
    load.send_batches(system, batches(events, 1000))
    system.flush()


def _export(system: systems.Skidway, name: str, sql: str) -> list[bytes]:
    body = {"query": sql, **SPAN}
    with system.api.stream("POST", f"/query?format={name}", json=body, headers=PLAIN) as response:
        return list(response.raise_for_status().iter_raw())


def _send_probes(system: systems.Skidway, bodies: list[bytes]) -> None:
    with httpx.Client(headers=system.headers, trust_env=False) as http:
        for body in bodies:
            probe = b'{"sent":%f}' % time.time()
            http.post(system.ingest_url, content=body + probe).raise_for_status()
            time.sleep(TAIL_PAUSE_S)


def median_ms(job: Callable[[], object], repeats: int) -> float:
    return median(milliseconds(job) for _ in range(repeats))
