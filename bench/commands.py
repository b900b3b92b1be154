"""The client sub-commands, from start to exit."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from subprocess import DEVNULL

from bench import systems
from bench.results import EVERYTHING, fill, median_ms


def run(events: list[bytes]) -> Iterator[str]:
    with systems.standalone() as system:
        fill(system, events)
        environment = os.environ | {"P_URL": system.querier.url}

        def skidway(*arguments: str) -> None:
            command = [sys.executable, "-m", "skidway", *arguments]
            subprocess.run(command, env=environment, stdout=DEVNULL, stderr=DEVNULL, check=True)

        jobs = {
            "--help": partial(skidway, "--help"),
            "a count": partial(skidway, "query", "SELECT count(*) FROM logs"),
            "a search as text": partial(skidway, "query", "level:error", "--format", "table"),
            "a histogram": partial(skidway, "query", "--histogram", "level:error"),
            "stream list": partial(skidway, "stream", "list"),
        }
        times = [f"{title} {median_ms(job, 7):.0f}" for title, job in jobs.items()]
        export_s = median_ms(partial(skidway, "query", EVERYTHING), 1) / 1000
    yield f"Commands, ms: {'; '.join(times)}; all {len(events):,} rows in {export_s:.1f} s"
