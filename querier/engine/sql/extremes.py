"""Spell `min` and `max` so that they are right for any float. See `planning.extremes`."""

from collections.abc import Iterator

from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from querier.engine.sql.sql_text import CHANCE, Dialect, Edit, calls_any, edited

_ORDERS = {"min": "ASC", "max": "DESC"}


def by_sorting(sql: str) -> str:
    try:
        tokens = Dialect().tokenize(sql)
    except SqlglotError:
        return sql
    return edited(sql, _edits(sql, tokens))


def _edits(sql: str, tokens: list[Token]) -> Iterator[Edit]:
    """Over a window or a constant they are right. A random argument cannot be written twice."""
    kinds, done = [*(token.token_type for token in tokens), None], 0
    for at, name in enumerate(tokens):
        order = _ORDERS.get(name.text.lower())
        is_named = kinds[at] in (TokenType.VAR, TokenType.IDENTIFIER)
        if at < done or not order or not is_named or kinds[at + 1] is not TokenType.L_PAREN:
            continue
        close = end = _closing(kinds, at + 1)
        if kinds[close + 1 : close + 3] == [TokenType.FILTER, TokenType.L_PAREN]:
            end = _closing(kinds, close + 2)
        first = at + 2 + (kinds[at + 2] in (TokenType.DISTINCT, TokenType.ALL))
        value = sql[tokens[first].start : tokens[close - 1].end + 1]
        is_table = kinds[at - 1] in (TokenType.ALIAS, TokenType.WITH)
        is_right = kinds[end + 1] is TokenType.OVER or kinds[first:close] == [TokenType.NUMBER]
        if not is_table and not is_right and not calls_any(value, CHANCE):
            value, done = by_sorting(value), close
            call = f"first_value({value} ORDER BY {value} {order} NULLS LAST)"
            yield name.start, tokens[close].end + 1, call


def _closing(kinds: list[TokenType | None], at: int) -> int:
    depth = 1
    while depth:
        at += 1
        depth += (kinds[at] is TokenType.L_PAREN) - (kinds[at] is TokenType.R_PAREN)
    return at
