"""Read from an optimised plan which columns each stream must supply, and which rows can matter."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, get_args

import pyarrow as pa
from datafusion import LogicalPlan
from datafusion.expr import TableScan

from common.catalog.files import Bound
from common.catalog.schema import Schema
from common.clock import MILLISECOND
from querier.engine.tables import files_table
from querier.query.messages import Needs
from querier.query.pruning import (
    UNKNOWN,
    AllOf,
    AnyOf,
    Compare,
    Condition,
    HasValue,
    IsNull,
    Operator,
)

MAX_DEPTH = 50  # Past this, a filter is left to DataFusion.

_PLAIN_SCAN = re.compile(r"TableScan: \S+ projection=\[")


def needs(
    plan: LogicalPlan, schemas: Mapping[str, Schema], *, trust_filters: bool
) -> dict[str, Needs]:
    leaves = list(_leaves(plan))
    scans = [leaf.to_variant() for leaf in leaves if _PLAIN_SCAN.match(leaf.display())]
    if len(scans) != plan.display_indent().count("TableScan: "):
        # Some scan is out of our sight, perhaps inside an expression. It could need anything.
        return {
            name: Needs(frozenset(column.name for column in schema), UNKNOWN)
            for name, schema in schemas.items()
        }
    by_table = defaultdict(list)
    for scan in scans:
        by_table[scan.fqn()[-1]].append(scan)
    return {
        name: _union(found, trust_filters)
        for name in schemas
        if (found := by_table[files_table(name)])
    }


def _leaves(plan: LogicalPlan) -> Iterator[LogicalPlan]:
    pending = [plan]
    while pending:
        node = pending.pop()
        if inputs := node.inputs():
            pending += inputs
        else:
            yield node


def _union(scans: list[TableScan], trust_filters: bool) -> Needs:
    columns = frozenset(name for scan in scans for _, name in scan.projection())
    conditions = [AllOf(tuple(_condition(f, 0) for f in scan.filters())) for scan in scans]
    is_known = trust_filters and UNKNOWN not in conditions
    return Needs(columns, AnyOf(tuple(conditions)) if is_known else UNKNOWN)


def _condition(expr: Any, depth: int) -> Condition:
    """Something that every row which passes the filter also meets."""
    kind = expr.variant_name()
    if depth > MAX_DEPTH:
        return UNKNOWN
    if column := _column(expr):
        return Compare(column, "=", True)
    if kind == "BinaryExpr":
        node = expr.to_variant()
        if node.op() in ("AND", "OR"):
            parts = _condition(node.left(), depth + 1), _condition(node.right(), depth + 1)
            return AllOf(parts) if node.op() == "AND" else AnyOf(parts)
        return _comparison(node.left(), node.op(), node.right())
    if kind in ("IsNull", "IsNotNull", "Like", "InList"):
        node = expr.to_variant()
        if column := _column(node.expr()):
            if kind == "InList" and not node.negated():
                return AnyOf(tuple(_comparison(node.expr(), "=", item) for item in node.list()))
            return IsNull(column) if kind == "IsNull" else HasValue(column)
    return UNKNOWN


def _comparison(left: Any, operator: Any, right: Any) -> Condition:
    """The optimiser has put the column on the left, and given the literal the column's type."""
    column = _column(left)
    if not column or operator not in get_args(Operator) or right.variant_name() != "Literal":
        return UNKNOWN
    value = _bound(right.python_value())
    return UNKNOWN if value is None else Compare(column, operator, value)


def _column(expr: Any) -> str | None:
    return str(expr.to_variant().name()) if expr.variant_name() == "Column" else None


def _bound(scalar: pa.Scalar) -> Bound | None:
    """The literal as the catalog's statistics would hold it."""
    if not scalar.is_valid:
        return None
    if pa.types.is_timestamp(scalar.type):
        return int(scalar.value) * {"ms": MILLISECOND, "ns": 1}[scalar.type.unit]
    if pa.types.is_date32(scalar.type):
        return int(scalar.value)
    value = scalar.as_py()
    if isinstance(value, float) and math.isnan(value):
        return None
    return value if isinstance(value, Bound) else None
