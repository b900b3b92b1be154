"""A thousand alert rules: the API, a round of evaluations, a storm, and what the bucket sees."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from bench import bucket, load, systems
from bench.events import batches
from bench.results import median_ms

RULES = 1000
PERIOD_S = 20  # A third of the usual minute, so that the run is short.
STORM = b'{"service": "storm", "level": "info", "message": "storm"}'


class _Target(ThreadingHTTPServer):
    request_queue_size = RULES

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.keys: list[str] = []


class _Handler(BaseHTTPRequestHandler):
    server: _Target

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.keys.append(self.headers["Idempotency-Key"])
        self.send_response_only(204)
        self.end_headers()


def standalone(events: list[bytes]) -> Iterator[str]:
    with systems.standalone() as system, _serving() as target:
        ids, seconds = _set_up(system, events, target, callers=4)
        yield f"Creating {RULES:,} rules on {len(events):,} events, four at a time: {seconds:.0f} s"
        used, lags = systems.cpu_seconds(system.processes), _lags(system)
        used = systems.cpu_seconds(system.processes) - used
        yield f"A round: {used:.1f} CPU-seconds; no rule later than {max(lags):.1f} s"

        def call(method: str, path: str, body: object = None) -> None:
            system.api.request(method, path, json=body).raise_for_status()

        one = f"/alerts/{ids[0]}"
        calls: dict[str, Callable[[], None]] = {
            "list 100": partial(call, "GET", "/alerts"),
            "list 1,000": partial(call, "GET", "/alerts?limit=1000"),
            "get": partial(call, "GET", one),
            "edit": partial(call, "PUT", one, system.api.get(one).json()),
            "evaluate": partial(call, "PUT", f"{one}/evaluate_alert"),
            "history": partial(call, "GET", f"{one}/history"),
        }
        times = [f"{title} {median_ms(job, 15):.0f}" for title, job in calls.items()]
        yield f"Meanwhile, ms: {'; '.join(times)}"
        yield f"All fire, each within its {PERIOD_S} s: {_storm(system, target):.1f} s to the last"


def bucket_requests(events: list[bytes]) -> Iterator[str]:
    for period_s in (60, PERIOD_S):
        yield from _far_bucket(events, period_s)


def _far_bucket(events: list[bytes], period_s: int) -> Iterator[str]:
    with systems.cluster() as system, bucket.relayed(system) as relay, _serving() as target:
        _set_up(system, events, target, callers=16, period_s=period_s)
        relay.take(1)
        lags = _lags(system, period_s)
        yield f"Bucket requests in a {period_s} s round of {RULES:,} rules: {relay.take(1)}"
        yield f"At {bucket.DELAY_S * 1000:.0f} ms each, no rule later than {max(lags):.1f} s"
        yield f"In that round's second half: {max(lags[len(lags) // 2 :]):.1f} s"
        if period_s == PERIOD_S:
            seconds = _storm(system, target)
            yield f"In the {seconds:.0f} s in which all fire: {relay.take(1)}"


@contextmanager
def _serving() -> Iterator[_Target]:
    with _Target() as target:
        threading.Thread(target=target.serve_forever, daemon=True).start()
        try:
            yield target
        finally:
            target.shutdown()


def _set_up(
    system: systems.Skidway,
    events: list[bytes],
    hook: _Target,
    callers: int,
    period_s: int = PERIOD_S,
) -> tuple[list[str], float]:
    """The rules' ids, and how long they took to create. No two have the same query."""
    load.send_batches(system, batches(events, 1000))
    system.flush()
    api, endpoint = system.api, f"http://127.0.0.1:{hook.server_port}"
    policy = {"allowPrivate": True, "allowedCidrs": ["127.0.0.1"]}
    api.put("/alert-target-policy", json=policy).raise_for_status()
    target = api.post("/targets", json={"name": "hook", "type": "webhook", "endpoint": endpoint})

    def create(number: int) -> str:
        where = f"service = 'storm' OR (level = 'error' AND service = 'service-{number}')"
        body = {
            "title": f"rule {number}",
            "query": f"SELECT service, count(*) FROM logs WHERE {where} GROUP BY 1",
            "thresholdConfig": {"operator": ">", "value": 0},
            "targets": [target.json()["id"]],
            "evalConfig": {"rollingWindow": {"evalStart": "1h", "evalFrequency": period_s / 60}},
        }
        return str(api.post("/alerts", json=body).raise_for_status().json()["id"])

    began = time.monotonic()
    with ThreadPoolExecutor(callers) as pool:
        return list(pool.map(create, range(RULES))), time.monotonic() - began


def _lags(system: systems.Skidway, period_s: int = PERIOD_S) -> list[float]:
    """Over one period."""
    lags, end = [], time.monotonic() + period_s
    while time.monotonic() < end:
        text = system.api.get("/metrics").text
        lags.append(float(text.partition("\nskidway_alert_lag_seconds ")[2].split()[0]))
        time.sleep(0.25)
    return lags


def _storm(system: systems.Skidway, target: _Target) -> float:
    began = time.monotonic()
    load.send_batches(system, [STORM])
    while len(target.keys) < RULES and time.monotonic() < began + 6 * PERIOD_S:
        time.sleep(0.05)
    if len(target.keys) != RULES or len(set(target.keys)) != RULES:
        raise RuntimeError(f"{RULES} rules fired, and {len(target.keys)} notices came")
    return time.monotonic() - began
