"""A cluster whose bucket is a little way off: what it asks of it, and how a cold query fares."""

import asyncio
import re
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from statistics import geometric_mean

import uvloop

from bench import load, systems
from bench.contest import milliseconds, sample_of
from bench.events import batches
from bench.questions import questions
from deploy.processes import free_port

DELAY_S = 0.030
IDLE_S = 120  # Two rounds of all that happens once a minute.

_REQUEST = re.compile(rb"(GET|HEAD|PUT|POST|DELETE) /(\S*) HTTP/1")


class Relay:
    """Passes connections on to the bucket. It counts each request, and holds it up."""

    def __init__(self, target_port: int) -> None:
        self.port = free_port()
        self.requests = Counter[str]()
        self._target_port = target_port

    async def serve(self, stop: threading.Event) -> None:
        async with await asyncio.start_server(self._relay, "127.0.0.1", self.port):
            await asyncio.to_thread(stop.wait)

    async def _relay(self, asked: asyncio.StreamReader, back: asyncio.StreamWriter) -> None:
        answered, on = await asyncio.open_connection("127.0.0.1", self._target_port)
        with suppress(asyncio.CancelledError):
            await asyncio.gather(self._copy(asked, on), self._copy(answered, back))

    async def _copy(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError, RuntimeError):
            while data := await source.read(2**20):
                if request := _REQUEST.match(data):
                    is_read = request[1] in (b"GET", b"HEAD") and b"list-type" not in request[2]
                    self.requests["reads" if is_read else "writes and listings"] += 1
                    await asyncio.sleep(DELAY_S)
                sink.write(data)
                await sink.drain()
        sink.close()

    def take(self, per: float) -> str:
        counts, self.requests = self.requests, Counter()
        return ", ".join(f"{count / per:,.0f} {kind}" for kind, count in sorted(counts.items()))


@contextmanager
def relayed(system: systems.Skidway) -> Iterator[Relay]:
    relay = Relay(int(system.querier.env["P_S3_URL"].rpartition(":")[2]))
    stop = threading.Event()
    thread = threading.Thread(target=lambda: uvloop.run(relay.serve(stop)))
    thread.start()
    try:
        for node in system.processes:
            if "P_S3_URL" in node.env:
                node.stop()
                node.env["P_S3_URL"] = f"http://127.0.0.1:{relay.port}"
                node.start()
        yield relay
    finally:
        for node in system.processes:
            node.stop()
        stop.set()
        thread.join()


def requests_and_cold_queries(events: list[bytes]) -> Iterator[str]:
    bodies = batches(events, 1000)
    with systems.cluster(time_column="timestamp") as system, relayed(system) as relay:
        relay.take(1)
        load.send_batches(system, bodies)
        system.flush()
        yield f"Bucket requests for each GB, compacted: {relay.take(sum(map(len, bodies)) / 1e9)}"
        time.sleep(IDLE_S)
        yield f"For each idle hour, with one stream and pmeta: {relay.take(IDLE_S / 3600)}"

        times = {}
        for question in questions(sample_of(events)):
            system.restart({"P_S3_URL": f"http://127.0.0.1:{relay.port}", "P_HOT_TIER_SIZE": "0"})
            times[question.title] = milliseconds(partial(system.query, question.sql))
    yield (
        f"A query node's first query, with {DELAY_S * 1000:.0f} ms added to each request, ms: "
        f"geometric mean {geometric_mean(times.values()):.0f}; "
        + "; ".join(f"{title} {ms:.0f}" for title, ms in times.items())
    )
