"""What the server and a worker say to each other, as length-prefixed pickles.

    FindTables -> Found
    Plan       -> dict[str, Needs]
    Accumulate -> Accumulated
    Run        -> TooFew, or Started, then bytes of the result, and at last None
    Call       -> what the function returns
    Noted      -> the replies to its request, and then a Note or None

Each request stands alone. A `Failure` may take the place of any reply.
"""

import pickle
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from common.catalog.files import Bound
from common.catalog.schema import Schema, Type
from common.errors import Kind
from common.store.base import DirectAccess
from querier.query.output import Output
from querier.query.shortcuts.pruning import UNKNOWN, Condition
from querier.query.time_range import Spans, TimeRange

LENGTH = struct.Struct("<Q")


def pack(message: object) -> list[bytes]:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return [LENGTH.pack(len(data)), data]


class FindTables(NamedTuple):
    sql: str
    now: int


class Found(NamedTuple):
    sql: str  # With the clock stopped, where it can be.
    tables: list[str]
    reads_clock: bool
    is_unclear: bool  # It is at fault, so it may mean tables though none was found.


class Stream(NamedTuple):
    schema: Schema
    time_column: str


class Plan(NamedTuple):
    """A statement, its streams and its views, packed once. A worker knows it again by these bytes.

    Each view's SQL comes after that of the views that it reads.
    """

    packed: bytes

    @classmethod
    def of(cls, sql: str, streams: dict[str, Stream], views: dict[str, str]) -> "Plan":
        return cls(pickle.dumps((sql, streams, views)))

    def unpacked(self) -> tuple[str, dict[str, Stream], dict[str, str]]:
        return cast(tuple[str, dict[str, Stream], dict[str, str]], pickle.loads(self.packed))


class TopRows(NamedTuple):
    """The query keeps the first rows in order of time, and shows the last of those."""

    kept: int
    shown: int
    newest_first: bool


class Grouping(NamedTuple):
    """The query aggregates one stream's rows."""

    fingerprint: bytes  # Of the filters, groups and aggregates, whatever the range.
    # If its parts cannot be added up: the width of the time bins that it groups by.
    bin_width: int | None
    # What a summary needs in order to answer, if any can: these dimensions, and each of these
    # functions of a column either as a measure, or else the column as a dimension too.
    dimensions: frozenset[str] | None
    measures: frozenset[tuple[str, str]]


class Needs(NamedTuple):
    """What the query wants of a table. A table that the optimiser drops has none."""

    columns: frozenset[str]
    condition: Condition = UNKNOWN
    span: TimeRange = TimeRange()
    shape: TopRows | Grouping | None = None


@dataclass(frozen=True, slots=True)
class Strand:
    columns: frozenset[str]
    chunks: tuple[bytes, ...]  # Arrow streams, in order. They may run past the snapshot.


@dataclass(frozen=True, slots=True)
class StagedRows:
    writer: str
    count: int
    strands: list[Strand]


class Piece(NamedTuple):
    """Some rows of a Parquet file that is sorted by one column."""

    key: str
    size: int
    rows: int  # In the whole file.
    columns: frozenset[str]  # Those of the needed ones that it has.
    is_lasting: bool  # Not about to be compacted.
    spans: Spans | None  # Exactly the rows in these, or all.
    likely: Spans | None = None  # No row outside these can pass the query's filter.
    unbounded: frozenset[str] = frozenset()  # Columns, among them any with NaN or infinity.


@dataclass(slots=True)
class Summed:
    """Rows that are known by their summaries, all with the same dimensions."""

    dimensions: frozenset[str]
    pieces: list[Piece] = field(default_factory=list)
    rows: list[dict[str, Bound | None]] = field(default_factory=list)  # From the manifests.
    rows_read: int = 0


class Source(NamedTuple):
    pieces: list[Piece]
    staged: list[StagedRows]
    spans: Spans  # Of the staged rows.
    rows: int  # About so many will be read,
    row_bytes: int  # of about this size.


class Places(NamedTuple):
    bucket: DirectAccess
    folder: str | None  # The bucket's own, if it is one.
    hot_tier: str | None


# The objects that the hot tier lacked, each with those of its columns that were not decoded.
Misses = dict[str, frozenset[tuple[str, Type]]]


class Accumulate(NamedTuple):
    """Aggregate the source's rows by slice of time, and add the slices to keep from before."""

    plan: Plan
    source: Source
    places: Places
    slice_width: int
    earlier: bytes
    keep: Spans  # Of slice numbers.
    max_bytes: int


class Accumulated(NamedTuple):
    partials: bytes | None  # None if they are too large.
    misses: Misses


class Run(NamedTuple):
    plan: Plan
    sources: dict[str, Source]
    places: Places
    output: Output
    at_least: int = 0  # Rows, or the result is not wanted.
    # For an aggregate, these stand for more of its rows.
    summed: tuple[Summed, ...] = ()
    partials: bytes = b""


class TooFew(NamedTuple):
    rows: int
    misses: Misses


class Started(NamedTuple):
    fields: list[str]
    misses: Misses


class Call(NamedTuple):
    job: Callable[[], object]


Request = FindTables | Plan | Accumulate | Run | Call


class Noting(NamedTuple):
    with_literals: bool
    sql: str = ""  # As the caller wrote it. Only a `Plan` needs it.


class Noted(NamedTuple):
    """Once it has replied, the worker describes the plan that it made or ran, for the history."""

    request: Request
    noting: Noting


class Note(NamedTuple):
    masked: bytes  # JSON.
    literal: bytes | None
    shape: str | None = None
    rows_matched: int | None = None


class Failure(NamedTuple):
    kind: Kind
    message: str
    files_are_missing: bool = False
