"""One rewrite for every aggregate over a stream: aggregate in parts, then merge the parts.

A part has the query's group keys, and states that can be merged: counts, sums, minima and maxima.
It may come from rows, from summaries or from an earlier query. The filters, the keys and the steps
after the aggregate are the plan's own expressions, replayed over those parts.
"""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import NamedTuple

import pyarrow as pa
import xxhash
from datafusion import DataFrame, Expr, lit
from datafusion import functions as sql
from datafusion.expr import Aggregate, Filter, Limit, Projection, Sort, SubqueryAlias

from common.catalog.schema import Type
from querier.engine.planning import expressions
from querier.engine.planning.conditions import time_bounds
from querier.engine.planning.expressions import (
    Node,
    column_of,
    inputs_by_minute,
    literal_of,
    unaliased,
)
from querier.engine.planning.scans import Step
from querier.engine.tables import Layout, column, union
from querier.hot.columns import in_units
from querier.index.summaries import COUNT, key_name, measure_name
from querier.query.messages import Grouping
from querier.query.quoting import quoted

SLICE = "#slice"
NOT_FINITE = "#not finite"
_WEIGHT = "#rows"

_MERGES: dict[str, Callable[[Expr], Expr]] = {
    "count": sql.sum,
    "sum": sql.sum,
    "min": sql.min,
    "max": sql.max,
}


class Unsupported(Exception):
    """The query must run as it stands."""


