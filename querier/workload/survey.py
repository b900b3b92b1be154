"""What a stream is like now, as far as advice depends on it. All calls block."""

from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from common.catalog import layout
from common.catalog.files import DataFile
from common.catalog.head import Head
from querier.catalog.reader import Catalog
from querier.index.summaries import key_name
from querier.query.time_range import TimeRange

SAMPLED_DAYS = 3


class Survey:
    def __init__(self, catalog: Catalog, head: Head) -> None:
        self._catalog = catalog
        self.head = head
        days = head.days.values()
        self.extent = TimeRange(
            min((day.first for day in days), default=0), max((day.last for day in days), default=0)
        )

    def count_values(self, column: str) -> int | None:
        """In a recent file. None if they are too many for its summaries, or it has none."""
        if not self.has_summary_by({column}) or self._summaries is None:
            return None
        values = self._summaries.read([key_name(column)], use_threads=False).column(0)
        return int(pc.count_distinct(values).as_py())

    def has_summary_by(self, columns: set[str]) -> bool:
        return any(
            columns <= s.dimensions for s in (self._sample.summaries if self._sample else ())
        )

    @cached_property
    def _sample(self) -> DataFile | None:
        files = self._catalog.files(self.head, sorted(self.head.days)[-SAMPLED_DAYS:])
        return max((f for f in files if f.summaries), key=lambda f: f.totals.events, default=None)

    @cached_property
    def _summaries(self) -> pq.ParquetFile | None:
        stored = self._sample and self._catalog.store.get(layout.summaries_key(self._sample.key))
        return pq.ParquetFile(pa.BufferReader(stored.data)) if stored else None
