"""One rewrite for every aggregate over a stream: aggregate in parts, then merge the parts.

A part has the query's group keys, and states that can be merged: counts, sums, minima and maxima.
It may come from rows, from summaries or from an earlier query. The filters, the keys and the steps
after the aggregate are the plan's own expressions, replayed over those parts.
"""

import pyarrow as pa
import xxhash
from datafusion import DataFrame, Expr, lit
from datafusion import functions as sql
from datafusion.expr import Aggregate, Filter, Projection, SubqueryAlias

from common.catalog.schema import Type
from querier.engine.frames import Layout, column, union
from querier.engine.planning import expressions
from querier.engine.planning.conditions import time_bounds
from querier.engine.planning.expressions import (
    Node,
    column_of,
    inputs_by_minute,
    literal_of,
    name_of,
    unaliased,
)
from querier.engine.planning.replay import (
    Unsupported,
    count_in_sets,
    exact,
    is_distinct_count,
    replay,
)
from querier.engine.planning.scans import Step
from querier.engine.planning.states import State, split
from querier.hot.columns import in_units
from querier.index.summaries import COUNT, key_name, measure_name
from querier.query.messages import Grouping
from querier.query.quoting import quoted

SLICE = "#slice"
_WEIGHT = "#rows"


class Aggregation:
    def __init__(
        self, steps: list[Step], table: str, nothing: DataFrame, layout: Layout, time: str
    ) -> None:
        """`nothing` is the stream's table with no rows, which tells the type of each result."""
        position = next((n for n, step in enumerate(steps) if isinstance(step, Aggregate)), 0)
        if not position or any(name.startswith("#") for name in layout):  # As our own do.
            raise Unsupported
        self._table, self._alias, self._layout, self._time = table, table, layout, time
        self._filters = self._read_inputs(steps[1:position])
        self._after = steps[position + 1 :]
        self._keys = steps[position].group_by_exprs()
        self._calls = steps[position].aggregate_exprs()
        if any(key.variant_name() == "GroupingSet" for key in self._keys):
            raise Unsupported
        self._states: list[State] = []
        self._named_keys = [Expr(unaliased(key)).alias(name_of(key)) for key in self._keys]
        self.grouping = self._take_apart(self._filtered(nothing))
        self.counts_integers = (  # Distinct ones. Sets of text are slow when the groups are many.
            not self._calls
            and bool(self._after)
            and is_distinct_count(self._after[0], self._keys)
            and self.keys_of(nothing).schema().types[-1] == pa.int64()
        )

    def _take_apart(self, nothing: DataFrame) -> Grouping:
        totals = nothing.aggregate([], list(map(Expr, self._calls)) or sql.count_star())
        typed, width = zip(self._calls, totals.schema().types, strict=False), None
        try:
            self._results = [split(call, kind, nothing, self._states) for call, kind in typed]
            self._over_rows = [state.over_rows for state in self._states]
        except Unsupported:
            # Yet each group lies within one bin, so the groups of different bins need no merging.
            widths = (expressions.bin_width(unaliased(key), self._time) for key in self._keys)
            if not (width := next(filter(None, widths), None)):
                raise
            self._states, self._results = [], [column(name_of(call)) for call in self._calls]
            self._over_rows = [exact(call, nothing).alias(name_of(call)) for call in self._calls]
        self._merges = width is None
        parts = [*self._filters, *self._keys, *self._calls]
        shape = repr((len(self._filters), len(self._keys), self._layout)).encode()
        fingerprint = xxhash.xxh3_128_digest(repr([shape, *(p.to_bytes() for p in parts)]).encode())
        measures = frozenset((s.function, s.measured) for s in self._states if s.measured)
        dimensions = self._dimensions() if self._merges else None
        return Grouping(fingerprint, width, dimensions, measures)

    def of_rows(self, rows: DataFrame, slice_width: int | None = None) -> DataFrame:
        keys = self._named_keys.copy()
        if slice_width:
            width = in_units(slice_width, self._layout[self._time])
            keys.append((column(self._time).cast(pa.int64()) / lit(width)).alias(SLICE))
        return self._filtered(rows).aggregate(keys, self._over_rows)

    def keys_of(self, rows: DataFrame) -> DataFrame:
        """A part for `finish` with `in_sets`, which needs no grouping."""
        return self._filtered(rows).select(*self._named_keys)

    def summary_layout(self, dimensions: frozenset[str]) -> Layout:
        layout = {key_name(name): self._layout[name] for name in dimensions} | {COUNT: Type.INT}
        for state in self._states:
            if state.measured and self._is_measure(state, dimensions):
                kind = Type.INT if state.function == "count" else self._layout[state.measured]
                layout[measure_name(state.function, state.measured)] = kind
        return layout

    def of_summaries(self, summaries: DataFrame, dimensions: frozenset[str]) -> DataFrame:
        columns = [column(key_name(name)).alias(name) for name in dimensions]
        columns.append(column(COUNT).alias(_WEIGHT))
        states, weight = [], column(_WEIGHT)
        for state in self._states:
            value = Expr(state.argument)
            if state.measured and self._is_measure(state, dimensions):
                value = column(measure_name(state.function, state.measured))
                if state.function == "count":
                    value = sql.coalesce(value, lit(0))
                elif not column_of(state.argument):  # For an average.
                    value = value.cast(pa.float64())
                columns.append(value.alias(state.name))
                value = column(state.name)
            elif state.function == "count":
                value = weight if literal_of(state.argument) else _if_known(value, weight)
            elif state.function == "sum":
                value = value * weight
            states.append(value.alias(state.name))
        return self._filtered(summaries.select(*columns)).select(*self._named_keys, *states)

    def of_partials(self, partials: DataFrame) -> DataFrame:
        return partials.drop(quoted(SLICE))

    def finish(self, parts: list[DataFrame], *, in_sets: bool = False) -> DataFrame:
        frame, after = union(parts).alias(quoted(self._alias)), self._after
        keys = [
            Expr(key) if column_of(key) else column(name_of(key)).alias(name_of(key))
            for key in self._keys
        ]
        if self._merges and not in_sets:
            frame = frame.aggregate(keys, [state.merged for state in self._states])
        results = zip(self._results, self._calls, strict=True)
        frame = frame.select(*keys, *(result.alias(name_of(call)) for result, call in results))
        if in_sets:
            frame, after = count_in_sets(after[0], frame), after[1:]
        for step in after:
            frame = replay(step, frame)
        return frame

    def _read_inputs(self, steps: list[Step]) -> list[Node]:
        """The filters. Bounds on time are left out, as they are in the range of what is read."""
        filters = []
        for position, step in enumerate(steps):
            if isinstance(step, Filter) and position == 0:
                terms = expressions.operands(step.predicate(), "AND")
                filters = [term for term in terms if time_bounds(term, self._time) is None]
            elif isinstance(step, SubqueryAlias):
                self._alias = step.alias()
            elif not (isinstance(step, Projection) and all(map(column_of, step.projections()))):
                raise Unsupported
        return filters

    def _filtered(self, rows: DataFrame) -> DataFrame:
        rows = rows.alias(quoted(self._table)).filter(*map(Expr, self._filters))
        return rows if self._alias == self._table else rows.alias(quoted(self._alias))

    def _dimensions(self) -> frozenset[str] | None:
        if any(state.argument is None for state in self._states):
            return None
        computed = [state.argument for state in self._states if not state.measured]
        found = [inputs_by_minute(e, self._time) for e in [*self._filters, *self._keys, *computed]]
        return None if None in found else frozenset(name for part in found for name in part or ())

    def _is_measure(self, state: State, dimensions: frozenset[str]) -> bool:
        return state.measured == self._time or state.measured not in dimensions


def _if_known(value: Expr, weight: Expr) -> Expr:
    return sql.when(value.is_not_null(), weight).otherwise(lit(0))
