"""One file of the log. It grows by synced appends until it is sealed, and becomes one commit."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import xxhash

from common import disk
from common.catalog.layout import SegmentId
from common.settings import MIB
from ingestor.wal.frames import Extent, Frame, Gap, scan

SUFFIX = ".wal"

# A segment is flushed as one table, so this trades the ingestor's memory against file size.
MAX_WEIGHT_BYTES = 48 * MIB

# A table of a few rows is nearly all overhead, so such tables are copied together, in runs.
MERGE_TABLES = 128
FEW_ROWS = 100


@dataclass(slots=True)
class Segment:
    id: SegmentId
    folder: Path
    size: int = 0  # Bytes that are synced. Whatever lies beyond was never acknowledged.
    extent: Extent | None = None

    @property
    def path(self) -> Path:
        return self.folder / f"{self.id.sequence:010d}{SUFFIX}"

    def count_in(self, frames: Iterable[Frame], size: int) -> None:
        self.size += size
        for frame in frames:
            added = frame.summary.extent
            self.extent = self.extent + added if self.extent else added

    def room_for(self, frames: list[Frame]) -> int:
        """How many of these frames fit. An empty segment takes one frame of any weight."""
        extent = self.extent
        for count, frame in enumerate(frames):
            grown = extent + frame.summary.extent if extent else frame.summary.extent
            if extent and max(grown.weight_bytes, self.size) > MAX_WEIGHT_BYTES:
                return count
            extent = grown
        return len(frames)

    def write(self, frames: list[Frame]) -> int:
        """Append and sync, and return the bytes written. After a failure, write here no more.

        The kernel may drop the pages that it failed to write, and report the next fsync as fine.
        """
        parts = [part for frame in frames for part in frame.encode(self._seed)]
        try:
            with self.path.open("ab") as file:
                file.writelines(parts)
                file.flush()
                os.fsync(file.fileno())
            if self.size == 0:
                disk.sync(self.folder)
        except OSError:
            with suppress(OSError):
                if self.size:
                    os.truncate(self.path, self.size)
                else:
                    self.path.unlink()
            raise
        return sum(map(len, parts))

    def read(self, start: int, end: int) -> list[Frame | Gap]:
        """Raises FileNotFoundError once the segment is committed and removed."""
        if start == end:
            return []
        with self.path.open("rb") as file:
            return list(scan(file, start, end, self._seed))

    def recover(self) -> list[Frame | Gap]:
        """Sync and read what a crashed run wrote, less a write that it left half done."""
        disk.sync(self.path)
        found = self.read(0, self.size)
        if found and isinstance(last := found[-1], Gap) and last.is_torn_tail:
            self.size = last.start
            found.pop()
        return found

    @property
    def _seed(self) -> int:
        return xxhash.xxh3_64_intdigest(str(self.id).encode())


def merge(frames: list[Frame], columns: frozenset[str] | None = None) -> pa.Table:
    """The frames' rows as one table. A column that has widened on the way comes out as Float64."""

    def runs() -> Iterator[pa.Table]:
        for start in range(0, len(frames), MERGE_TABLES):
            tables = [frame.table(columns) for frame in frames[start : start + MERGE_TABLES]]
            run = pa.concat_tables(tables, promote_options="permissive")
            is_crumbs = len(frames) > MERGE_TABLES and len(run) < FEW_ROWS * len(tables)
            yield run.combine_chunks() if is_crumbs else run

    return pa.concat_tables(runs(), promote_options="permissive")
