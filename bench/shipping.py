"""`skidway ship`: its CPU beside the server's, its memory, and how soon a followed line shows."""

import os
import random
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

import psutil

from bench import systems
from bench.load import check_count
from bench.systems import Skidway, cpu_seconds, peak_bytes, scratch

LARGE_FILE_BYTES = 10 * 10**9
FOLLOWED_FILES = 5000
PROBES = 20


def cpu(events: list[bytes]) -> Iterator[str]:
    """The shipper's time includes its start. The server's runs until all is compacted."""
    with scratch() as folder, systems.standalone() as system:
        _write(folder / "warm-up.log", events[:1])
        _finish(_ship(folder, system.querier.url, "warm-up.log"))
        system.flush()
        megabytes = _write(folder / "events.log", events) / 1e6
        before, began = cpu_seconds(system.processes), time.monotonic()
        ours, peak = _finish(_ship(folder, system.querier.url, "events.log"))
        elapsed = time.monotonic() - began
        system.flush()
        theirs = cpu_seconds(system.processes) - before
        check_count(system, len(events) + 1, len(events) + 1)
    yield (
        f"Shipping {megabytes:.0f} MB of JSON lines, in {elapsed:.1f} s and {peak / 1e6:.0f} MB: "
        f"{ours:.2f} CPU-seconds against the server's {theirs:.2f}, or {ours / theirs:.0%}"
    )


def large_file(events: list[bytes]) -> Iterator[str]:
    """A stand-in takes the batches, so that this needs no second 10 GB and no minutes of ingest."""
    with scratch() as folder, _sink() as url:
        size = 0
        while size < LARGE_FILE_BYTES:
            size = _write(folder / "large.log", events[:200_000])
        _, peak = _finish(_ship(folder, url, "large.log"))
    yield f"Shipping one file of {size / 1e9:.1f} GB: {peak / 1e6:.0f} MB at the peak"


def following(events: list[bytes]) -> Iterator[str]:
    for count in (1, FOLLOWED_FILES):
        with scratch() as folder, systems.standalone(time_column="timestamp") as system:
            paths = [folder / f"{number}.log" for number in range(count)]
            for number, path in enumerate(paths):
                _write(path, events[number * 10 : number * 10 + 10])
            _write(text := folder / "text.log", [b"2026-03-04 10:00:00 INFO started"])
            shipper = _ship(folder, system.querier.url, "-f", "*.log")
            try:
                while system.count() < count * 10 + 1:
                    time.sleep(1)
                before = sum(psutil.Process(shipper.pid).cpu_times()[:2])
                time.sleep(3)
                idle = (sum(psutil.Process(shipper.pid).cpu_times()[:2]) - before) / 3
                chosen = random.Random(1).choices(paths, k=PROBES)
                as_json = _delays(system, chosen, events[0])
                as_text = _delays(system, [text] * PROBES, b"2026-03-04 10:00:01 INFO a line")
                peak = peak_bytes(shipper.pid)
            finally:
                shipper.terminate()
            _finish(shipper)
        yield (
            f"Following {count:,} files: {peak / 1e6:.0f} MB at the peak, {idle:.1%} of a core "
            f"when idle; a JSON line is in an answer after {as_json}, a line of text {as_text}"
        )


def _delays(system: Skidway, paths: list[Path], line: bytes) -> str:
    delays, chance = [], random.Random(1)
    for path in paths:
        count = system.count()
        time.sleep(chance.random() / 5)
        began = time.monotonic()
        _write(path, [line])
        while system.count() == count:
            time.sleep(0.005)
        delays.append((time.monotonic() - began) * 1000)
    return f"{median(delays):.0f} ms (at most {max(delays):.0f})"


def _write(path: Path, lines: list[bytes]) -> int:
    with path.open("ab") as file:
        file.writelines(line + b"\n" for line in lines)
        return file.tell()


def _ship(folder: Path, url: str, *arguments: str) -> subprocess.Popen[bytes]:
    options = ["--url", url, "--stream", "logs", "--state", "state"]
    command = [sys.executable, "-m", "skidway", "ship", *options, *arguments]
    return subprocess.Popen(command, cwd=folder, env={"NO_PROXY": "*"}, stderr=subprocess.DEVNULL)


def _finish(shipper: subprocess.Popen[bytes]) -> tuple[float, int]:
    """Its CPU time, and its peak memory as last seen. The kernel's own figure counts ours."""
    peak = 0
    while not (ended := os.wait4(shipper.pid, os.WNOHANG))[0]:
        with suppress(IndexError):  # It is on its way out.
            peak = peak_bytes(shipper.pid)
        time.sleep(0.02)
    shipper.returncode = os.waitstatus_to_exitcode(ended[1])
    if shipper.returncode:
        raise RuntimeError(f"skidway ship exited with {shipper.returncode}")
    return ended[2].ru_utime + ended[2].ru_stime, peak


class _Sink(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b'HTTP/1.1 200 OK\r\nContent-Length: 14\r\n\r\n{"accepted":0}')

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def _sink() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), _Sink) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
