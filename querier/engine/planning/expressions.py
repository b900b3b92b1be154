"""Look inside the expressions of DataFusion's plans. Whatever is not understood proves nothing."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from common.clock import DAY, HOUR, MINUTE, SECOND

Node = Any  # DataFusion's raw expression, which has no type stubs.

_TRUNCATIONS = {"second": SECOND, "minute": MINUTE, "hour": HOUR, "day": DAY}

# For these, `rex_call_operands` leaves out no child.
_WITH_OPERANDS = {
    *("Alias", "BinaryExpr", "Like", "SimilarTo", "Not", "Negative", "Between", "Case", "InList"),
    *("IsNull", "IsNotNull", "IsTrue", "IsNotTrue", "IsFalse", "IsNotFalse"),
    *("Cast", "TryCast", "ScalarFunction"),
}


def column_of(node: Node) -> str | None:
    return str(node.to_variant().name()) if node.variant_name() == "Column" else None


def name_of(node: Node) -> str:
    return column_of(node) or str(node.schema_name())


def literal_of(node: Node) -> pa.Scalar | None:
    scalar = node.python_value() if node.variant_name() == "Literal" else None
    return scalar if scalar is not None and scalar.is_valid else None


def function_of(node: Node) -> str | None:
    return str(node.rex_call_operator()) if node.variant_name() == "ScalarFunction" else None


def unaliased(node: Node) -> Node:
    while node.variant_name() == "Alias":
        node = node.rex_call_operands()[0]
    return node


def operands(node: Node, operator: str) -> Iterator[Node]:
    """The terms of a chain of AND, or of OR."""
    pending = [node]
    while pending:
        node = pending.pop()
        if node.variant_name() == "BinaryExpr" and node.rex_call_operator() == operator:
            pending += reversed(node.rex_call_operands())
        else:
            yield node


def bin_width(node: Node, time: str) -> int | None:
    """If the expression rounds the time column down to a multiple of some length: that length."""
    name = function_of(node)
    arguments = node.rex_call_operands() if name in ("date_bin", "date_trunc") else []
    if len(arguments) < 2 or column_of(arguments[1]) != time:
        return None
    step, *origin = (literal_of(argument) for argument in [arguments[0], *arguments[2:]])
    if step is None or any(instant is None or instant.value for instant in origin):
        return None
    if name == "date_trunc":
        return _TRUNCATIONS.get(step.as_py().lower())
    months, days, nanoseconds = step.as_py()
    return None if months else max(int(days * DAY + nanoseconds), 0) or None


def inputs_by_minute(node: Node, time: str) -> set[str] | None:
    """The columns that an expression reads. None if it needs times finer than the minute."""
    columns, pending = set[str](), [node]
    while pending:
        node = pending.pop()
        kind = node.variant_name()
        if (width := bin_width(node, time)) and width % MINUTE == 0:
            columns.add(time)
        elif (column := column_of(node)) and column != time:
            columns.add(column)
        elif kind in _WITH_OPERANDS:
            pending += node.rex_call_operands()
        elif kind != "Literal":
            return None
    return columns
