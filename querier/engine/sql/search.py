"""`search(column, 'words')` is shorthand for a regular expression a term.

As expressions they run inside DataFusion's scans, and mean the same with or without the word index.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlglot.tokenizer_core import Token, TokenType

from common.catalog.schema import Type
from common.errors import Kind, ServiceError
from querier.engine.sql.sql_text import Edit, edited, tokens_of
from querier.engine.sql.terms import anywhere, whole_words
from querier.query.quoting import literal

MAX_TERMS = 64
MAX_CHARS = 4096

# Between `Statement` and `expand`, a call's name says what it searches.
CALLS = {Type.TEXT: "search_text", Type.TEXT_LIST: "search_list"}
_ALL_CALL = "search_all"

# It lies between the columns or items of one text, and can be in no term.
SEPARATOR = "\x1f"

_TERM = re.compile(r'(-?)(?:"((?:[^"\\]|\\.)*)"(?!\S)|(\S+))', re.DOTALL)
_TEXT_TOKENS = (TokenType.STRING, TokenType.BYTE_STRING, TokenType.HEREDOC_STRING)

Terms = dict[str, str]  # The term that each regular expression stands for.


class _Call(NamedTuple):
    name: Token
    groups: list[list[list[Token]]]  # The arguments in each pair of brackets.
    end: int


def call_over(columns: Sequence[tuple[str, Type | None]]) -> str:
    """What to write for the name in `search('words')`, given the SQL of each text column."""
    texts = [_items(sql) if kind is Type.TEXT_LIST else sql for sql, kind in columns]
    return f"{_ALL_CALL}(concat_ws('{SEPARATOR}', {', '.join(texts or ['NULL'])}))"


def expand(sql: str) -> tuple[str, Terms]:
    terms: Terms = {}
    if "search" not in sql.lower():
        return sql, terms
    return edited(sql, [_expand(call, sql, terms) for call in _calls(tokens_of(sql))]), terms


def _expand(call: _Call, sql: str, terms: Terms) -> Edit:
    arguments = [argument for group in call.groups for argument in group]
    shape = [[token.token_type in _TEXT_TOKENS for token in a] for a in arguments]
    if len(shape) != 2 or not shape[0] or shape[1] != [True]:
        raise _invalid("write search(column, 'words') or search('words'), with the words in quotes")
    target = sql[arguments[0][0].start : arguments[0][-1].end + 1]
    texts = {"search": f"CAST({target} AS VARCHAR)", CALLS[Type.TEXT_LIST]: _items(target)}
    text = texts.get(call.name.text.lower(), f"({target})")
    is_stored = call.name.text == CALLS[Type.TEXT] and len(arguments[0]) <= 3  # As in t.message.
    tests = []
    for term, is_wanted in _parse(arguments[1][0].text):
        pattern = whole_words(term)
        terms[pattern] = term
        test = f"{text} ~ {literal(pattern)}"
        if is_stored and pattern != (plain := anywhere(term)):
            # This is up to twice as fast, and most terms are in so few rows that it decides alone.
            test = f"({text} ~ {literal(plain)}) IS TRUE AND {test}"
        tests.append(f"(({test}) IS {'' if is_wanted else 'NOT '}TRUE)")
    return call.name.start, call.end, f"({' AND '.join(tests) or 'TRUE'})"


def _calls(tokens: list[Token]) -> Iterator[_Call]:
    call, depth, groups_left = None, 0, 0
    for token, following in zip(tokens, tokens[1:] + tokens[-1:], strict=True):
        kind, name = token.token_type, token.text.lower()
        is_name = kind is TokenType.VAR and name in ("search", _ALL_CALL, *CALLS.values())
        if is_name and following.token_type is TokenType.L_PAREN:
            if call:
                raise _invalid("search cannot be given the result of another search")
            call, groups_left = _Call(token, [], 0), 1 + (name == _ALL_CALL)
        elif call:
            depth -= kind in (TokenType.R_PAREN, TokenType.R_BRACKET)
            if depth == 0 and kind is TokenType.L_PAREN:
                call.groups.append([[]])
            elif depth == 0:
                groups_left -= 1
                if not groups_left or following.token_type is not TokenType.L_PAREN:
                    yield call._replace(end=token.end + 1)
                    call = None
            elif depth == 1 and kind is TokenType.COMMA:
                call.groups[-1].append([])
            else:
                call.groups[-1][-1].append(token)
            depth += kind in (TokenType.L_PAREN, TokenType.L_BRACKET)


def _parse(words: str) -> list[tuple[str, bool]]:
    """Each term, and whether the text should hold it."""
    if len(words) > MAX_CHARS:
        raise _invalid(f"search takes up to {MAX_CHARS} characters")
    found = [
        (bare or re.sub(r'\\(["\\])', r"\1", phrase), not minus)
        for minus, phrase, bare in _TERM.findall(words.replace(SEPARATOR, " "))
    ]
    if len(found) > MAX_TERMS:
        raise _invalid(f"search takes up to {MAX_TERMS} terms; put a long run in double quotes")
    return [(term, is_wanted) for term, is_wanted in found if term]


def _items(sql: str) -> str:
    return f"array_to_string({sql}, '{SEPARATOR}')"


def _invalid(message: str) -> ServiceError:
    return ServiceError(Kind.INVALID, message)