class _State(NamedTuple):
    name: str
    function: str
    over_rows: Expr
    argument: Node | None  # None if the call has more to it, such as a FILTER.
    measured: str | None  # The column, if the argument is no more than one.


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
        self._states: list[_State] = []
        self._results: list[Expr] = []
        self._float_extremes: list[Node] = []
        self.grouping = self._take_apart(nothing)

    def _take_apart(self, nothing: DataFrame) -> Grouping:
        schema = self._filtered(nothing).aggregate(
            [], list(map(Expr, self._calls)) or sql.count_star()
        )
        types, width = schema.schema().types, None
        try:
            self._results = [self._split(*call) for call in zip(self._calls, types, strict=False)]
        except Unsupported:
            # Yet each group lies within one bin, so the groups of different bins need no merging.
            widths = (expressions.bin_width(unaliased(key), self._time) for key in self._keys)
            if not (width := next(filter(None, widths), None)):
                raise
            self._states, self._float_extremes = [], []
        self._merges = width is None
        parts = [*self._filters, *self._keys, *self._calls]
        shape = repr((len(self._filters), len(self._keys), self._layout)).encode()
        fingerprint = xxhash.xxh3_128_digest(repr([shape, *(p.to_bytes() for p in parts)]).encode())
        measures = frozenset((s.function, s.measured) for s in self._states if s.measured)
        dimensions = self._dimensions() if self._merges else None
        return Grouping(fingerprint, bool(self._keys), width, dimensions, measures)

    def of_rows(self, rows: DataFrame, slice_width: int | None = None) -> DataFrame:
        keys = self._named_keys()
        states = [state.over_rows.alias(state.name) for state in self._states]
        if not self._merges:
            states = [Expr(unaliased(call)).alias(_name(call)) for call in self._calls]
        if slice_width:
            width = in_units(slice_width, self._layout[self._time])
            keys.append((column(self._time).cast(pa.int64()) / lit(width)).alias(SLICE))
            # By slice, a maximum would be by group, and DataFusion's has its own view of NaN.
            floats = list(map(Expr, self._float_extremes))
            states += (
                [sql.bool_or(reduce(or_, (sql.isnan(f - f) for f in floats))).alias(NOT_FINITE)]
                if floats
                else []
            )
        return self._filtered(rows).aggregate(keys, states)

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
        return self._filtered(summaries.select(*columns)).select(*self._named_keys(), *states)

    def of_partials(self, partials: DataFrame) -> DataFrame:
        return partials.drop(quoted(SLICE), quoted(NOT_FINITE))

    def finish(self, parts: list[DataFrame]) -> DataFrame:
        frame = union(parts).alias(quoted(self._alias))
        keys = [Expr(k) if column_of(k) else column(_name(k)).alias(_name(k)) for k in self._keys]
        if self._merges:
            merges = [_MERGES[s.function](column(s.name)).alias(s.name) for s in self._states]
            frame, results = frame.aggregate(keys, merges), self._results
        else:
            results = [column(_name(call)) for call in self._calls]
        named = [
            result.alias(_name(call)) for result, call in zip(results, self._calls, strict=True)
        ]
        frame = frame.select(*keys, *named)
        for step in self._after:
            frame = _replay(step, frame)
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

    def _named_keys(self) -> list[Expr]:
        return [Expr(unaliased(key)).alias(_name(key)) for key in self._keys]

    def _split(self, call: Node, result: pa.DataType) -> Expr:
        """Add the states that the call needs, and return how its result follows from them."""
        call = unaliased(call)
        details = call.to_variant()
        function, arguments = details.aggregate_type(), details.args()
        is_number = result in (pa.int64(), pa.float64())
        if details.is_distinct() or len(arguments) != 1 or function not in (*_MERGES, "avg"):
            raise Unsupported
        (argument,), measured = arguments, column_of(arguments[0])
        is_plain = getattr(sql, function)(Expr(argument)).canonical_name() == call.canonical_name()

        def state(function: str, over_rows: Expr) -> Expr:
            name = f"#{len(self._states)}"
            known = (argument, measured) if is_plain else (None, None)
            self._states.append(_State(name, function, over_rows, *known))
            return column(name)

        if function == "avg" and is_plain and is_number:
            if argument.variant_name() == "Cast":
                measured = column_of(argument.rex_call_operands()[0])
            total = state("sum", sql.sum(Expr(argument)))
            return total / state("count", sql.count(Expr(argument))).cast(pa.float64())
        if function == "count":
            return sql.coalesce(state(function, Expr(call)), lit(0))
        is_ordered = function in ("min", "max") and (is_plain or not pa.types.is_floating(result))
        if is_ordered or (function == "sum" and is_number):
            if is_ordered and pa.types.is_floating(result):
                self._float_extremes.append(argument)
            return state(function, Expr(call))
        raise Unsupported

    def _dimensions(self) -> frozenset[str] | None:
        if any(state.argument is None for state in self._states):
            return None
        computed = [state.argument for state in self._states if not state.measured]
        found = [inputs_by_minute(e, self._time) for e in [*self._filters, *self._keys, *computed]]
        return None if None in found else frozenset(name for part in found for name in part or ())

    def _is_measure(self, state: _State, dimensions: frozenset[str]) -> bool:
        return state.measured == self._time or state.measured not in dimensions


def _name(node: Node) -> str:
    return column_of(node) or str(node.schema_name())


def _if_known(value: Expr, weight: Expr) -> Expr:
    return sql.when(value.is_not_null(), weight).otherwise(lit(0))


def _replay(step: Step, frame: DataFrame) -> DataFrame:
    if isinstance(step, Projection):
        return frame.select(*map(Expr, step.projections()))
    if isinstance(step, Filter):
        return frame.filter(Expr(step.predicate()))
    if isinstance(step, SubqueryAlias):
        return frame.alias(quoted(step.alias()))
    if isinstance(step, Aggregate):
        keys, calls = step.group_by_exprs(), step.aggregate_exprs()
        return frame.aggregate(list(map(Expr, keys)), list(map(Expr, calls)))
    if isinstance(step, Sort):
        order = [Expr(k.expr()).sort(k.ascending(), k.nulls_first()) for k in step.sort_exprs()]
        frame, rows = frame.sort(*order), step.get_fetch_val()
        return frame if rows is None else frame.limit(rows)
    assert isinstance(step, Limit)
    skip, rows = (e.python_value().as_py() if e else None for e in (step.skip(), step.fetch()))
    if rows is None:
        raise Unsupported
    return frame.limit(rows, skip or 0)
