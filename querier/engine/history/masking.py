"""Take the values and comments out of SQL. Where their ends are in doubt, nothing is kept."""

import re

from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from querier.engine.sql.sql_text import Dialect

MASK = "?"

# sqlglot and DataFusion disagree about where these comments end.
_DISPUTED = re.compile(r"/\*!|--[^\n]*\r(?!\n)")
_WORDS_OR_SIGNS = re.compile(r"[^\W\d][\w$ ]*|[^\w\s'\"`]{1,4}")
_LIST = re.compile(r"-?\?(?: ?, ?-?\?)+(?= ?[)\]])")
_ORDINAL = re.compile(r"[1-9]\d?")
_BY = (TokenType.GROUP_BY, TokenType.ORDER_BY)


def masked_sql(sql: str) -> str | None:
    """A list of values becomes one mask. `GROUP BY 1` and `IS TRUE` hold no values."""
    try:
        tokens = [] if _DISPUTED.search(sql) else Dialect().tokenize(sql)
    except SqlglotError:
        return None
    parts, in_by = [], [False]
    for number, token in enumerate(tokens):
        kind, before = token.token_type, tokens[max(number - 2, 0) : number]
        touches = bool(before) and before[-1].end + 1 >= token.start
        if touches and _are_one_value(before[-1], token):
            return None
        if kind in (TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE):
            in_by.append(False)
        elif kind in (TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE):
            in_by = in_by[:-1] or [False]
        elif kind in (*_BY, TokenType.SELECT, TokenType.LIMIT):
            in_by[-1] = kind in _BY
        if kind is TokenType.IDENTIFIER:
            text = sql[token.start : token.end + 1]
        elif _is_value(token):
            is_syntax = _is_truth_test(token, before) or (
                in_by[-1] and _is_ordinal(token, before[-1], tokens[number + 1 : number + 2])
            )
            text = token.text if is_syntax else MASK
        else:
            text = token.text if _WORDS_OR_SIGNS.fullmatch(token.text) else MASK
        parts.append(text if touches or not before else f" {text}")
    return _LIST.sub(f"{MASK}, ...", "".join(parts)) or None


def _is_value(token: Token) -> bool:
    return token.token_type.name.endswith(("STRING", "NUMBER", "TRUE", "FALSE"))


def _are_one_value(first: Token, second: Token) -> bool:
    """As `q'[it's]'` is to DataFusion, though sqlglot sees a name and then a string."""
    pair = first, second
    return any(map(_is_value, pair)) and any(t.token_type is TokenType.VAR for t in pair)


def _is_truth_test(token: Token, before: list[Token]) -> bool:
    kinds = [each.token_type for each in before]
    follows_is = kinds[-1:] == [TokenType.IS] or kinds == [TokenType.IS, TokenType.NOT]
    return follows_is and token.token_type in (TokenType.TRUE, TokenType.FALSE)


def _is_ordinal(token: Token, previous: Token, following: list[Token]) -> bool:
    ends = ",", ")", ";", "ASC", "DESC", "NULLS", "HAVING", "ORDER BY", "LIMIT", "OFFSET", "UNION"
    return (
        token.token_type is TokenType.NUMBER
        and bool(_ORDINAL.fullmatch(token.text))
        and previous.token_type in (*_BY, TokenType.COMMA)
        and all(each.text.upper() in ends for each in following)
    )
