"""Which files to merge. Rewriting is bounded: a full file is final, and a row in a smaller one is
rewritten only when its file grows by a good factor, or is so small that it costs next to nothing.
Publishing a stream adds one rewrite, and so does each column that widens after that.
"""

from collections import defaultdict
from collections.abc import Iterator
from enum import Enum

from common.catalog import layout, portable
from common.catalog.files import DataFile
from common.catalog.head import Head
from common.settings import MIB

# A file's size is its share of whichever of these it is nearest. Larger files would save queries
# little, and leave more of a busy stream's newest rows waiting for an index.
TARGET_ROWS = 2**20
TARGET_INGESTED_BYTES = 768 * MIB
TARGET_STORED_BYTES = 96 * MIB
TARGET_CELLS = 2**29  # Rows times columns. It keeps a wide file's footer small.

FULL = 0.5
NEGLIGIBLE = 1 / 64
MAX_INPUTS = 1000


class Urge(Enum):
    """The fewest files worth merging, and the least that the largest of them must grow by."""

    BUSY = 8, 4.0  # More files are on their way.
    QUIET = 1, 1.25
    ASKED = 1, 1.0
    PUBLISHED = 1, 0.0  # Whatever other engines cannot read, full or not, and nothing else.


def batches(head: Head, day: list[DataFile], urge: Urge) -> Iterator[list[DataFile]]:
    """Sets of one day's files that should each become one file now."""
    if urge is Urge.PUBLISHED:
        floats = portable.floats_in(head.schema)
        unfit = [file for file in day if not portable.fits(file.portable, head.numbering, floats)]
        yield from (batch for batch, _ in fillings(head, unfit if head.published else []))
        return
    open_files = [file for file in day if not file.is_compacted or _size(head, file) < FULL]
    for batch, size in fillings(head, open_files):
        if size < 1:
            # A pile of small files becomes one small file first, without the larger ones.
            batch = _worth_merging(head, batch, Urge.QUIET if len(batch) == MAX_INPUTS else urge)
        if batch:
            yield batch


def fillings(head: Head, files: list[DataFile]) -> Iterator[tuple[list[DataFile], float]]:
    """One day's files in sets that one merge can take, each with the share of a file it fills."""
    partitions = defaultdict(list)
    for file in files:
        partitions[layout.partition_of(file.key)].append(file)
    for partition in partitions.values():
        batch, size = [], 0.0
        for file in sorted(partition, key=lambda file: file.first):
            batch.append(file)
            size += _size(head, file)
            if size >= 1 or len(batch) == MAX_INPUTS:
                yield batch, size
                batch, size = [], 0.0
        if batch:
            yield batch, size


def is_compact(head: Head, day: list[DataFile]) -> bool:
    return all(file.is_compacted for file in day) and not any(batches(head, day, Urge.QUIET))


def unportable_dates(head: Head) -> list[str]:
    """The days that `Urge.PUBLISHED` has work in, latest first."""
    if not head.published:
        return []
    floats, days = portable.floats_in(head.schema), sorted(head.days.items(), reverse=True)
    return [date for date, day in days if not portable.fits(day.portable, head.numbering, floats)]


def _worth_merging(head: Head, files: list[DataFile], urge: Urge) -> list[DataFile]:
    least_files, least_growth = urge.value
    files = sorted(files, key=lambda file: _size(head, file))
    sizes = [_size(head, file) for file in files]
    together = sum(sizes)
    while files and files[-1].is_compacted and together < sizes[-1] * least_growth:
        if together < NEGLIGIBLE and urge is not Urge.BUSY:
            break
        files.pop()
        together -= sizes.pop()
    is_done = len(files) == 1 and files[0].is_compacted
    return [] if is_done or len(files) < least_files else files


def _size(head: Head, file: DataFile) -> float:
    totals = file.totals
    return max(
        totals.events / TARGET_ROWS,
        totals.events * len(head.schema) / TARGET_CELLS,
        totals.ingested_bytes / TARGET_INGESTED_BYTES,
        totals.stored_bytes / TARGET_STORED_BYTES,
    )
