"""What keeping the history of queries costs them, and how long reading it takes."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from statistics import mean, median

from bench import load, systems
from bench.contest import milliseconds
from bench.events import batches

BLOCKS, BLOCK_QUERIES = 20, 25

# Each is given a number that no other query has had.
STATEMENTS: dict[str, Callable[[int], str]] = {
    "Count all": lambda _: "SELECT count(*) FROM logs",
    "Count by service": lambda _: "SELECT service, count(*) FROM logs GROUP BY 1",
    "Newest 100": lambda _: "SELECT * FROM logs ORDER BY timestamp DESC LIMIT 100",
    "An id, planned anew": lambda n: f"SELECT * FROM logs WHERE trace_id = '{n:032x}'",
}


def cost(events: list[bytes]) -> Iterator[str]:
    """Servers take turns of queries sent back to back. Two keep no history, to show the noise."""
    off = {"P_QUERY_HISTORY_COUNT": "0"}
    with (
        systems.standalone(off, "timestamp") as first,
        systems.standalone({}, "timestamp") as keeper,
        systems.standalone(off, "timestamp") as second,
    ):
        servers = first, keeper, second
        for system in servers:
            load.send_batches(system, batches(events, 1000))
            system.flush()
            system.warm_up([sql(0) for sql in STATEMENTS.values()])
        for title, sql in STATEMENTS.items():
            times: list[list[float]] = [[] for _ in servers]
            for block in range(BLOCKS):
                numbers = range(block * BLOCK_QUERIES, (block + 1) * BLOCK_QUERIES)
                for system, own in zip(servers, times, strict=True):
                    own += [milliseconds(partial(system.query, sql(n))) for n in numbers]
            without, kept, again = (f"{median(own):.2f} ({mean(own):.2f})" for own in times)
            yield f"{title}, median (mean) ms: {kept} with history, {without} and {again} without"
        yield _reading(keeper)


def _reading(system: systems.Skidway) -> str:
    count = system.api.get("/workload/history").raise_for_status().text.count("\n")
    stored = system.querier.folder.glob("data/.skidway/history/*")
    size = sum(path.stat().st_size for path in stored)
    advice_ms = milliseconds(lambda: system.api.get("/workload/advice").raise_for_status())
    command = [sys.executable, "-m", "skidway", "export-workload", f"{system.querier.folder}/out"]
    env = os.environ | {"P_URL": system.querier.url, "NO_PROXY": "*"}
    export_ms = milliseconds(
        lambda: subprocess.run(command, env=env, check=True, capture_output=True)
    )
    return (
        f"{count:,} queries take {size / count:.0f} bytes each. Advice on them takes "
        f"{advice_ms:.0f} ms, and their export {export_ms / 1000:.1f} s"
    )
