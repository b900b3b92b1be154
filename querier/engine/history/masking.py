"""Take the values and comments out of SQL. Where their ends are in doubt, nothing is kept."""

import re

from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from querier.engine.sql.sql_text import Dialect

MASK = "?"

# sqlglot and DataFusion agree about where these comments end, but not about nested ones.
_PLAIN_GAP = re.compile(r"(?:\s|--[^\r\n]*\r?\n|/\*(?![!/])(?:(?!/\*|\*/).)*+\*/)*+", re.DOTALL)
_WORDS_OR_SIGNS = re.compile(r"[^\W\d][\w$ ]*|[^\w\s'\"`]{1,4}")
_RUN = re.compile(r"-?\?(?: ?, ?-?\?)+( ?[)\]])?")
_ORDINAL = re.compile(r"[1-9]\d?")
_BY = (TokenType.GROUP_BY, TokenType.ORDER_BY)
_TYPE_ENDS = {*Dialect.Parser.TYPE_TOKENS, TokenType.VAR, TokenType.R_BRACKET}


def masked_sql(sql: str) -> str | None:
    """A list of values becomes one mask. `GROUP BY 1` and `IS TRUE` hold no values."""
    try:
        tokens = Dialect().tokenize(sql)
    except SqlglotError:
        return None
    if not _has_plain_comments(sql, tokens):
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
            text = MASK if _may_be_type(before) else sql[token.start : token.end + 1]
        elif _is_value(token):
            is_syntax = _is_truth_test(token, before) or (
                in_by[-1] and _is_ordinal(token, before[-1], tokens[number + 1 : number + 2])
            )
            text = token.text if is_syntax else MASK
        else:
            text = token.text if _WORDS_OR_SIGNS.fullmatch(token.text) else MASK
        parts.append(text if touches or not before else f" {text}")
    masked = _RUN.sub(lambda run: f"{MASK}, ...{run[1]}" if run[1] else run[0], "".join(parts))
    return masked or None


def _has_plain_comments(sql: str, tokens: list[Token]) -> bool:
    ends, starts = [0, *(t.end + 1 for t in tokens)], [*(t.start for t in tokens), None]
    text, has_hint = sql + "\n", any(token.token_type is TokenType.HINT for token in tokens)
    gaps = (text[end:start] for end, start in zip(ends, starts, strict=True))
    is_split = any(text[end - 1 : end + 1] in ("--", "/*") for end in ends)  # As in `#--`.
    return not has_hint and not is_split and all(map(_PLAIN_GAP.fullmatch, gaps))


def _may_be_type(before: list[Token]) -> bool:
    """After a type, DataFusion takes double quotes for a value, as in `DATE "2026-03-04"`."""
    match [token.token_type for token in before]:
        case [TokenType.NUMBER, TokenType.R_PAREN] | [TokenType.GT, TokenType.GT]:
            return True
        case [kind, TokenType.GT]:
            return kind in Dialect.Parser.TYPE_TOKENS
        case kinds:
            return bool(kinds) and kinds[-1] in _TYPE_ENDS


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
