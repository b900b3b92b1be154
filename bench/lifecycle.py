"""Retention, deletion and backups: on a year of days, and on a thousand streams."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import httpx
import msgspec
import pyarrow as pa
from msgspec.structs import replace

from bench import systems
from common.catalog import layout, parquet
from common.catalog.files import DataFile, Manifest, Totals
from common.catalog.head import Day, Retention, new_head
from common.catalog.names import StreamName
from common.clock import DAY, MILLISECOND, SECOND, date_of
from common.store import documents
from common.store.deployment import open_deployment
from common.store.local import LocalStore
from deploy import servers
from deploy.processes import free_port

DAYS, STREAMS, EVENTS_A_DAY = 365, 1000, 1000
SPAN = dict(zip(("startTime", "endTime"), systems.ALL_TIME, strict=True))


def year(events: list[bytes]) -> Iterator[str]:
    with systems.standalone({"P_COMPACT_INTERVAL": "1"}, time_column="t") as system:
        for day in range(DAYS):
            send_day(system.api, events, day)
        system.flush()
        call, store = partial(_call, system.api), system.querier.folder / "data"
        yield f"A year of {EVENTS_A_DAY:,} events a day, {system.stored_bytes() / 1e6:.0f} MB:"
        yield from _commands(store)
        trace = msgspec.json.decode(events[7])["trace_id"]
        for title, condition in [
            ("one trace", f"trace_id = '{trace}'"),
            ("errors on every day", "level = 'error'"),
        ]:
            for is_dry in (True, False):
                body = msgspec.json.encode(SPAN | {"filter": condition, "dryRun": is_dry})
                began, reply = time.monotonic(), call("POST", "/logstream/logs/delete", body)
                verb = "Count" if is_dry else "Delete"
                yield f"  {verb} {title}, {reply.json()['rows']:,} rows: {_since(began)}"
        yield _timed("Delete the stream", lambda: call("DELETE", "/logstream/logs"))
        yield _timed("Restore it", lambda: call("POST", "/trash/logs/restore"))
        rule = b'[{"description":"","action":"delete","duration":"30d"}]'
        began = time.monotonic()
        call("PUT", "/logstream/logs/retention", rule)
        while system.count() > 32 * EVENTS_A_DAY:
            time.sleep(0.05)
        yield f"  Cut it to 30 days, with up to 1 s of waiting for the next look: {_since(began)}"


def send_day(api: httpx.Client, events: list[bytes], day: int) -> None:
    stamp = b'{"t":%d,"day":"d%d",' % (time.time() - day * DAY / SECOND, day)
    rows = (events[(day * EVENTS_A_DAY + n) % len(events)] for n in range(EVENTS_A_DAY))
    _call(api, "POST", "/logstream/logs", b"\n".join(stamp + row[1:] for row in rows))


def streams(days: int) -> Iterator[str]:
    """Every stream's oldest day has just expired, as at midnight."""
    with systems.scratch() as folder:
        _lay_out(folder / "data", days)
        yield f"{STREAMS:,} streams of {days} days, with a file a day:"
        if days < DAYS:  # A year would be 730,000 objects to copy.
            yield from _commands(folder / "data")
        server = servers.skidway("skidway", "local-store", free_port(), folder, {})
        with systems.started(server):
            began, api = time.monotonic(), systems.Skidway(server, server, [server]).api
            for name in _names():
                while not _call(api, "GET", f"/logstream/{name}/stats").json()["ingestion"][
                    "deleted_count"
                ]:
                    time.sleep(0.2)
            yield f"  From the start until each has lost a day: {_since(began)}"
            yield _timed("List the streams", lambda: _call(api, "GET", "/logstream"))
            yield _timed("List the trash", lambda: _call(api, "GET", "/trash"))
            yield f"  The server's most memory: {systems.peak_bytes(server.pid) / 1e6:.0f} MB"


def _lay_out(root: Path, days: int) -> None:
    """Straight onto the disk. A day's files are links to one file, of one row."""
    open_deployment(LocalStore(root))
    now, heads = time.time_ns(), {name: new_head(name, 0) for name in _names()}
    listed: dict[StreamName, dict[str, Day]] = {name: {} for name in heads}
    for age in range(days):
        instant = (now - age * DAY) // MILLISECOND * MILLISECOND
        times = pa.array([instant // MILLISECOND], pa.timestamp("ms"))
        data, stats = parquet.encode(pa.table({"p_timestamp": times}), "zstd", 1)
        totals, date, model = Totals(1, 100, len(data)), date_of(instant), root / f".{age}"
        model.write_bytes(data)
        for name, head in heads.items():
            segment = layout.SegmentId("0" * 12, age + 1)
            file_name = layout.data_name("host", "writer", head.incarnation, segment, data)
            key = layout.data_folder(name, instant) + file_name
            (root / key).parent.mkdir(parents=True)
            os.link(model, root / key)
            manifest = layout.manifest_key(name, date, head.incarnation, 0)
            file = DataFile(key, "writer", totals, instant, instant, stats)
            (root / manifest).write_bytes(documents.encode(Manifest([file])))
            listed[name][date] = Day(manifest, 1, totals, instant, instant, is_compact=True)
    for name, head in heads.items():
        head = replace(head, days=listed[name], retention=Retention("", days - 2), revision=1)
        (root / layout.head_key(name)).parent.mkdir()
        (root / layout.head_key(name)).write_bytes(documents.encode(head))


def _names() -> list[StreamName]:
    return [StreamName(f"logs{number:04}") for number in range(STREAMS)]


def _commands(store: Path) -> Iterator[str]:
    vault = store.with_name("vault")
    commands: dict[str, list[str | Path]] = {
        "Back up": ["backup", store, vault],
        "Back up again": ["backup", store, vault],
        "Restore": ["restore", vault, store.with_name("restored")],
        "Check": ["check", store],
        "Check, --quick": ["check", "--quick", store],
    }
    for title, arguments in commands.items():
        command = [sys.executable, "-m", "skidway", *arguments]
        yield _timed(title, partial(subprocess.run, command, check=True, capture_output=True))


def _call(api: httpx.Client, method: str, path: str, body: bytes = b"") -> httpx.Response:
    return api.request(method, path, content=body).raise_for_status()


def _timed(title: str, job: Callable[[], object]) -> str:
    began = time.monotonic()
    job()
    return f"  {title}: {_since(began)}"


def _since(began: float) -> str:
    return f"{time.monotonic() - began:.2f} s"
