"""Take steps of an optimised plan again, over other rows."""

import pyarrow as pa
from datafusion import DataFrame, Expr
from datafusion import functions as sql
from datafusion.expr import Aggregate, Filter, Limit, Projection, Sort, SubqueryAlias

from querier.engine.planning.expressions import Node, column_of, name_of, unaliased
from querier.engine.planning.extremes import extreme, is_extreme
from querier.engine.planning.scans import Step
from querier.query.quoting import quoted


class Unsupported(Exception):
    """The query must run as it stands."""


def plain_argument(call: Node) -> Node | None:
    """None if the call has more to it, such as a FILTER."""
    details = call.to_variant()
    argument, function = details.args()[0], getattr(sql, details.aggregate_type())
    return argument if function(Expr(argument)).canonical_name() == call.canonical_name() else None


def exact(call: Node, rows: DataFrame) -> Expr:
    """The call, in a form that is right for any float among these rows."""
    call = unaliased(call)
    if not is_extreme(call):
        return Expr(call)
    details = call.to_variant()
    if not pa.types.is_floating(rows.select(Expr(details.args()[0])).schema().types[0]):
        return Expr(call)
    if (argument := plain_argument(call)) is None:
        raise Unsupported
    return extreme(details.aggregate_type(), Expr(argument))


def is_distinct_count(step: Step, keys: list[Node]) -> bool:
    """Whether, after a grouping by these keys alone, the step counts the last by the others.

    That is how the optimiser spells `count(DISTINCT x)`.
    """
    calls = step.aggregate_exprs() if isinstance(step, Aggregate) else []
    if len(calls) != 1 or (call := unaliased(calls[0])).to_variant().aggregate_type() != "count":
        return False
    if (counted := plain_argument(call)) is None:
        return False
    return list(map(column_of, [*step.group_by_exprs(), counted])) == list(map(name_of, keys))


def count_in_sets(step: Step, frame: DataFrame) -> DataFrame:
    """Such a step, over rows that may repeat. It takes half the time, but cannot spill well."""
    (call,) = step.aggregate_exprs()
    value = Expr(plain_argument(unaliased(call)))
    # Without a filter, the optimiser would turn it back into two steps.
    count = sql.count(value, distinct=True, filter=value.is_not_null()).alias(name_of(call))
    return frame.aggregate(list(map(Expr, step.group_by_exprs())), [count])


def replay(step: Step, frame: DataFrame) -> DataFrame:
    if isinstance(step, Projection):
        return frame.select(*map(Expr, step.projections()))
    if isinstance(step, Filter):
        return frame.filter(Expr(step.predicate()))
    if isinstance(step, SubqueryAlias):
        return frame.alias(quoted(step.alias()))
    if isinstance(step, Aggregate):
        calls = [exact(call, frame).alias(name_of(call)) for call in step.aggregate_exprs()]
        return frame.aggregate(list(map(Expr, step.group_by_exprs())), calls)
    if isinstance(step, Sort):
        order = [Expr(k.expr()).sort(k.ascending(), k.nulls_first()) for k in step.sort_exprs()]
        frame, rows = frame.sort(*order), step.get_fetch_val()
        return frame if rows is None else frame.limit(rows)
    assert isinstance(step, Limit)
    skip, rows = (e.python_value().as_py() if e else None for e in (step.skip(), step.fetch()))
    if rows is None:
        raise Unsupported
    return frame.limit(rows, skip or 0)
