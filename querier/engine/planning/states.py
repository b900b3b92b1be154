"""Take an aggregate function apart into states that can be merged."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pyarrow as pa
from datafusion import DataFrame, Expr, lit
from datafusion import functions as sql

from querier.engine.frames import column
from querier.engine.planning.expressions import Node, column_of, unaliased
from querier.engine.planning.extremes import EXTREMES, extreme
from querier.engine.planning.replay import Unsupported, exact, plain_argument


class State(NamedTuple):
    name: str
    function: str
    over_rows: Expr
    merged: Expr
    argument: Node | None  # None if the call has more to it, such as a FILTER.
    measured: str | None  # The column, if the argument is no more than one.


def split(call: Node, result: pa.DataType, rows: DataFrame, states: list[State]) -> Expr:
    """Add the states that the call needs, and return how its result follows from them."""
    call = unaliased(call)
    details = call.to_variant()
    function, is_number = details.aggregate_type(), result in (pa.int64(), pa.float64())
    is_known = function in ("count", "sum", "avg", *EXTREMES)
    if details.is_distinct() or len(details.args()) != 1 or not is_known:
        raise Unsupported
    argument = plain_argument(call)
    measured = None if argument is None else column_of(argument)

    def state(function: str, over_rows: Expr, merge: Callable[[Expr], Expr] = sql.sum) -> Expr:
        name = f"#{len(states)}"
        merged = merge(column(name)).alias(name)
        states.append(State(name, function, over_rows.alias(name), merged, argument, measured))
        return column(name)

    if function in EXTREMES:
        is_float = pa.types.is_floating(result)
        merge = partial(extreme, function) if is_float else getattr(sql, function)
        return state(function, exact(call, rows), merge)
    if function == "count":
        return sql.coalesce(state(function, Expr(call)), lit(0))
    if function == "sum" and is_number:
        return state(function, Expr(call))
    if function == "avg" and is_number and argument is not None:
        if argument.variant_name() == "Cast":
            measured = column_of(argument.rex_call_operands()[0])
        total = state("sum", sql.sum(Expr(argument)))
        return total / state("count", sql.count(Expr(argument))).cast(pa.float64())
    raise Unsupported
