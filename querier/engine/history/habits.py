"""Read from a scan's filters what `skidway advise` needs to know, while their values are there."""

import re
from collections.abc import Iterator

from datafusion.expr import TableScan

from common.catalog.schema import Type
from querier.engine.planning.conditions import implied_by, span_of
from querier.engine.planning.expressions import Node, column_of, function_of, literal_of
from querier.engine.planning.planner import Prepared
from querier.query.shortcuts.pruning import UNKNOWN, AllOf, AnyOf, Compare, Condition, words_in
from querier.query.time_range import TimeRange
from querier.workload.records import Habits

MAX_FILTERS = 32

# Patterns that are no more than some words.
_WORDS = r"\w[\w .:@/=-]+\w"
_LIKE = re.compile(f"%?{_WORDS}%?")
_REGEX = re.compile(rf"(\(\?i\))?(\\b)?{_WORDS}(\\b)?")


def habits_of(scan: TableScan, prepared: Prepared) -> Habits | None:
    name = scan.fqn()[-1]
    if name not in prepared.streams:
        return None
    time, layout = prepared.streams[name].time_column, prepared.layouts[name]
    filters, wraps_time = scan.filters()[:MAX_FILTERS], False
    filtered, equal, unindexed = set[str](), set[str](), set[str]()
    for node in filters:
        condition = implied_by(node, prepared.terms)
        filtered.update(_columns(condition))
        if column := _equal_column(condition):
            equal.add(column)
        if not words_in(condition) and layout.get(text := _searched_column(node)) is Type.TEXT:
            unindexed.add(text)
        wraps_time |= condition == UNKNOWN and _bounds_expression_of(node, time)
    return Habits(
        name,
        tuple(column for _, column in scan.projection()),
        tuple(sorted(filtered)),
        tuple(sorted(equal)),
        tuple(sorted(unindexed)),
        has_start=span_of(filters, time).start > TimeRange().start,
        wraps_time=wraps_time,
    )


def _columns(condition: Condition) -> Iterator[str]:
    if isinstance(condition, AllOf | AnyOf):
        for part in condition.parts:
            yield from _columns(part)
    else:
        yield condition.column


def _equal_column(condition: Condition) -> str | None:
    match condition:
        case Compare(column, "=", _):
            return column
        case AllOf(parts):
            return next(filter(None, map(_equal_column, parts)), None)
        case AnyOf(parts):
            columns = set(map(_equal_column, parts))
            return columns.pop() if len(columns) == 1 else None
    return None


def _searched_column(node: Node) -> str:
    """The column, if the filter looks in it for plain words."""
    kind = node.variant_name()
    if kind == "Like" and not node.to_variant().negated():
        form = _LIKE
    elif function_of(node) == "regexp_like" or (
        kind == "BinaryExpr" and node.rex_call_operator() in ("=", "~", "~*")
    ):
        form = _REGEX
    else:
        return ""
    text, pattern, *_ = node.rex_call_operands()
    while text.variant_name() == "Cast" or function_of(text) in ("lower", "upper"):
        text = text.rex_call_operands()[0]
    value = literal_of(pattern)
    return (column_of(text) or "") if value is not None and form.fullmatch(str(value)) else ""


def _bounds_expression_of(node: Node, time: str) -> bool:
    if node.variant_name() != "BinaryExpr" or node.rex_call_operator() not in ("=", ">", ">="):
        return False
    left, right = node.rex_call_operands()
    is_rounding = left.variant_name() == "Cast" or function_of(left) in (
        *("date_trunc", "date_bin", "to_date", "to_unixtime"),
    )
    inputs = left.rex_call_operands() if is_rounding and literal_of(right) is not None else []
    return time in map(column_of, inputs)
