"""Describe a planned statement for the history. Statements that differ only in values match."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import msgspec
import pyarrow as pa
import xxhash
from datafusion import LogicalPlan, SessionContext
from msgspec.structs import replace

from querier.engine.history.habits import habits_of
from querier.engine.history.masking import MASK, masked_sql
from querier.engine.history.rendering import Renderer, has_filter, type_name
from querier.engine.planning.planner import Prepared
from querier.engine.planning.scans import Step
from querier.query.messages import Note, Noting
from querier.workload.records import Outline, PlanColumn, PlanNode

# Of one statement. What lies beyond these is left out.
MAX_NODES = 128
MAX_COLUMNS = 4096
MAX_CHARS = 4096  # Of one expression.
MAX_SQL_CHARS = 16_384

_TYPE = re.compile(r"(?:\w+ (?=Join:))?(\w+):? ?")


class _Visited(NamedTuple):
    depth: int
    type: str
    text: str  # With its values.
    step: Step | None
    schema: pa.Schema


def outline(prepared: Prepared, context: SessionContext, noting: Noting) -> Note:
    assert prepared.logical
    visited = list(_visit(prepared.logical, context))
    renderer = Renderer({column for layout in prepared.layouts.values() for column in layout})
    nodes = [_masked(each, renderer) for each in reversed(visited)][::-1]
    scans = [each.step for each in visited if each.step and each.type == "TableScan"]
    groupings = [each.step for each in visited if each.step and each.type == "Aggregate"]
    masked = Outline(
        masked_sql(noting.sql) if len(noting.sql) <= MAX_SQL_CHARS else None,
        nodes,
        [habits for scan in scans if (habits := habits_of(scan, prepared))],
        prepared.reads_clock,
        any(has_filter(call) for step in groupings for call in step.aggregate_exprs()),
    )
    essence = masked.sql.lower().replace(" ", "") if masked.sql else nodes, masked.scans
    shape = xxhash.xxh3_64_hexdigest(msgspec.json.encode(essence))
    if not noting.with_literals:
        return Note(msgspec.json.encode(masked), None, shape=shape)
    plan = list(map(_literal, visited, nodes))
    literal = replace(masked, sql=noting.sql[:MAX_SQL_CHARS], plan=plan)
    return Note(msgspec.json.encode(masked), msgspec.json.encode(literal), shape=shape)


def _visit(root: LogicalPlan, context: SessionContext) -> Iterator[_Visited]:
    pending, columns_left = [(0, root)], MAX_COLUMNS
    for _ in range(MAX_NODES):
        if not pending:
            return
        depth, plan = pending.pop()
        pending += [(depth + 1, child) for child in reversed(plan.inputs())]
        text, step = plan.display(), None
        found = _TYPE.match(text)
        assert found
        with suppress(Exception):  # Some kinds of step have no class in Python.
            step = plan.to_variant()
        schema = context.create_dataframe_from_logical_plan(plan).schema()
        if len(schema) > columns_left:
            schema = pa.schema(list(schema)[:columns_left])
        columns_left -= len(schema)
        text = text if found[1] == "Join" else text[found.end() :]
        yield _Visited(depth, found[1], text[:MAX_CHARS], step, schema)


def _masked(visited: _Visited, renderer: Renderer) -> PlanNode:
    expression, table = MASK if visited.text else "", None
    with suppress(Exception):
        expression, table = _expression(visited, renderer) or (expression, table)
    columns = [
        PlanColumn(renderer.name(field.name), type_name(field.type), field.nullable)
        for field in visited.schema
    ]
    return PlanNode(visited.depth, visited.type, expression[:MAX_CHARS], table, columns)


def _expression(visited: _Visited, renderer: Renderer) -> tuple[str, str | None] | None:
    """With the table that the step stands for, if any."""
    if (step := visited.step) is None:
        return None
    match visited.type:
        case "TableScan":
            return renderer.listed(step.filters()), step.fqn()[-1]
        case "SubqueryAlias":
            return step.alias(), step.alias()
        case "Projection":
            return renderer.outputs(step.projections()), None
        case "Filter":
            return renderer.text(step.predicate()), None
        case "Aggregate":
            keys, calls = map(renderer.outputs, [step.group_by_exprs(), step.aggregate_exprs()])
            return f"groupBy=[{keys}], aggr=[{calls}]", None
        case "WindowAggr":
            return renderer.outputs(step.get_window_expr(), step), None
        case "Sort":
            fetch = "" if step.get_fetch_val() is None else f", fetch={MASK}"
            return renderer.order(step.sort_exprs()) + fetch, None
        case "Limit":
            return f"skip={MASK}, fetch={MASK}", None
        case "Join":
            tests = [f"{renderer.text(left)} = {renderer.text(right)}" for left, right in step.on()]
            tests += [renderer.text(step.filter())] if step.filter() else []
            return f"{visited.text.partition(':')[0]}: {' AND '.join(tests)}".strip(), None
    return None


def _literal(visited: _Visited, masked: PlanNode) -> PlanNode:
    columns = [
        replace(column, name=name[:MAX_CHARS])
        for column, name in zip(masked.columns, visited.schema.names, strict=True)
    ]
    return replace(masked, expression=visited.text, columns=columns)
