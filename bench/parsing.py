"""CPU from a log file's bytes to the bodies of requests, and what the server then spends."""

import time
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import islice
from statistics import median

import httpx
import msgspec

from bench import events, systems
from bench.events import Event
from skidway.shipping.formats.detecting.files import detect
from skidway.shipping.formats.encoding import Encoded, encode, whole_events
from skidway.shipping.formats.layout import HEAD_BYTES, Origin
from skidway.shipping.formats.options import ParseOptions

CHUNK_BYTES = 2**20
PATH = "/var/log/shop/service.log"
MODIFIED = 1_775_000_000 * 10**9
OPTIONS = ParseOptions(timezone="Europe/Paris")
TRACE = "\njava.io.IOException: gone" + "\n\tat com.example.shop.Cart.load(Cart.java:120)" * 12


def _json(event: Event, _: datetime) -> str:
    return msgspec.json.encode(event).decode()


def _access(event: Event, at: datetime) -> str:
    http = event["http"]
    return (
        f"{event['client']['ip']} - - [{at:%d/%b/%Y:%H:%M:%S +0000}] "
        f'"{http["method"]} {http["path"]} HTTP/1.1" {http["status"]} {http["bytes"]} '
        f'"-" "{http["user_agent"]}"'
    )


def _syslog(event: Event, at: datetime) -> str:
    tag = f"{event['service']}[{event['client']['user_id']}]"
    return f"{at:%b %e %H:%M:%S} {event['kubernetes']['node']} {tag}: {event['message']}"


def _text(event: Event, at: datetime) -> str:
    head = f"{at:%Y-%m-%d %H:%M:%S},{at.microsecond // 1000:03} {event['level'].upper():5}"
    return f"{head} [{event['service']}] {event['message']}{TRACE * ('error' in event)}"


def _logfmt(event: Event, _: datetime) -> str:
    return (
        f"ts={event['timestamp']} level={event['level']} service={event['service']} "
        f"msg={msgspec.json.encode(event['message']).decode()} took={event['duration_ms']}"
    )


def _csv(event: Event, _: datetime) -> str:
    cells = event["timestamp"], event["level"], event["http"]["path"], event["duration_ms"]
    return ",".join(map(str, cells))


def _cri(event: Event, at: datetime) -> str:
    return f"{event['timestamp']} stdout F {_json(event, at)}"


def _docker(event: Event, at: datetime) -> str:
    entry = {"log": _json(event, at) + "\n", "stream": "stdout", "time": event["timestamp"]}
    return _json(entry, at)


WRITERS: dict[str, Callable[[Event, datetime], str]] = {
    "JSON lines": _json,
    "access log": _access,
    "syslog": _syslog,
    "text": _text,
    "CRI": _cri,
    "Docker": _docker,
    "logfmt": _logfmt,
    "CSV": _csv,
}


def compare(seed: int, count: int, repeats: int) -> Iterator[str]:
    sample = list(islice(events.generate(seed), count))
    for name in WRITERS:
        data = file_of(name, sample)
        megabytes, costs = len(data) / 1e6, []
        for _ in range(repeats):
            before = time.process_time()
            sent = list(requests(data))
            costs.append((time.process_time() - before) / megabytes)
        assert sum(request.events for request in sent) == count
        yield (
            f"{name}, {len(data) / count:.0f} bytes an event: {1 / median(costs):.0f} MB per "
            f"CPU-second ({1 / max(costs):.0f} to {1 / min(costs):.0f}), or "
            f"{median(costs) * 1e3:.2f} ms a MB; the server then spends "
            f"{server_seconds(sent) / megabytes * 1e3:.1f} ms a MB"
        )


def file_of(name: str, sample: list[Event]) -> bytes:
    lines = (WRITERS[name](each, datetime.fromisoformat(each["timestamp"])) for each in sample)
    return ("time,level,path,took\n" * (name == "CSV") + "\n".join(lines) + "\n").encode()


def requests(data: bytes) -> Iterator[Encoded]:
    layout, at = detect(data[:HEAD_BYTES], PATH, MODIFIED, OPTIONS), 0
    while chunk := data[at : at + CHUNK_BYTES]:
        size = whole_events(layout, chunk) if at + len(chunk) < len(data) else len(chunk)
        yield encode(layout, chunk[:size], Origin(PATH, "node-01", at, MODIFIED))
        at += size


def server_seconds(sent: list[Encoded]) -> float:
    """Until the events are stored in their final form."""
    with systems.standalone() as system, httpx.Client(trust_env=False, timeout=60) as client:

        def store(some: list[Encoded]) -> float:
            for request in some:
                headers = system.headers | request.headers
                client.post(system.ingest_url, content=request.body, headers=headers)
            system.flush()
            return systems.cpu_seconds(system.processes)

        before = store(sent[:1])  # Imports and the like, off the clock.
        spent = store(sent) - before
        assert system.count() == sum(request.events for request in [sent[0], *sent])
    return spent
