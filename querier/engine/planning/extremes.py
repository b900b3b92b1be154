"""Under GROUP BY, DataFusion's `min` and `max` of floats are wrong around NaN and infinity.

A NaN makes it forget the values before, and it starts from the largest finite number. The first
value in sorted order is always right, and agrees with ORDER BY. That takes over half as long again,
so a statement is left alone if all that it compares is sure to be finite.
"""

import re
from enum import IntEnum

import pyarrow as pa
from datafusion import Expr, LogicalPlan, SessionContext
from datafusion import functions as sql
from datafusion.expr import Aggregate, Projection

from querier.engine.planning import scans
from querier.engine.planning.expressions import Node, column_of, name_of, unaliased

EXTREMES = ("min", "max")

_CALL = re.compile(r"\b(min|max)\(")
_GROUPING = "Aggregate: groupBy="


class Doubt(IntEnum):
    """Where a plan's groups could get a NaN or an infinity from, for a `min` or a `max`."""

    NONE = 0
    IN_COLUMNS = 1
    ANYWHERE = 2


def extreme(function: str, value: Expr) -> Expr:
    return sql.first_value(value, order_by=value.sort(function == "min", nulls_first=False))


def is_extreme(call: Node) -> bool:
    return unaliased(call).to_variant().aggregate_type() in EXTREMES


def doubt_about(plan: LogicalPlan, context: SessionContext) -> Doubt:
    if not _CALL.search(text := plan.display_indent()):
        return Doubt.NONE
    groupings = [node for node in scans.nodes(plan) if node.display().startswith(_GROUPING)]
    if len(groupings) != text.count(_GROUPING):  # One is out of our sight.
        return Doubt.ANYWHERE
    return max((_doubt_in(node, context) for node in groupings), default=Doubt.NONE)


def _doubt_in(grouping: LogicalPlan, context: SessionContext) -> Doubt:
    step, types = grouping.to_variant(), context.create_dataframe_from_logical_plan(grouping)
    calls = zip(reversed(step.aggregate_exprs()), reversed(types.schema().types), strict=False)
    compared = {
        _compared(call) for call, kind in calls if is_extreme(call) and pa.types.is_floating(kind)
    }
    if not compared or not step.group_by_exprs():
        return Doubt.NONE
    return Doubt.IN_COLUMNS if compared <= _as_stored(grouping.inputs()[0]) else Doubt.ANYWHERE


def _compared(call: Node) -> str | None:
    return column_of(unaliased(call).to_variant().args()[0])


def _as_stored(plan: LogicalPlan) -> set[str]:
    """Those of the plan's columns that hold nothing but values of a stream's own."""
    steps = scans.pipeline(plan)
    names = {name for _, name in steps[0].projection()} if steps else set()
    for step in steps[1:]:
        if isinstance(step, Projection):
            names = scans.passed_on(step, names)
        elif isinstance(step, Aggregate):
            calls = filter(is_extreme, step.aggregate_exprs())
            names = {name_of(call) for call in calls if _compared(call) in names}
    return names
