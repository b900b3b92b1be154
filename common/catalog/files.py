"""How the catalog describes Parquet files: first in commit records, later in daily manifests."""

from collections.abc import Iterable
from itertools import chain

import msgspec
from msgspec import Struct

from common.catalog.layout import summaries_key, words_key
from common.catalog.portable import Portable
from common.store.documents import Document

Bound = int | float | str | bool


class ColumnStats(Struct, frozen=True, array_like=True):
    """Every value lies within the bounds. A bound of None is unknown. Times are nanoseconds."""

    nulls: int
    low: Bound | None = None
    high: Bound | None = None


class Totals(Struct, frozen=True, gc=False):
    events: int = 0
    ingested_bytes: int = 0
    stored_bytes: int = 0

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            self.events + other.events,
            self.ingested_bytes + other.ingested_bytes,
            self.stored_bytes + other.stored_bytes,
        )

    def __sub__(self, other: "Totals") -> "Totals":
        """No figure goes below zero."""
        return Totals(
            max(self.events - other.events, 0),
            max(self.ingested_bytes - other.ingested_bytes, 0),
            max(self.stored_bytes - other.stored_bytes, 0),
        )


def total(parts: Iterable[Totals]) -> Totals:
    return sum(parts, Totals())


# By writer: its rows, with their bytes as it committed them. They serve its own metrics.
Shares = dict[str, Totals]


def pooled(parts: Iterable[Shares]) -> Shares:
    shares: Shares = {}
    for writer, share in chain.from_iterable(part.items() for part in parts):
        shares[writer] = shares.get(writer, Totals()) + share
    return shares


class WordIndex(Struct, frozen=True):
    """What it takes to find a word's page in a file's word index."""

    blocks: int
    indexed_blocks: int  # The first ones. Any word may be in the rest.
    pages: int
    page_entries: int  # The most that a page has room for.
    repetitive: frozenset[str]  # The columns whose words are filed apart from those of free text.


class Summary(Struct, frozen=True):
    """A file's rows, grouped. If the time column is among the dimensions, it is by the minute."""

    rows: int
    dimensions: frozenset[str]
    measures: frozenset[str]  # Such as "sum:bytes". Every summary also counts rows.


class DataFile(Struct, frozen=True, omit_defaults=True):
    key: str
    writer: str
    totals: Totals
    first: int  # The earliest and latest value of the stream's time column.
    last: int
    # Left encoded: most files are ruled out by time, and their statistics are never looked at.
    columns: msgspec.Raw
    # Only a compacted file has these.
    words: WordIndex | None = None
    summaries: tuple[Summary, ...] = ()
    words_bytes: int = 0  # Both sizes are included in the totals.
    summaries_bytes: int = 0
    merged_from: Shares | None = None
    portable: Portable | None = None  # Only if it was written while the stream was published.

    @property
    def shares(self) -> Shares:
        return self.merged_from or {self.writer: self.totals}

    @property
    def is_compacted(self) -> bool:
        return self.words is not None

    @property
    def data_bytes(self) -> int:
        return self.totals.stored_bytes - self.words_bytes - self.summaries_bytes

    @property
    def objects(self) -> dict[str, int]:
        """The size of each, by key: its data, and any word index and summaries."""
        beside = (words_key, self.words_bytes), (summaries_key, self.summaries_bytes)
        return {self.key: self.data_bytes} | {key(self.key): size for key, size in beside if size}

    def without_stats(self) -> "DataFile":
        return msgspec.structs.replace(self, columns=msgspec.Raw(b"{}"))

    def stats(self) -> dict[str, ColumnStats]:
        """Statistics by column. A column that is not listed is null in every row."""
        return msgspec.json.decode(self.columns, type=dict[str, ColumnStats])


class CommitRecord(Document, frozen=True):
    """Says that one segment of a writer's log is in the bucket, as these files."""

    files: list[DataFile]
    # No later segment of the epoch holds a row received before this.
    received_through: int


class Manifest(Document, frozen=True):
    """All the folded files of one stream and day. Or, those that one change retired."""

    files: list[DataFile]
