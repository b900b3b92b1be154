"""Adapt a statement to streams whose columns come from JSON.

Two things that people expect are not SQL: an unquoted name finds a column in any letter case, and
a text column compared with a number is compared as a number. sqlglot only finds the places. The
edits are made in the user's own text, and DataFusion alone says what the statement means.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from common.catalog.schema import Schema, Type
from common.errors import Kind, ServiceError

# Planning is quadratic in the length of a chain, and a few thousand terms overflow the stack.
MAX_AND_OR_TERMS = 2000

_EXPLAIN = re.compile(r"\s*explain(\s+(analyze|verbose))*\b", re.IGNORECASE)
_CLOCK = re.compile(r"\b(now|today|current_(date|time|timestamp))\b", re.IGNORECASE)
_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between, exp.In)
_NULL_SAFE = (exp.NullSafeEQ, exp.NullSafeNEQ)
_LONG_INTEGER = re.compile(r"\d{16,38}")  # Float64 might round it.

_Edit = tuple[int, int, str]  # Replace the text from start to end.


class _Dialect(sqlglot.Dialect):
    class Tokenizer(sqlglot.Tokenizer):
        IDENTIFIERS = ['"', "`"]  # noqa: RUF012


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Statement:
    def __init__(self, sql: str) -> None:
        self._sql = sql
        # The query is planned twice, and the clock moves on in between.
        self.reads_clock = bool(_CLOCK.search(sql))
        self._tree: exp.Expr | None = None
        logging.getLogger("sqlglot").disabled = True
        explain = _EXPLAIN.match(sql)
        query = " " * explain.end() + sql[explain.end() :] if explain else sql
        with suppress(SqlglotError, RecursionError):  # DataFusion will say what is wrong, if any.
            tokens = _Dialect().tokenize(query)
            _check_length(tokens)
            trees = _Dialect().parser(error_level=ErrorLevel.IGNORE).parse(tokens, query)
            self._tree = trees[0] if trees else None

    def adapted_to(self, schemas: Iterable[Schema]) -> str:
        if self._tree is None:
            return self._sql
        columns = [column for schema in schemas for column in schema]
        names = _Names(self._tree, {column.name for column in columns})
        texts = {column.name for column in columns if column.type is Type.TEXT}
        numbers = {column.name for column in columns if column.type in (Type.INT, Type.FLOAT)}
        for alias in reversed(list(self._tree.find_all(exp.Alias))):
            for kind in (texts, numbers):
                if names.of_column(alias.this) in kind:
                    kind.add(names.resolve(alias.args["alias"]))
        edits = list(names.edits())
        for comparison in self._tree.find_all(*_COMPARISONS, *_NULL_SAFE):
            edits += _compare_as_numbers(comparison, names, texts, numbers)
        sql = self._sql
        for start, end, text in sorted(edits, reverse=True):
            sql = sql[:start] + text + sql[end:]
        return sql


class _Names:
    """Resolves identifiers. An unquoted one is lower case, unless only another spelling exists."""

    def __init__(self, tree: exp.Expr, columns: set[str]) -> None:
        self._identifiers = [node for node in tree.find_all(exp.Identifier) if _names_column(node)]
        known = columns | {node.name for node in self._identifiers if node.quoted}
        spellings = defaultdict(list)
        for column in columns:
            spellings[column.lower()].append(column)
        self._spellings = {low: found for low, found in spellings.items() if low not in known}

    def resolve(self, identifier: exp.Identifier) -> str:
        if identifier.quoted:
            return identifier.name
        found = self._spellings.get(identifier.name.lower(), [])
        if identifier.name in found:
            return identifier.name
        return found[0] if len(found) == 1 else identifier.name.lower()

    def of_column(self, node: exp.Expr) -> str | None:
        is_plain = isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier)
        return self.resolve(node.this) if is_plain and "start" in node.this.meta else None

    def edits(self) -> Iterator[_Edit]:
        for node in self._identifiers:
            if not node.quoted and (name := self.resolve(node)) != node.name.lower():
                yield node.meta["start"], node.meta["end"] + 1, quoted(name)


def _names_column(node: exp.Identifier) -> bool:
    parent = node.parent
    if "start" not in node.meta or isinstance(parent, exp.Table):
        return False
    if isinstance(parent, exp.TableAlias):
        return node.arg_key == "columns"
    return not isinstance(parent, exp.Column) or node.arg_key == "this"


def _compare_as_numbers(
    comparison: exp.Expr, names: _Names, texts: set[str], numbers: set[str]
) -> Iterator[_Edit]:
    """Text that is no number becomes null, so it matches nothing. DataFusion would fail on it."""
    operands = [operand.unnest() for operand in comparison.iter_expressions()]
    textual = [operand for operand in operands if names.of_column(operand) in texts]
    others = [operand for operand in operands if names.of_column(operand) not in texts]
    if not textual or not others or not all(_is_number(o, names, numbers) for o in others):
        return
    literals = [literal for other in others for literal in other.find_all(exp.Literal)]
    long = [literal for literal in literals if _LONG_INTEGER.fullmatch(literal.name)]
    for literal in long:
        exact = f"CAST('{literal.name}' AS DECIMAL(38))"
        yield literal.meta["start"], literal.meta["end"] + 1, exact
    before, after = (
        (" TRY_CAST(", " AS DECIMAL(38))") if long else (" nanvl(TRY_CAST(", " AS DOUBLE), NULL)")
    )
    for column in textual:
        assert isinstance(column, exp.Column)
        start, end = column.parts[0].meta["start"], column.this.meta["end"] + 1
        yield from [(start, start, before), (end, end, after)]


def _is_number(node: exp.Expr, names: _Names, numbers: set[str]) -> bool:
    if isinstance(node, exp.Neg | exp.Paren | exp.Add | exp.Sub | exp.Mul | exp.Div):
        return all(_is_number(part, names, numbers) for part in node.iter_expressions())
    return node.is_number or names.of_column(node) in numbers


def _check_length(tokens: list[Token]) -> None:
    if (
        sum(token.token_type in (TokenType.AND, TokenType.OR) for token in tokens)
        > MAX_AND_OR_TERMS
    ):
        raise ServiceError(
            Kind.INVALID,
            f"the query has more than {MAX_AND_OR_TERMS} AND and OR terms; use IN (...) for a list",
        )
