"""What would make a shape read less. Each rule leans on one shortcut that queries really have."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from msgspec import Struct

from common.catalog.names import INTERNAL
from common.clock import DAY, to_datetime
from querier.query.quoting import quoted
from querier.streams.definition import MAX_CUSTOM_PARTITIONS
from querier.workload.records import Habits, Outline
from querier.workload.shapes import Shape
from querier.workload.survey import Survey

LEAST_DAYS = 2  # A stream that spans fewer gains little from a range.
MOST_PARTITION_VALUES = 32  # Each makes a file of its own at every flush.
# The greatest share of the scanned rows that may match, for each remedy to skip much.
PARTITION_SHARE, WORD_SHARE = 0.5, 0.1


class Advice(Struct, frozen=True):
    kind: Literal["filter", "partition", "view"]
    stream: str
    column: str | None
    text: str


@dataclass(frozen=True, slots=True)
class Case:
    """One scan of a shape."""

    shape: Shape
    outline: Outline
    scan: Habits
    stream: Survey

    def advice(self) -> Iterator[Advice]:
        if self.outline.reads_clock:  # Then no filter prunes, so no other remedy would work.
            yield from self._clock()
            return
        for rule in (self._words, self._partition, self._time, self._view, self._summaries):
            yield from rule()

    def _clock(self) -> Iterator[Advice]:
        if self.scan.filtered:
            text = (
                "Read the clock only as now() in WHERE. Used in any other way, it keeps the "
                f"filters on {_names(self.scan.filtered)} from skipping files."
            )
            yield Advice("filter", self.scan.stream, None, text)

    def _words(self) -> Iterator[Advice]:
        for column in self.scan.unindexed if self._matches_under(WORD_SHARE) else ():
            text = (
                f"If it looks for whole words, add search({quoted(column)}, '...') with them. "
                "That uses the word index, which LIKE '%...%', regular expressions and lower() "
                "cannot."
            )
            yield Advice("filter", self.scan.stream, column, text)

    def _partition(self) -> Iterator[Advice]:
        head, present = self.stream.head, self.stream.head.config.custom_partitions
        may_add = len(present) < MAX_CUSTOM_PARTITIONS and head.name not in INTERNAL
        if not may_add or not self._matches_under(PARTITION_SHARE):
            return
        counts = [
            (count, column)
            for column in set(self.scan.equal) - {*present, self._time_column}
            if 2 <= (count := self.stream.count_values(column) or 0) <= MOST_PARTITION_VALUES
        ]
        if counts:
            count, column = max(counts)
            text = (
                f"Partition by {quoted(column)}, which has {count} values, so that this reads only "
                f"the files of those it asks for: PUT /api/v1/logstream/{head.name} with "
                f"X-P-Update-Stream: true and X-P-Custom-Partition: {','.join([*present, column])}"
                ". It applies to new rows."
            )
            yield Advice("partition", head.name, column, text)

    def _time(self) -> Iterator[Advice]:
        extent, name, time = self.stream.extent, self.scan.stream, self._time_column
        days = (extent.end - extent.start) / DAY
        covers_all = self.shape.start <= to_datetime(extent.start)
        is_long = self.shape.length >= timedelta(days)
        if self.scan.has_start or days < LEAST_DAYS or not (covers_all and is_long):
            return
        bound = f"{quoted(time)} > now() - INTERVAL '1 day'"
        if self.scan.wraps_time:
            text = (
                f"Compare {quoted(time)} itself, as in {bound}. A bound on a cast or a function of "
                "it skips no file."
            )
            yield Advice("filter", name, time, text)
        elif len(self.shape.users) > 1:
            text = (
                f"{len(self.shape.users)} callers run this over all {days:.0f} days of the stream. "
                f"If recent rows will do, give them a view: SELECT * FROM {quoted(name)} "
                f"WHERE {bound}"
            )
            yield Advice("view", name, time, text)
        else:
            text = (
                f"Its range covers all {days:.0f} days of the stream. If recent rows will do, give "
                f"a later startTime, or add {bound}"
            )
            yield Advice("filter", name, time, text)

    def _view(self) -> Iterator[Advice]:
        partitions = self.stream.head.config.custom_partitions
        if partitions and not set(partitions) & {*self.scan.filtered, *self.scan.columns}:
            text = (
                f"It reads every partition. If it concerns one {quoted(partitions[0])}, ask "
                f"through a view that says so: SELECT * FROM {quoted(self.scan.stream)} "
                f"WHERE {quoted(partitions[0])} = '...'"
            )
            yield Advice("view", self.scan.stream, partitions[0], text)

    def _summaries(self) -> Iterator[Advice]:
        columns = set(self.scan.columns) - {self._time_column}
        is_alone = len(self.outline.scans) == 1
        if self.outline.filters_aggregates and is_alone and self.stream.has_summary_by(columns):
            text = (
                "Write count(*) FILTER (WHERE ...) as sum(CASE WHEN ... THEN 1 ELSE 0 END), which "
                "summaries can answer without reading rows."
            )
            yield Advice("filter", self.scan.stream, None, text)

    @property
    def _time_column(self) -> str:
        return self.stream.head.config.time_column

    def _matches_under(self, share: float) -> bool:
        """Taken as true if no run has said, since those that time out never do."""
        return (self.shape.share_matched or 0) <= share


def _names(columns: tuple[str, ...]) -> str:
    return ", ".join(map(quoted, columns))
