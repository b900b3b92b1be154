"""Remember an aggregate's partial results, so that a sliding window computes only what is new.

Time is cut into slices. A slice's partial result is kept under the names of the files that it came
from. Files never change, so it is right for as long as the slice has exactly those files, lies
wholly inside the range, and has no unflushed rows.
"""

from dataclasses import dataclass

from cachetools import TTLCache

from common.catalog.files import DataFile
from common.clock import MILLISECOND
from common.settings import MIB
from querier.catalog.snapshot import Staged
from querier.query.messages import Grouping
from querier.query.time_range import Spans, TimeRange, joined

# The slices at the window's two edges are computed afresh each time, so more of them save work.
MAX_SLICES = 256
LEAST_ROWS = 10_000  # Fewer are aggregated faster than they are looked up.

MAX_PARTIALS_BYTES = 8 * MIB  # Of one query.
CACHE_BYTES = 128 * MIB
CACHE_TTL_S = 3600


@dataclass(frozen=True, slots=True)
class Remembered:
    partials: bytes | None  # None if the query's are not worth keeping.
    files: dict[int, frozenset[str]]  # By slice.

    def size(self) -> int:
        return len(self.partials or b"") + sum(256 + 64 * len(keys) for keys in self.files.values())


Memory = TTLCache[tuple[str, bytes, int], Remembered]  # By incarnation, fingerprint and width.


def new_memory() -> Memory:
    return TTLCache(CACHE_BYTES, CACHE_TTL_S, getsizeof=lambda r: min(r.size() + 512, CACHE_BYTES))


@dataclass(frozen=True, slots=True)
class Slicing:
    span: TimeRange
    width: int
    files: dict[int, frozenset[str]]  # Of each slice whose result can be kept.

    def span_of(self, number: int) -> TimeRange:
        return TimeRange(number * self.width, (number + 1) * self.width)

    def without(self, numbers: list[int]) -> Spans:
        edges = [edge for n in sorted(numbers) for edge in (n * self.width, (n + 1) * self.width)]
        return joined(map(TimeRange, [self.span.start, *edges[1::2]], [*edges[::2], self.span.end]))


def slicing(
    files: list[DataFile], staged: list[Staged], grouping: Grouping, span: TimeRange
) -> Slicing | None:
    if sum(file.totals.events for file in files) < LEAST_ROWS:
        return None
    filled = span & TimeRange(min(f.first for f in files), max(f.last for f in files) + 1)
    if span.start < 0 and min([filled.start, *(item.segment.first for item in staged)]) < 0:
        return None  # DataFusion's division would round such times up.
    width = grouping.bin_width or MILLISECOND
    if width % MILLISECOND:
        return None
    while filled.end - filled.start > width * MAX_SLICES:
        width *= 2

    def numbers(first: int, last: int) -> range:
        return range(max(first, filled.start) // width, min(last, filled.end - 1) // width + 1)

    keys: dict[int, list[str]] = {
        number: []
        for number in numbers(filled.start, filled.end)
        if span.covers(number * width, (number + 1) * width - 1)
    }
    for item in staged:
        for number in numbers(item.segment.first, item.segment.last):
            keys.pop(number, None)
    for file in files:
        for number in keys.keys() & numbers(file.first, file.last):
            keys[number].append(file.key)
    found = {number: frozenset(names) for number, names in keys.items()}
    return Slicing(span, width, found) if any(found.values()) else None
