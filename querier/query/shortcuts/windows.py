"""Stop early for the newest, or oldest, rows.

The query runs over a window at that end of its range. If the window gives all the rows that it
asks for, then no row outside can come before them. If not, it runs again over a wider one. So the
choice of window is only a guess, and a bad one costs only time.
"""

from querier.query.messages import TopRows
from querier.query.shortcuts.pruning import UNKNOWN
from querier.query.shortcuts.selection import Selector
from querier.query.time_range import TimeRange

LEAST_FILTERED_ROWS = 32_768  # Scanning these takes about as long as one more attempt.
LEAST_GROWTH, MOST_GROWTH = 4, 32

_Extent = tuple[int, int, int]  # The start and end of some rows, and their number.


def first_guess(top: TopRows, selector: Selector) -> int:
    """How many rows the first window should hold."""
    return 2 * top.kept + (64 if selector.needs.condition == UNKNOWN else LEAST_FILTERED_ROWS)


def next_guess(top: TopRows, rows: int, found: int) -> int:
    growth = min(max(2 * top.shown // max(found, 1), LEAST_GROWTH), MOST_GROWTH)
    return max(rows * (growth if found else MOST_GROWTH), LEAST_FILTERED_ROWS)


def window(selector: Selector, span: TimeRange, top: TopRows, rows: int) -> TimeRange:
    """The end of the span that holds about so many rows. Only the manifests up to it are read."""
    snapshot = selector.snapshot
    extents = [
        (s.segment.first, s.segment.last + 1, s.segment.totals.events) for s in snapshot.staged
    ]
    files, listed = list(snapshot.unfolded), 0
    for date in sorted(selector.dates(span), reverse=top.newest_first):
        day = selector.catalog.files(snapshot.head, [date])
        files += day
        listed += sum(f.totals.events for f in day if span.covers(f.first, f.last))
        if listed >= rows:
            break
    extents += [(file.first, file.last + 1, file.totals.events) for file in files]
    if not top.newest_first:
        return span & TimeRange(span.start, _reach(extents, span.start, rows) or span.end)
    end = _reach([(-end, -start, count) for start, end, count in extents], -span.end, rows)
    return span & TimeRange(span.start if end is None else -end, span.end)


def _reach(extents: list[_Extent], origin: int, rows: int) -> int | None:
    """The instant by which so many rows have passed since the origin, if spread evenly."""
    changes = []
    for start, end, count in extents:
        if end > origin:
            changes += [(max(start, origin), count / (end - start)), (end, -count / (end - start))]
    now, rate, left = origin, 0.0, float(rows)
    for instant, change in sorted(changes):
        if rate * (instant - now) >= left:
            return now + int(left / rate) + 1
        now, rate, left = instant, rate + change, left - max(rate, 0) * (instant - now)
    return None
