"""A range's messages as templates with counts, and which of them an earlier range lacks.

Both ranges are grouped together, so a template means the same in each.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from common.catalog.schema import Column, Type
from common.clock import EARLIEST
from common.errors import Kind, ServiceError
from querier.engine.formats.json_values import values
from querier.explore.constants import constant
from querier.explore.scope import Scope, Selection
from querier.explore.templates import MASK, WORD_WITH_DIGIT, Template, templates
from querier.hot.columns import in_units
from querier.query.quoting import literal, quoted
from querier.query.time_range import TimeRange

USUAL_FIELDS = ("message", "msg", "body", "log", "line")
MAX_CHARS = 300  # Of a message's first line. The rest seldom tells two templates apart.
MAX_SHAPES = 50_000  # Grouping them can take seconds. Rarer ones are only counted.


class PatternsRequest(Selection):
    field: str | None = None
    limit: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 100
    baseline_start_time: str | None = None
    baseline_end_time: str | None = None


class Pattern(msgspec.Struct, rename="camel"):
    template: str
    count: int
    baseline_count: int
    new: bool
    first: str
    last: str
    example: str
    filter: str


class Patterns(msgspec.Struct, rename="camel"):
    field: str
    patterns: list[Pattern]
    distinct: int
    total: int
    baseline_total: int
    ungrouped: int


async def patterns(scope: Scope, request: PatternsRequest) -> Patterns:
    column, span = _message_column(scope, request.field), scope.span(request)
    baseline = _baseline(request, span, scope.now)
    time, message = quoted(scope.time.name), quoted(column.name)

    def edge(instant: int) -> str:
        return constant(in_units(instant, scope.time.type), scope.time.type)

    line = f"rtrim(split_part(left({message}, {MAX_CHARS}), chr(10), 1), chr(13))"
    shape = f"regexp_replace({line}, {literal(WORD_WITH_DIGIT)}, '{MASK}', 'g')"
    in_range, in_baseline = f"{time} >= {edge(span.start)}", f"{time} < {edge(baseline.end)}"
    of_range = ["count(*)", f"min({time})", f"max({time})", f"min({line})"]
    figures = ", ".join(f"{figure} FILTER (WHERE {in_range})" for figure in of_range)
    rows = scope.rows(f"{message} IS NOT NULL", f"({in_range} OR {in_baseline})")
    statement = f"SELECT {shape}, count(*), {figures} {rows} GROUP BY 1 ORDER BY 2 DESC, 1"
    grouping = Grouping(column.name, line, request.limit)
    return await scope.ask(statement, TimeRange(baseline.start, span.end), grouping, Patterns)


def _message_column(scope: Scope, field: str | None) -> Column:
    texts = {column.name for column in scope.head.schema if column.type is Type.TEXT}
    if field is None:
        field = next((name for name in USUAL_FIELDS if name in texts), None)
    if field is None:
        raise ServiceError(
            Kind.INVALID,
            f"stream {scope.head.name!r} has no text column named {', '.join(USUAL_FIELDS)}; "
            "say in `field` which one holds the messages",
        )
    return scope.column(field, [Type.TEXT])


def _baseline(request: PatternsRequest, span: TimeRange, now: int) -> TimeRange:
    start, end = request.baseline_start_time, request.baseline_end_time
    if start is None and end is None:
        return TimeRange(max(2 * span.start - span.end, EARLIEST), span.start)
    try:
        baseline = TimeRange.parse(start or "", "now" if end is None else end, now)
    except ServiceError as error:
        raise ServiceError(Kind.INVALID, f"the baseline's {error}") from error
    if baseline.start >= span.start:
        raise ServiceError(Kind.INVALID, "the baseline must begin before startTime")
    return TimeRange(baseline.start, min(baseline.end, span.start))


class _Shape(NamedTuple):
    in_both: int
    in_range: int
    first: str
    last: str
    example: str


@dataclass(frozen=True, slots=True)
class Grouping:
    """Takes rows of a shape and its figures, the most common first."""

    field: str
    line: str  # The SQL for the part of a message that has a shape.
    limit: int

    def reduce(self, batches: Iterable[pa.RecordBatch]) -> Patterns:
        shapes: dict[str, _Shape] = {}
        in_both = total = 0
        for batch in batches:
            in_both += pc.sum(batch[1]).as_py()
            total += pc.sum(batch[2]).as_py()
            texts, *figures = map(values, batch[: MAX_SHAPES - len(shapes)].columns)
            shapes.update(zip(texts, map(_Shape, *figures), strict=True))
        found = []
        for template in templates(shapes):
            members = [shapes[text] for text in template.shapes]
            if any(member.in_range for member in members):
                found.append(self._pattern(template, members))
        # A new pattern is often rare, and must not be the first to fall under the limit.
        found.sort(key=lambda pattern: (not pattern.new, -pattern.count, pattern.template))
        ungrouped = total - sum(pattern.count for pattern in found)
        return Patterns(
            self.field, found[: self.limit], len(found), total, in_both - total, ungrouped
        )

    def _pattern(self, template: Template, members: list[_Shape]) -> Pattern:
        present = [member for member in members if member.in_range]
        earlier = sum(member.in_both - member.in_range for member in members)
        return Pattern(
            str(template),
            sum(member.in_range for member in present),
            earlier,
            not earlier,
            min(member.first for member in present),
            max(member.last for member in present),
            present[0].example,
            f"regexp_like({self.line}, {literal(template.regex)})",
        )
