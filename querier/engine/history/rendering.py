"""Write a plan's expressions without their values.

DataFusion's own text cannot be masked, as it escapes nothing and names columns after the values in
them. So this is built from the tree, out of operators, functions and names known to be no values.
Whatever is not understood is a mask.
"""

import re
from collections.abc import Collection, Iterable
from typing import Any

import pyarrow as pa

from querier.engine.history.masking import MASK
from querier.engine.planning.expressions import Node, unaliased

# These bound the work for one plan. What lies beyond them is masked.
MAX_TERMS = 4000
MAX_DEPTH = 40
MAX_NAME_CHARS = 256

_IDENTIFIER = re.compile(r"[^\W\d]\w*")  # No name that DataFusion makes from a value is one.
_SUFFIXES = {
    "IsNull": "IS NULL",
    "IsTrue": "IS TRUE",
    "IsFalse": "IS FALSE",
    "IsNotNull": "IS NOT NULL",
    "IsNotTrue": "IS NOT TRUE",
    "IsNotFalse": "IS NOT FALSE",
}


class Renderer:
    """For one plan. Its steps must come from the scans up."""

    def __init__(self, columns: Collection[str]) -> None:
        self._columns = columns
        self._derived: dict[str, str] = {}
        self._terms_left = MAX_TERMS

    def name(self, column: str) -> str:
        return column if self._is_given(column) else self._derived.get(column, MASK)

    def outputs(self, nodes: Iterable[Node], window: Any = None) -> str:
        """Expressions whose results later steps know by name."""
        texts = []
        for node in nodes:
            name, inner = str(node.schema_name()), unaliased(node)
            text = self._window(inner, window) if window else self.text(inner)
            self._derived[name] = text[:MAX_NAME_CHARS]
            is_named = node is not inner and name != text and self._is_given(name)
            texts.append(f"{text} AS {name}" if is_named else text)
        return ", ".join(texts)

    def order(self, keys: Iterable[Any]) -> str:
        return ", ".join(
            f"{self.text(k.expr())} {'ASC' if k.ascending() else 'DESC'}" for k in keys
        )

    def listed(self, nodes: Iterable[Node], depth: int = 0) -> str:
        return ", ".join(self.text(node, depth) for node in nodes)

    def text(self, node: Node, depth: int = 0) -> str:
        self._terms_left -= 1
        if depth > MAX_DEPTH or self._terms_left < 0:
            return MASK
        return self._text(unaliased(node), depth + 1)

    def _text(self, node: Node, depth: int) -> str:
        def operand(inner: Node, within: str = "") -> str:
            text = self.text(inner, depth)
            is_bare = inner.variant_name() != "BinaryExpr" or inner.rex_call_operator() == within
            return text if is_bare else f"({text})"

        match kind := node.variant_name():
            case "Column":
                column = node.to_variant()
                name, table = column.name(), column.relation()
                return f"{table}.{name}" if table and self._is_given(name) else self.name(name)
            case "BinaryExpr":
                sign, (left, right) = node.rex_call_operator(), node.rex_call_operands()
                return f"{operand(left, sign)} {sign} {operand(right)}"
            case "Like" | "SimilarTo":
                test = node.to_variant()
                verb = node.rex_call_operator().upper().removeprefix("NOT ")
                negation = "NOT " if test.negated() else ""
                return f"{operand(test.expr())} {negation}{verb} {operand(test.pattern())}"
            case "InList":
                test = node.to_variant()
                items = ", ".join(dict.fromkeys(self.text(i, depth) for i in test.list()[:8]))
                return f"{operand(test.expr())} {'NOT ' if test.negated() else ''}IN ({items}, ...)"
            case "Not" | "Negative":
                return ("NOT " if kind == "Not" else "-") + operand(node.rex_call_operands()[0])
            case "Cast" | "TryCast":
                return self._cast("CAST" if kind == "Cast" else "TRY_CAST", node, depth)
            case "Case":
                return self._case(node.to_variant(), depth)
            case "ScalarFunction":
                return f"{node.rex_call_operator()}({self.listed(node.rex_call_operands(), depth)})"
            case "AggregateFunction":
                call = node.to_variant()
                inner = ("DISTINCT " if call.is_distinct() else "") + self.listed(
                    call.args(), depth
                )
                tail = f" FILTER (WHERE {MASK})" if has_filter(node) else ""
                return f"{call.aggregate_type()}({inner}){tail}"
        if kind in _SUFFIXES:
            return f"{operand(node.rex_call_operands()[0])} {_SUFFIXES[kind]}"
        return MASK

    def _cast(self, verb: str, node: Node, depth: int) -> str:
        """Its type shows only in DataFusion's text, right after the text of its operand."""
        (inner,), whole = node.rex_call_operands(), node.canonical_name()
        head = f"{verb}({inner.canonical_name()} AS "
        target = _IDENTIFIER.match(whole, len(head)) if whole.startswith(head) else None
        return f"{verb}({self.text(inner, depth)} AS {target[0] if target else MASK})"

    def _case(self, case: Any, depth: int) -> str:
        parts = [("CASE", case.expr())]
        for test, result in case.when_then_expr():
            parts += ("WHEN", test), ("THEN", result)
        parts += [("ELSE", case.else_expr())] if case.else_expr() else []
        return " ".join(f"{w} {self.text(e, depth)}" if e else w for w, e in parts) + " END"

    def _window(self, node: Node, step: Any) -> str:
        groups = self.listed(step.get_partition_exprs(node))
        order = self.order(step.get_sort_exprs(node))
        over = [groups and f"PARTITION BY {groups}", order and f"ORDER BY {order}"]
        call = f"{step.window_func_name(node)}({self.listed(step.get_args(node))})"
        return f"{call} OVER ({' '.join(filter(None, over))})"

    def _is_given(self, name: str) -> bool:
        return name in self._columns or bool(_IDENTIFIER.fullmatch(name))


def has_filter(call: Node) -> bool:
    return " FILTER (WHERE " in call.canonical_name()


def type_name(kind: pa.DataType) -> str:
    """Without its parameters, since a struct's keys and a time's zone come from values."""
    if pa.types.is_list(kind):
        return f"list<{type_name(kind.value_type)}>"
    return str(_IDENTIFIER.findall(str(kind))[0]).removesuffix("_view")
