"""Adapt a statement to streams whose columns come from JSON.

Some things that people expect are not SQL: an unquoted name finds a column in any letter case, a
text column compared with a number is compared as a number, and `search` finds words. sqlglot only
finds the places. The edits are made in the user's own text, and DataFusion alone says what the
statement means.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile

from sqlglot import exp
from sqlglot.errors import ErrorLevel
from sqlglot.optimizer.scope import traverse_scope
from sqlglot.tokenizer_core import Token, TokenType

from common.catalog.schema import Type
from querier.engine.sql import clock, search
from querier.engine.sql.names import NUMBERS, Columns, Names
from querier.engine.sql.sql_text import CHANCE, Dialect, Edit, calls_any, edited
from querier.engine.sql.terms import NO_LIKE
from querier.query.quoting import quoted

_QUERY_STARTS = (TokenType.SELECT, TokenType.WITH)
_COMPARISONS = (
    *(exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE),
    *(exp.NullSafeEQ, exp.NullSafeNEQ, exp.Between, exp.In, exp.Case),
)
_LONG_INTEGER = re.compile(r"\d{16,38}")  # Float64 might round it.
_BACKSLASH = re.compile(r"\\(\\|[xu]\{?0*5c)", re.IGNORECASE)  # In a regular expression.
_TEXTS = (exp.Literal, exp.ByteString, exp.RawString)
_OPENING_QUOTE = re.compile(r"[eE]?'|\$\w*\$")

# A text column as a number. Text that is no number, "NaN" and "inf" included, becomes null.
_AS_FLOAT = "nullif(nullif(nanvl(TRY_CAST({0} AS DOUBLE), NULL), 'inf'::DOUBLE), '-inf'::DOUBLE)"
_AS_DECIMAL = "coalesce(TRY_CAST({0} AS {1}), TRY_CAST(TRY_CAST({0} AS DOUBLE) AS {1}))"  # For 1e3.


class Statement:
    def __init__(self, sql: str, *, is_view: bool = False) -> None:
        self.sql = sql
        # The query is planned twice, and the clock moves on in between.
        self.reads_clock = clock.is_read_by(sql)
        self.is_repeatable = not self.reads_clock and not calls_any(sql, CHANCE)
        self._tree: exp.Expr | None = None
        self._words: set[str] | None = None  # If it can only mean columns that it names.
        with suppress(Exception):  # DataFusion will say what is wrong, if any.
            tokens = Dialect().tokenize(sql)
            if tokens and tokens[0].text.lower() == "explain":
                tokens = list(dropwhile(lambda t: t.token_type not in _QUERY_STARTS, tokens))
            trees = Dialect().parser(error_level=ErrorLevel.IGNORE).parse(tokens, sql)
            self._tree = trees[0] if trees else None
            if self._tree and _names_its_columns(self._tree, tokens, is_view):
                self._words = {token.text.lower() for token in tokens}

    def may_mean(self, column: str) -> bool:
        """Planning takes time for each column, so a wide stream shows only those that count."""
        return self._words is None or column.lower() in self._words

    def adapted_to(self, tables: Columns) -> tuple[str, search.Terms]:
        sql = self.sql
        with suppress(Exception):  # The tree of a faulty statement has holes.
            # Of two edits of one column, the later includes the earlier.
            edits = {end: (start, end, text) for start, end, text in self._edits(tables)}
            sql = edited(sql, edits.values())
        return search.expand(sql)

    def _edits(self, tables: Columns) -> Iterator[Edit]:
        if self._tree is None:
            return
        identifiers = list(self._tree.find_all(exp.Identifier))
        for identifier in identifiers:
            if not identifier.quoted:
                identifier.set("this", identifier.name.lower())
        for number, subquery in enumerate(list(self._tree.find_all(exp.Subquery))):
            if isinstance(subquery.parent, exp.From | exp.Join) and not subquery.alias:
                subquery.set("alias", exp.TableAlias(this=exp.to_identifier(f"#{number}")))
        names = Names(self.sql, traverse_scope(self._tree), tables)
        for identifier in identifiers:
            yield from _respell(identifier, names)
        for comparison in self._tree.find_all(*_COMPARISONS):
            yield from _compare_as_numbers(comparison, names, self.sql)
        for call in filter(_is_search, self._tree.find_all(exp.Anonymous)):
            yield _name_search_target(call, names)
        for test in self._tree.find_all(exp.RegexpLike, exp.RegexpILike):
            yield from _keep_backslashes(test.expression, self.sql)


def _is_search(node: exp.Expr) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() == "search"


def _name_search_target(call: exp.Anonymous, names: Names) -> Edit:
    """Tell `search.expand` what only the names can: which columns, or of which kind."""
    start, end = _span(call, call)
    if len(call.expressions) != 1:
        kind = names.type_of(call.expressions[0]) if call.expressions else None
        kind = Type.TEXT_LIST if kind and kind.item else kind
        return start, end, search.CALLS.get(kind or Type.INT, "search")
    texts = [
        (("" if table.startswith("#") else quoted(table) + ".") + quoted(column.name), column.type)
        for table, column in names.visible_at(call)
        if column.type in (Type.TEXT, Type.TEXT_LIST)
    ]
    return start, end, search.call_over(texts)


def _names_its_columns(tree: exp.Expr, tokens: list[Token], is_view: bool) -> bool:
    kinds = [token.token_type for token in tokens]
    texts = [token.text.lower() for token in tokens]
    stars = [n for n, kind in enumerate(kinds) if kind is TokenType.STAR]
    is_plain = isinstance(tree, exp.Select) and not any(map(tree.args.get, ("group", "order")))
    if is_view and is_plain and texts[:2] == ["select", "*"]:
        del stars[0]  # It only passes columns on, and the view's reader says which count.
    return (
        isinstance(tree, exp.Query)
        and kinds.count(TokenType.FROM) <= kinds.count(TokenType.SELECT)
        and not {TokenType.NATURAL, TokenType.PIPE_GT} & set(kinds)
        and all(texts[n - 2 : n] == ["count", "("] for n in stars)
        and not any(alias.columns for alias in tree.find_all(exp.TableAlias))
        and not any(_is_search(c) and len(c.expressions) == 1 for c in tree.find_all(exp.Anonymous))
    )


def _respell(identifier: exp.Identifier, names: Names) -> Iterator[Edit]:
    parent, role = identifier.parent, identifier.arg_key
    if isinstance(parent, exp.Column) and role == "this":
        found = names.find(identifier, parent.table)
    else:
        found = names.find(identifier) if role == "using" else None
    if found and found.name != identifier.name:
        yield *_span(identifier, identifier), quoted(found.name)


def _compare_as_numbers(comparison: exp.Expr, names: Names, sql: str) -> Iterator[Edit]:
    """DataFusion would compare them as numbers too, but fail at the first text that is not one."""
    operands = list(comparison.iter_expressions())
    if isinstance(comparison, exp.Case):
        cases = [case.this for case in comparison.args["ifs"]]
        operands = [comparison.this, *cases] if comparison.this else []
    typed = [
        (operand, names.type_of(operand))
        for operand in operands
        if not isinstance(operand, exp.Null)
    ]
    texts = [operand.unnest() for operand, kind in typed if kind is Type.TEXT]
    others = {kind for _, kind in typed} - {Type.TEXT}
    columns = [text for text in texts if isinstance(text, exp.Column) and "start" in text.this.meta]
    if not columns or not others or not others <= set(NUMBERS):
        return

    bare = [operand.unnest() for operand in operands]
    bare = [operand.this if isinstance(operand, exp.Neg) else operand for operand in bare]
    long = [n for n in bare if n.is_number and _LONG_INTEGER.fullmatch(n.name)]
    decimal = f"DECIMAL(38, {min([9, *(38 - len(literal.name) for literal in long)])})"
    template = _AS_DECIMAL if long or Type.INT in others else _AS_FLOAT  # Two ids may be one float.
    for literal in long:
        yield *_span(literal, literal), f"CAST('{literal.name}' AS {decimal})"
    for column in columns:
        start, end = _span(column.parts[0], column.this)
        found = names.find(column.this, column.table)
        assert found
        name = sql[start : column.this.meta["start"]] + quoted(found.name)
        yield start, end, " " + template.format(name, decimal)


def _keep_backslashes(pattern: exp.Expr | None, sql: str) -> Iterator[Edit]:
    texts = list(pattern.find_all(*_TEXTS)) if pattern else []
    while isinstance(pattern, exp.Paren | exp.Cast | exp.DPipe):
        pattern = pattern.this
    if isinstance(pattern, _TEXTS) and any(_BACKSLASH.search(text.name) for text in texts):
        quote = _OPENING_QUOTE.match(sql, pattern.meta["start"])
        if quote:
            yield *quote.span(), quote[0] + NO_LIKE


def _span(first: exp.Expr, last: exp.Expr) -> tuple[int, int]:
    return first.meta["start"], last.meta["end"] + 1
