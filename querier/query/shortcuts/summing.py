"""Split an aggregate's files into what manifests and summaries can answer, and what is left."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from common.catalog import layout
from common.catalog.files import Bound, ColumnStats, Summary
from common.catalog.statistics import MAX_BOUND_CHARS
from common.clock import MINUTE
from querier.index.lookup import Candidate
from querier.index.summaries import COUNT, ORDER, key_name, measure_name, order_of
from querier.query.messages import Grouping, Piece, Summed
from querier.query.shortcuts.selection import estimated_rows, extent
from querier.query.time_range import Spans, TimeRange, joined


@dataclass(slots=True)
class Split:
    summed: dict[frozenset[str], Summed] = field(default_factory=dict)
    left: list[tuple[Candidate, Spans]] = field(default_factory=list)
    rows_summed: int = 0

    def under(self, dimensions: frozenset[str]) -> Summed:
        return self.summed.setdefault(dimensions, Summed(dimensions))


def split(
    candidates: list[Candidate], grouping: Grouping, span: TimeRange, time: str, use_summaries: bool
) -> Split:
    result, dimensions = Split(), grouping.dimensions
    for candidate in candidates:
        file = candidate.file
        left: Spans = (span,)
        is_whole = span.covers(file.first, file.last)
        if dimensions is not None:
            if is_whole and (row := _from_stats(candidate, dimensions, grouping.measures, time)):
                result.under(dimensions).rows.append(row)
                left = ()
            elif use_summaries:
                left = _from_summary(result, candidate, grouping, span, time)
        result.left += [(candidate, left)] if left else []
        result.rows_summed += estimated_rows(file, (span,)) - estimated_rows(file, left)
    return result


def _from_stats(
    candidate: Candidate,
    dimensions: frozenset[str],
    measures: frozenset[tuple[str, str]],
    time: str,
) -> dict[str, Bound | None] | None:
    """The file as one row of a summary. What the file lacks is left out, and so is null."""
    rows, stats = candidate.file.totals.events, candidate.stats
    row: dict[str, Bound | None] = {COUNT: rows}
    for name in dimensions & stats.keys():
        own = stats[name]
        if own.nulls or own.low != own.high or own.low is None or isinstance(own.low, float):
            return None
        row[key_name(name)] = own.low
    for function, name in measures:
        if name in stats and (name == time or name not in dimensions):
            if (value := _measure(function, stats[name], rows)) is None:
                return None
            row[measure_name(function, name)] = value
    return row


def _measure(function: str, stats: ColumnStats, rows: int) -> Bound | None:
    may_be_cut = isinstance(stats.low, str) and len(stats.low) >= MAX_BOUND_CHARS
    known = {
        "count": rows - stats.nulls,
        "min": None if may_be_cut else stats.low,
        "max": stats.high,
    }
    return known.get(function)


def _from_summary(
    result: Split, candidate: Candidate, grouping: Grouping, span: TimeRange, time: str
) -> Spans:
    """Add the smallest summary that will do, and return the spans that are still to be read."""
    file = candidate.file
    is_whole = span.covers(file.first, file.last)
    fitting = [
        (summary.rows, number, dimensions)
        for number, summary in enumerate(file.summaries)
        if (is_whole or time in summary.dimensions)
        and (dimensions := _fit(summary, candidate.stats, grouping, time)) is not None
    ]
    # The whole minutes of the span. Where the file ends first, so does the minute.
    start = file.first // MINUTE if span.start <= file.first else -(-span.start // MINUTE)
    end = file.last // MINUTE + 1 if file.last < span.end else span.end // MINUTE
    if not fitting or start >= end:
        return (span,)
    rows, number, dimensions = min(fitting)
    order = TimeRange(order_of(number), order_of(number + 1))
    if not is_whole:
        order = TimeRange(order_of(number, start), order_of(number, end))
    summary = file.summaries[number]
    columns = frozenset({ORDER, COUNT, *map(key_name, summary.dimensions), *summary.measures})
    key, all_rows = layout.summaries_key(file.key), sum(s.rows for s in file.summaries)
    summed = result.under(dimensions)
    summed.pieces.append(Piece(key, file.summaries_bytes, all_rows, columns, True, (order,)))
    summed.rows_read += rows
    edges = TimeRange(span.start, start * MINUTE), TimeRange(end * MINUTE, span.end)
    return joined(edge for edge in edges if edge & extent(file))


def _fit(
    summary: Summary, stats: Mapping[str, ColumnStats], grouping: Grouping, time: str
) -> frozenset[str] | None:
    """The dimensions to read the summary by, if it has all that the query needs."""
    dimensions = set(grouping.dimensions or ())
    for function, name in grouping.measures:
        if name in stats and measure_name(function, name) not in summary.measures:
            if name == time:
                return None
            dimensions.add(name)
    return frozenset(dimensions) if dimensions & stats.keys() <= summary.dimensions else None
