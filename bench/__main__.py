"""Run Skidway and its peers on the same seeded events, one at a time."""

import argparse
import os
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from bench import (
    access,
    alerts,
    bucket,
    commands,
    compaction,
    console,
    contest,
    events,
    history,
    iceberg,
    importing,
    ingest,
    lifecycle,
    parsing,
    protocols,
    queries,
    results,
    shapes,
    sharing,
    shipping,
    workloads,
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("parts", nargs="*", help="which parts to run; all by default")
    parser.add_argument("--victorialogs", type=Path, metavar="BINARY")
    parser.add_argument("--events", type=int, default=3_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    peer, repeats = options.victorialogs, options.repeats

    parts: dict[str, Callable[[], Iterator[str]]] = {
        "batches": lambda: ingest.batched(workloads.HEADLINE, lines, peer, repeats),
        "single": lambda: ingest.single(lines, peer, repeats),
        "variety": lambda: ingest.batched(workloads.OTHERS, lines[: len(lines) // 5], peer, 1),
        "memory": lambda: ingest.memory(lines[: len(lines) // 3]),
        "protocols": lambda: protocols.compare(options.seed, len(lines) // 5, peer, repeats),
        "parsing": lambda: parsing.compare(options.seed, len(lines) // 10, repeats),
        "queries": lambda: contest.run(lines, peer),
        "shapes": lambda: shapes.run(lines[: len(lines) // 5], peer),
        "sliding": lambda: queries.sliding(lines),
        "growth": lambda: queries.growth(lines),
        "busy": lambda: queries.during_ingest(lines),
        "bucket": lambda: bucket.requests_and_cold_queries(lines),
        "wide": compaction.wide_files,
        "import": lambda: importing.run(lines),
        "formats": lambda: results.formats(lines),
        "exploring": lambda: results.exploring(lines),
        "tail": lambda: results.tail(lines),
        "commands": lambda: commands.run(lines),
        "credentials": lambda: access.cost(lines),
        "revocation": access.spread,
        "console": lambda: console.run(lines),
        "year": lambda: lifecycle.year(lines),
        "iceberg": lambda: iceberg.run(lines),
        "streams": lambda: chain(lifecycle.streams(3), lifecycle.streams(lifecycle.DAYS)),
        "alerts": lambda: alerts.standalone(lines[: len(lines) // 30]),
        "alerts-bucket": lambda: alerts.bucket_requests(lines[: len(lines) // 30]),
        "ship": lambda: shipping.cpu(lines),
        "ship-large": lambda: shipping.large_file(lines),
        "ship-follow": lambda: shipping.following(lines),
        "history": queries.five_minutes,
        "saved": sharing.saved_objects,
        "views": lambda: sharing.views(lines[: len(lines) // 10]),
        "workload": lambda: history.cost(lines[: len(lines) // 30]),
        "neighbours": lambda: sharing.neighbours(lines[:1000]),
        "start": queries.start_up,
    }
    if unknown := set(options.parts) - parts.keys():
        parser.error(f"no part named {min(unknown)}; choose from {', '.join(parts)}")
    lines = events.lines(options.seed, options.events)
    size = sum(map(len, lines)) / len(lines)
    print(f"{len(lines):,} events of {size:.0f} bytes, on {os.cpu_count()} cores")
    if not peer:
        print("VictoriaLogs is not run, as no --victorialogs binary was given")
    for name in options.parts or parts:
        for line in parts[name]():
            print(line, flush=True)


if __name__ == "__main__":
    main()
