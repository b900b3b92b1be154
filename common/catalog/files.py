"""How the catalog describes Parquet files: first in commit records, later in daily manifests."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from common.store.documents import Document

Bound = int | float | str | bool


class ColumnStats(Struct, frozen=True, array_like=True):
    """Every value lies within the bounds. A bound of None is unknown. Times are nanoseconds."""

    nulls: int
    low: Bound | None = None
    high: Bound | None = None


class Totals(Struct, frozen=True):
    events: int = 0
    ingested_bytes: int = 0
    stored_bytes: int = 0

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            self.events + other.events,
            self.ingested_bytes + other.ingested_bytes,
            self.stored_bytes + other.stored_bytes,
        )


def total(parts: Iterable[Totals]) -> Totals:
    return sum(parts, Totals())


class DataFile(Struct, frozen=True):
    key: str
    writer: str
    totals: Totals
    first: int  # The earliest and latest value of the stream's time column.
    last: int
    # Left encoded: most files are ruled out by time, and their statistics are never looked at.
    columns: msgspec.Raw

    def stats(self) -> dict[str, ColumnStats]:
        """Statistics by column. A column that is not listed is null in every row."""
        return msgspec.json.decode(self.columns, type=dict[str, ColumnStats])


class CommitRecord(Document, frozen=True):
    """Says that one segment of a writer's log is in the bucket, as these files."""

    files: list[DataFile]
    # No later segment of the epoch holds a row received before this.
    received_through: int


class Manifest(Document, frozen=True):
    """All the folded files of one stream and day."""

    files: list[DataFile]
