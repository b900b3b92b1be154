"""Read from an optimised plan what each stream must supply, and which rows can matter."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from datafusion import LogicalPlan
from datafusion.expr import Filter, Limit, Projection, Sort, SubqueryAlias, TableScan

from common.catalog.schema import Type
from querier.engine.planning.conditions import implied_by, span_of
from querier.engine.planning.expressions import Node, column_of, name_of, unaliased
from querier.engine.sql.search import Terms
from querier.query.messages import Needs, Stream, TopRows
from querier.query.shortcuts.pruning import UNKNOWN, AllOf, AnyOf, Condition, Holds

MAX_TOP_ROWS = 100_000  # They are held until it is known that there are enough.

_PLAIN_SCAN = re.compile(r"TableScan: \S+ projection=\[")
_STEP = re.compile(r"(Projection|Filter|Sort|Limit|Aggregate|SubqueryAlias):")
_HOLDING = re.compile(r"(Sort|WindowAggr|[A-Za-z ]+ Join):")

Step = Any  # One node of a plan, as its own class.


def needs(
    plan: LogicalPlan, streams: Mapping[str, Stream], terms: Terms, *, trust_filters: bool
) -> dict[str, Needs] | None:
    """None if some scan is out of our sight, as one inside an aggregate's argument is."""
    leaves = [node for node in nodes(plan) if not node.inputs()]
    scans = [leaf.to_variant() for leaf in leaves if _PLAIN_SCAN.match(leaf.display())]
    if len(scans) != plan.display_indent().count("TableScan: "):
        return None
    by_table = defaultdict(list)
    for scan in scans:
        by_table[scan.fqn()[-1]].append(scan)
    return {
        name: _union(found, stream, terms, trust_filters)
        for name, stream in streams.items()
        if (found := by_table[name])
    }


def pipeline(plan: LogicalPlan) -> list[Step]:
    """The plan's steps from its scan up, if it is one chain of the usual ones."""
    steps = []
    while _STEP.match(plan.display()):
        steps.append(plan.to_variant())
        (plan,) = plan.inputs()
    return [plan.to_variant(), *reversed(steps)] if _PLAIN_SCAN.match(plan.display()) else []


def top_rows(steps: list[Step], time: str) -> TopRows | None:
    """Whether the result is so many rows, each taken by itself: the first by time, or any."""
    names, position = {time}, 1
    while position < len(steps) and isinstance(
        steps[position], Projection | Filter | SubqueryAlias
    ):
        if isinstance(steps[position], Projection):
            names = passed_on(steps[position], names)
        position += 1
    match [step for step in steps[position:] if not isinstance(step, Projection | SubqueryAlias)]:
        case [Limit() as limit] if not _rows(limit.skip()):
            rows = shown = _rows(limit.fetch())
            newest_first = True
        case [Sort() as sort, *rest] if len(rest) <= 1 and all(isinstance(s, Limit) for s in rest):
            key, rows = sort.sort_exprs()[0], sort.get_fetch_val() or 0
            if column_of(key.expr()) not in names:
                return None
            shown = rows - sum(_rows(limit.skip()) for limit in rest)
            newest_first = not key.ascending()
        case _:
            return None
    return TopRows(rows, shown, newest_first) if 0 < shown <= rows <= MAX_TOP_ROWS else None


def holds_rows(plan: LogicalPlan) -> bool:
    """Whether some step piles up rows as they come from a scan, with no aggregate between."""
    pending = [(plan, False)]
    while pending:
        node, is_held = pending.pop()
        text, inputs = node.display(), node.inputs()
        if is_held and not inputs:
            return True
        is_held = bool(_HOLDING.match(text)) or (is_held and not text.startswith("Aggregate:"))
        pending += [(each, is_held) for each in inputs]
    return False


def passed_on(projection: Step, names: set[str]) -> set[str]:
    """What these columns are called after it."""
    return {name_of(e) for e in projection.projections() if column_of(unaliased(e)) in names}


def _rows(count: Node | None) -> int:
    return int(count.python_value().as_py() or 0) if count else 0


def nodes(plan: LogicalPlan) -> Iterator[LogicalPlan]:
    pending = [plan]
    while pending:
        yield (node := pending.pop())
        pending += node.inputs()


def _union(scans: list[TableScan], stream: Stream, terms: Terms, trust_filters: bool) -> Needs:
    found = Needs(frozenset(name for scan in scans for _, name in scan.projection()))
    conditions = [AllOf(tuple(implied_by(f, terms) for f in scan.filters())) for scan in scans]
    if not trust_filters or UNKNOWN in conditions:
        return found
    filed = {c.name for c in stream.schema if c.type in (Type.TEXT, Type.TEXT_LIST, Type.INT)}
    found = found._replace(condition=_only(AnyOf(tuple(conditions)), filed))
    if len(scans) > 1:
        return found
    return found._replace(span=span_of(scans[0].filters(), stream.time_column))


def _only(condition: Condition, filed: set[str]) -> Condition:
    """`search` takes lists of numbers too, but the index has none of their words."""
    if isinstance(condition, AllOf | AnyOf):
        return type(condition)(tuple(_only(part, filed) for part in condition.parts))
    return UNKNOWN if isinstance(condition, Holds) and condition.column not in filed else condition
