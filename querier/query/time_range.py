"""The span of time that a query covers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

from common.clock import DAY, EARLIEST, HOUR, LATEST, MILLISECOND, MINUTE, SECOND
from common.errors import Kind, ServiceError, excerpt
from common.events.times import parse_written

# The units of Rust's humantime, which Parseable uses. A month is 30.44 days and a year 365.25.
_UNITS = {
    name: length
    for names, length in [
        ("ns nsec nanos", 1),
        ("us usec", 1000),
        ("ms msec millis", MILLISECOND),
        ("s sec secs second seconds", SECOND),
        ("m min mins minute minutes", MINUTE),
        ("h hr hrs hour hours", HOUR),
        ("d day days", DAY),
        ("w wk wks week weeks", 7 * DAY),
        ("M month months", 2_630_016 * SECOND),
        ("y yr yrs year years", 31_557_600 * SECOND),
    ]
    for name in names.split()
}
_TERM = r"(\d{1,18}(?:\.\d{1,9})?) *([a-zA-Z]+) *"


@dataclass(frozen=True, slots=True)
class TimeRange:
    start: int = EARLIEST
    end: int = LATEST  # Not included.

    @classmethod
    def parse(cls, start_text: str, end_text: str, now: int) -> Self:
        end = now if end_text.strip() == "now" else parse_written(end_text)
        if end is None:
            raise _invalid(f"endTime {excerpt(end_text)} is neither 'now' nor an RFC 3339 time")
        start = parse_written(start_text)
        if start is None:
            length = duration(start_text)
            if length is None:
                raise _invalid(
                    f"startTime {excerpt(start_text)} is neither a duration such as '10m' "
                    "nor an RFC 3339 time"
                )
            if end_text.strip() != "now":
                raise _invalid("a duration in startTime needs endTime 'now'")
            start = now - length
        if start > end:
            raise _invalid("startTime is after endTime")
        return cls(_clamp(start), _clamp(end))

    def overlaps(self, first: int, last: int) -> bool:
        return self.start <= last and first < self.end and self.start < self.end

    def __and__(self, other: "TimeRange") -> "TimeRange":
        start = max(self.start, other.start)
        return TimeRange(start, max(start, min(self.end, other.end)))

    def __bool__(self) -> bool:
        return self.start < self.end

    def covers(self, first: int, last: int) -> bool:
        return self.start <= first and last < self.end


Spans = tuple[TimeRange, ...]  # In order, and apart from each other.


def joined(spans: Iterable[TimeRange], most: int | None = None) -> Spans:
    """The same instants in the fewest spans. To get down to `most`, the least gaps are filled."""
    edges: list[int] = []
    for span in sorted(filter(None, spans), key=lambda span: span.start):
        if edges and span.start <= edges[-1]:
            edges[-1] = max(edges[-1], span.end)
        else:
            edges += span.start, span.end
    if most and len(edges) > 2 * most:
        gaps = sorted(zip(edges[1::2], edges[2::2], strict=False), key=lambda gap: gap[0] - gap[1])
        edges = [edges[0], *sorted(edge for gap in gaps[: most - 1] for edge in gap), edges[-1]]
    return tuple(map(TimeRange, edges[::2], edges[1::2]))


def common(these: Spans, those: Spans) -> Spans:
    return tuple(both for this in these for that in those if (both := this & that))


def duration(text: str) -> int | None:
    if not re.fullmatch(f"(?:{_TERM})+", text.strip(), re.ASCII):
        return None
    terms = re.findall(_TERM, text, re.ASCII)
    if any(unit not in _UNITS for _, unit in terms):
        return None
    return sum(int(Decimal(count) * _UNITS[unit]) for count, unit in terms)


def _clamp(instant: int) -> int:
    return min(max(instant, EARLIEST), LATEST)


def _invalid(message: str) -> ServiceError:
    return ServiceError(Kind.INVALID, message)
