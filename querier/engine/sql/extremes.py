"""Spell `min` and `max` so that they are right for any float. See `planning.extremes`."""

from collections.abc import Iterator

from sqlglot.tokenizer_core import Token, TokenType

from querier.engine.sql.sql_text import CHANCE, Edit, calls_any, edited, tokens_of

_ORDERS = {"min": "ASC", "max": "DESC"}


def by_sorting(sql: str) -> str:
    return edited(sql, _edits(sql, tokens_of(sql)))


def _edits(sql: str, tokens: list[Token]) -> Iterator[Edit]:
    """Over a window they are right. A random argument cannot be written twice."""
    kinds = [*(token.token_type for token in tokens), None]
    for at, name in enumerate(tokens):
        order = _ORDERS.get(name.text.lower())
        is_named = kinds[at] in (TokenType.VAR, TokenType.IDENTIFIER)
        if not order or not is_named or kinds[at + 1] is not TokenType.L_PAREN:
            continue
        close = end = _closing(kinds, at + 1)
        if kinds[close + 1 : close + 3] == [TokenType.FILTER, TokenType.L_PAREN]:
            end = _closing(kinds, close + 2)
        first = at + 2 + (kinds[at + 2] in (TokenType.DISTINCT, TokenType.ALL))
        value = sql[tokens[first].start : tokens[close].start]
        is_table = kinds[at - 1] in (TokenType.ALIAS, TokenType.WITH)
        if not is_table and kinds[end + 1] is not TokenType.OVER and not calls_any(value, CHANCE):
            # Without brackets, a number would be taken for a column's position.
            ending = f" ORDER BY ({by_sorting(value)}) {order} NULLS LAST)"
            yield name.start, name.end + 1, "first_value"
            yield tokens[close].start, tokens[close].end + 1, ending


def _closing(kinds: list[TokenType | None], at: int) -> int:
    depth = 1
    while depth:
        at += 1
        depth += (kinds[at] is TokenType.L_PAREN) - (kinds[at] is TokenType.R_PAREN)
    return at
