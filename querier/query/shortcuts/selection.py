"""Choose the files, and the parts of them, that a query must read."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from common.catalog.files import DataFile
from querier.catalog.reader import Catalog
from querier.catalog.snapshot import Snapshot, Staged
from querier.hot.warming import Footprint
from querier.index.lookup import Candidate, WordLookup
from querier.query.messages import Needs, Piece
from querier.query.shortcuts.pruning import may_match, words_in
from querier.query.time_range import Spans, TimeRange, common

QUICK_STATISTICS = 2000  # Files times columns. Going through these takes under a millisecond.

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Selector:
    """For one stream in one query. Its methods may wait for the bucket."""

    catalog: Catalog
    lookup: WordLookup
    snapshot: Snapshot
    needs: Needs

    @property
    def time_column(self) -> str:
        return self.snapshot.head.config.time_column

    @property
    def columns(self) -> frozenset[str]:
        return self.needs.columns | {self.time_column}

    def dates(self, span: TimeRange) -> list[str]:
        days = self.snapshot.head.days
        return sorted(date for date, day in days.items() if span.overlaps(day.first, day.last))

    async def reading(self, span: TimeRange, job: Callable[[], T]) -> T:
        """Do a job that reads the span's manifests: on the spot, if a thread would be slower."""
        head = self.snapshot.head
        days = [head.days[date] for date in self.dates(span)]
        files = sum(day.files for day in days) + len(self.snapshot.unfolded)
        is_little = files * len(head.schema) <= QUICK_STATISTICS
        if is_little and all(self.catalog.remembers(day.manifest) for day in days):
            return job()
        return await asyncio.to_thread(job)

    def candidates(self, span: TimeRange) -> list[Candidate]:
        listed = self.catalog.files(self.snapshot.head, self.dates(span))
        in_span = (f for f in listed + self.snapshot.unfolded if span.overlaps(f.first, f.last))
        found = (Candidate(file, file.stats()) for file in in_span)
        return [
            candidate for candidate in found if may_match(self.needs.condition, candidate.stats)
        ]

    def staged(self, spans: Spans) -> list[Staged]:
        return [
            item
            for item in self.snapshot.staged
            if any(span.overlaps(item.segment.first, item.segment.last) for span in spans)
        ]

    async def pieces(
        self, wanted: list[tuple[Candidate, Spans]], footprint: Footprint
    ) -> list[tuple[DataFile, Piece]]:
        """Exactly these spans of these files, less what the word index rules out."""
        spans_of = {candidate.file.key: spans for candidate, spans in wanted}
        touched = [c for c, spans in wanted if common(spans, (extent(c.file),))]
        indexed = {c.file.key: c.file for c in touched if c.file.words}
        if indexed and words_in(self.needs.condition):
            footprint.looked_up |= indexed
            touched = await asyncio.to_thread(self.lookup.narrow, touched, self.needs.condition)
        chosen = [
            (found.file, self._piece(found, spans_of[found.file.key]))
            for found in touched
            if not found.likely or common(spans_of[found.file.key], found.likely)
        ]
        footprint.read |= {file.key: (file, piece) for file, piece in chosen}
        return chosen

    def _piece(self, candidate: Candidate, spans: Spans) -> Piece:
        file, stats, likely = candidate
        columns = self.columns & stats.keys()
        return Piece(
            file.key,
            file.data_bytes,
            file.totals.events,
            columns,
            file.is_compacted,
            None if any(span.covers(file.first, file.last) for span in spans) else spans,
            likely,
            frozenset(n for n in columns if stats[n].low is None or stats[n].high is None),
        )


def extent(file: DataFile) -> TimeRange:
    return TimeRange(file.first, file.last + 1)


def estimated_rows(file: DataFile, *limits: Spans | None) -> int:
    """As if the file's rows were spread evenly over its time."""
    spans: Spans = (extent(file),)
    for limit in limits:
        spans = spans if limit is None else common(spans, limit)
    share = sum(span.end - span.start for span in spans) / (file.last + 1 - file.first)
    return round(file.totals.events * share)
