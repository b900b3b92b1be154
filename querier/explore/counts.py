"""A histogram: how many rows fall in each step of a range."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
import pyarrow as pa

from common.catalog.schema import Type
from common.clock import DAY, HOUR, MILLISECOND, MINUTE, SECOND, rfc3339
from querier.engine.formats.json_values import values
from querier.explore.scope import Scope, Selection
from querier.query.quoting import quoted
from querier.query.time_range import TimeRange

ROUND_STEPS = [
    *(count * MILLISECOND for count in (1, 2, 5, 10, 20, 50, 100, 200, 500)),
    *(count * unit for unit in (SECOND, MINUTE) for count in (1, 2, 5, 10, 15, 30)),
    *(count * HOUR for count in (1, 2, 3, 6, 12)),
    *(count * DAY for count in (1, 2, 7, 14, 30, 90, 365, 3650, 36500)),
]
SCALARS = [kind for kind in Type if not kind.item]


class CountsRequest(Selection):
    bins: Annotated[int, msgspec.Meta(ge=6, le=10_000)] = 100
    by: str | None = None
    top: Annotated[int, msgspec.Meta(ge=1, le=100)] = 10


class Series(msgspec.Struct):
    value: Any
    counts: list[int]


class Counts(msgspec.Struct, rename="camel"):
    step_ms: int
    starts: list[str]
    counts: list[int]
    series: list[Series]


async def counts(scope: Scope, request: CountsRequest) -> Counts:
    span = scope.span(request)
    fitting = (step for step in ROUND_STEPS if len(_bins(span, step)) <= request.bins)
    step = next(fitting, ROUND_STEPS[-1])
    interval = f"{step // SECOND} seconds" if step >= SECOND else f"{step // MILLISECOND} ms"
    groups = [f"date_bin(INTERVAL '{interval}', {quoted(scope.time.name)})"]
    if request.by is not None:
        groups.append(quoted(scope.column(request.by, SCALARS).name))
    places = ", ".join(str(place + 1) for place in range(len(groups)))
    statement = f"SELECT {', '.join(groups)}, count(*) {scope.rows()} GROUP BY {places}"
    tally = Tally(_bins(span, step), scope.time_unit, request.top)
    return await scope.ask(statement, span, tally, Counts)


def _bins(span: TimeRange, step: int) -> range:
    return range(span.start // step * step, span.end, step)


@dataclass(frozen=True, slots=True)
class Tally:
    """Takes rows of a bin, perhaps a value, and a count."""

    bins: range
    time_unit: int
    top: int

    def reduce(self, batches: Iterable[pa.RecordBatch]) -> Counts:
        parts, by_value = list(batches), Counter[Any]()
        for part in parts:
            for value, count in zip(self._values(part), part.columns[-1].to_pylist(), strict=False):
                by_value[value] += count
        largest = sorted(by_value, key=lambda value: (-by_value[value], str(value)))[: self.top]
        totals = [0] * len(self.bins)
        series = {value: totals.copy() for value in largest}
        for part in parts:
            times = part[0].view(pa.int64()).to_pylist()
            places = [(time * self.time_unit - self.bins.start) // self.bins.step for time in times]
            found = part.columns[-1].to_pylist()
            for place, count in zip(places, found, strict=True):
                totals[place] += count
            for place, count, value in zip(places, found, self._values(part), strict=False):
                if value in series:
                    series[value][place] += count
        starts = list(map(rfc3339, self.bins))
        named = [Series(value, line) for value, line in series.items()]
        return Counts(self.bins.step // MILLISECOND, starts, totals, named)

    def _values(self, part: pa.RecordBatch) -> list[Any]:
        return values(part[1]) if part.num_columns == 3 else []
