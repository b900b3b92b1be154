"""The real server, whose timers are ahead by a second for each byte in the file `ahead`."""

import asyncio
import time
from pathlib import Path

import uvloop

from skidway.cli import main

if __name__ == "__main__":
    ahead, real = Path("ahead"), time.monotonic
    ahead.touch()
    time.monotonic = lambda: real() + ahead.stat().st_size
    uvloop.run = asyncio.run  # Its own loop reads the clock in C.
    main()
