"""Turn a filter into something that statistics and the word index can speak to."""

import math
import re
from collections.abc import Iterable
from typing import cast, get_args

import numpy as np
import pyarrow as pa

from common.catalog.files import Bound
from common.clock import MILLISECOND
from querier.engine.planning.expressions import Node, column_of, function_of, literal_of, operands
from querier.engine.sql.search import SEPARATOR, Terms
from querier.index import words
from querier.query.shortcuts.pruning import (
    UNKNOWN,
    AllOf,
    AnyOf,
    Compare,
    Condition,
    HasValue,
    Holds,
    IsNull,
    Operator,
)
from querier.query.time_range import TimeRange

MAX_DEPTH = 50  # Past this, a filter is left to DataFusion.
MAX_WORDS = 6  # Of one value or term. Each may cost a read, and the later ones seldom help.
MAX_LISTED = 256  # Looking up more values than this is slower than a scan.


def implied_by(node: Node, terms: Terms, depth: int = 0) -> Condition:
    """Something that every row which passes the filter also meets."""
    kind = node.variant_name()
    if depth > MAX_DEPTH:
        return UNKNOWN
    if column := column_of(node):
        return Compare(column, "=", True)
    if kind == "IsTrue":
        return implied_by(node.to_variant().expr(), terms, depth + 1)
    if kind == "BinaryExpr":
        operator = node.rex_call_operator()
        if operator in ("AND", "OR"):
            parts = tuple(implied_by(part, terms, depth + 1) for part in operands(node, operator))
            return AllOf(parts) if operator == "AND" else AnyOf(parts)
        left, right = node.rex_call_operands()
        if operator == "~" and (pattern := literal_of(right)) and pattern.as_py() in terms:
            return _search(left, terms[pattern.as_py()])
        return _comparison(left, operator, right)
    if kind in ("IsNull", "IsNotNull", "Like", "InList"):
        test = node.to_variant()
        if column := column_of(test.expr()):
            if kind == "InList" and not test.negated():
                items = test.list()
                is_short = len(items) <= MAX_LISTED
                return AnyOf(tuple(_comparison(test.expr(), "=", i, is_short) for i in items))
            if kind == "Like" and not test.negated() and test.escape_char() in (None, "\\"):
                return _like(column, literal_of(test.pattern()))
            return IsNull(column) if kind == "IsNull" else HasValue(column)
    return UNKNOWN


def time_bounds(node: Node, time: str) -> TimeRange | None:
    """The range of times that pass this filter, if that is all that it asks."""
    if node.variant_name() != "BinaryExpr":
        return None
    left, right = node.rex_call_operands()
    match _comparison(left, node.rex_call_operator(), right) if column_of(left) == time else None:
        case Compare(_, operator, int(instant)) if operator != "!=":
            start = instant + (operator == ">") if operator[0] != "<" else TimeRange().start
            end = instant + (operator != "<") if operator[0] != ">" else TimeRange().end
            return TimeRange(start, end) & TimeRange()
    return None


def span_of(filters: Iterable[Node], time: str) -> TimeRange:
    span = TimeRange()
    for node in filters:
        if (bounds := time_bounds(node, time)) is not None:
            span &= bounds
    return span


def _comparison(left: Node, operator: str, right: Node, use_index: bool = True) -> Condition:
    """The optimiser has put the column on the left, and given the literal the column's type."""
    column = column_of(left)
    scalar = literal_of(right) if column and operator in get_args(Operator) else None
    if not column or scalar is None or (value := _bound(scalar)) is None:
        return UNKNOWN
    compare = Compare(column, cast(Operator, operator), value)
    if operator == "=" and use_index and isinstance(value, str):
        return AllOf((compare, _holds(column, words.required_by(value))))
    if operator == "=" and use_index and scalar.type == pa.int64():
        return AllOf((compare, _holds(column, words.of_integers(np.array([value])).tolist())))
    return compare


def _search(text: Node, term: str) -> Condition:
    hashes, columns = words.required_by(term), _joined_columns(text)
    return AnyOf(tuple(_holds(column, hashes) for column in columns)) if columns else UNKNOWN


def _joined_columns(text: Node) -> list[str] | None:
    """The columns of text, or of lists of it, that `search` has put together into this."""
    if column := column_of(text):
        return [column]
    inner = text.rex_call_operands()[0] if text.variant_name() == "Cast" else text
    name = function_of(inner)
    if name not in ("concat_ws", "array_to_string"):
        return None
    parts = inner.rex_call_operands()
    separator = literal_of(parts.pop(0 if name == "concat_ws" else -1))
    if separator is None or separator.as_py() != SEPARATOR:
        return None
    found = [_joined_columns(part) for part in parts]
    return None if None in found else [column for part in found for column in part or ()]


def _like(column: str, pattern: pa.Scalar | None) -> Condition:
    """Beside a wildcard a word may go on, so only the words away from one are looked up."""
    if pattern is None:
        return HasValue(column)
    runs = [""]
    for escaped, plain in re.findall(r"\\(.)|(.)", pattern.as_py(), re.DOTALL):
        if plain in ("%", "_") or (escaped and escaped not in "%_\\"):
            runs.append("")
        else:
            runs[-1] += escaped or plain
    hashes = [
        word
        for number, run in enumerate(runs[:MAX_LISTED])
        for word in words.required_by(
            run, starts_word=not number, ends_word=number == len(runs) - 1
        )
    ]
    return _holds(column, hashes)


def _holds(column: str, hashes: list[int]) -> Holds:
    return Holds(column, tuple(hashes[:MAX_WORDS]))


def _bound(scalar: pa.Scalar) -> Bound | None:
    """The literal as the catalog's statistics would hold it."""
    if pa.types.is_timestamp(scalar.type):
        return int(scalar.value) * {"ms": MILLISECOND, "ns": 1}[scalar.type.unit]
    if pa.types.is_date32(scalar.type):
        return int(scalar.value)
    value = scalar.as_py()
    if isinstance(value, float) and math.isnan(value):
        return None
    return value if isinstance(value, Bound) else None
