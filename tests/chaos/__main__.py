"""Run a seeded campaign of faults against a real cluster on loopback."""

import argparse
import shutil
import sys
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from tests.chaos.campaign import campaign

parser = argparse.ArgumentParser(prog="make chaos", description=__doc__)
parser.add_argument("--faults", type=int, default=500)
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()

folder = Path(mkdtemp(prefix="skidway-chaos-"))
print(f"The nodes' logs are in {folder}, and stay there if a promise is broken.")
outcome = campaign(folder, options.seed, options.faults, report=partial(print, flush=True))
violations = outcome.history.violations()
print(outcome.summary())
for kind, text in violations[:50]:
    print(f"{kind}: {text}")
if violations:
    sys.exit(f"{len(violations)} violations")
print("No acknowledged event was lost or doubled against the guarantees, and no answer was wrong.")
shutil.rmtree(folder)
