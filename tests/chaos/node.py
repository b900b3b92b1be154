"""The real server, with a clock that the campaign can move and a disk whose power it can cut.

CHAOS_BUG plants a fault, to show that the checker finds it.
"""

import logging
import mmap
import os
import struct
import sys
import time
from pathlib import Path

from ingestor.pipeline.claims import Claims
from skidway.cli import main
from tests.chaos.power import Disk


def skew_clock(control):
    with control.open("rb") as file:
        shared, real = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), time.time_ns
    time.time_ns = lambda: real() + struct.unpack("q", shared)[0]


def watch_fsync(disk):
    real = os.fsync

    def fsync(descriptor):
        disk.note_fsync(descriptor)
        real(descriptor)

    os.fsync = fsync


async def claim_without_looking(*_):
    return b"token"


if __name__ == "__main__":
    logging.raiseExceptions = False  # The log is on the disk that fills.
    staging, bug = os.environ["P_STAGING_DIR"], os.environ.get("CHAOS_BUG")
    skew_clock(Path(f"{staging}.skew"))
    watch_fsync(Disk(staging))
    if bug == "log is not synced":
        synced = os.fsync
        os.fsync = lambda fd: Path(f"/proc/self/fd/{fd}").resolve().suffix == ".wal" or synced(fd)
    if bug == "keys are ignored":
        Claims.claim = claim_without_looking
    if bug == "silence is ignored":
        os.environ["P_QUERY_PARTIAL"] = "true"
    main(sys.argv[1:])
