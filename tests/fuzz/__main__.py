"""Fuzz our own parsers. The same seed tries the same inputs."""

import argparse
import logging
import sys
import time
import traceback
from pathlib import Path
from tempfile import mkdtemp

from tests.fuzz.engine import Finding, fuzz
from tests.fuzz.targets import TARGETS

parser = argparse.ArgumentParser(prog="make fuzz", description=__doc__)
parser.add_argument("--seconds", type=float, default=300, help="of CPU, shared among the targets")
parser.add_argument("--seed", type=int, default=2, help="the test suite uses 1")
parser.add_argument("--only", nargs="+", choices=TARGETS, default=list(TARGETS))
options = parser.parse_args()

logging.disable()  # As in a query worker, where sqlglot would warn of every odd statement.
failed = []
for name in options.only:
    end = time.process_time() + options.seconds / len(options.only)
    try:
        tally = fuzz(
            name, TARGETS[name], options.seed, lambda _, end=end: time.process_time() < end
        )
    except Finding as finding:
        failed.append(name)
        path = Path(mkdtemp(prefix="skidway-fuzz-")) / name
        path.write_bytes(finding.data)
        print(f"{name}: {finding}\nThe input is in {path}")
        print(*traceback.format_tb(finding.__cause__.__traceback__, -3), sep="", flush=True)
    else:
        print(f"{name}: {tally.tried:,} inputs, {tally.taken:,} taken", flush=True)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
