"""Find places in the text of a statement, and edit it there."""

from collections.abc import Collection, Iterable
from itertools import pairwise

from sqlglot.dialects.postgres import Postgres
from sqlglot.errors import SqlglotError
from sqlglot.parsers.postgres import PostgresParser
from sqlglot.tokenizer_core import Token, TokenType

Edit = tuple[int, int, str]  # Replace the text from start to end.

CHANCE = ("rand", "random", "uuid")  # These functions give another value at each call.

_NEED_NO_BRACKETS = (TokenType.CURRENT_DATE, TokenType.CURRENT_TIME, TokenType.CURRENT_TIMESTAMP)


class Dialect(Postgres):
    class Tokenizer(Postgres.Tokenizer):  # type: ignore[misc, name-defined, unused-ignore]
        IDENTIFIERS = ['"', "`"]  # noqa: RUF012
        COMMANDS = set[TokenType]()  # noqa: RUF012 - or EXPLAIN would swallow the query

    class Parser(PostgresParser):
        FUNCTIONS = {k: v for k, v in PostgresParser.FUNCTIONS.items() if k != "SEARCH"}  # noqa: RUF012


def tokens_of(sql: str) -> list[Token]:
    """No tokens if the text cannot be read. DataFusion will then say what is wrong."""
    try:
        return Dialect().tokenize(sql)
    except SqlglotError:
        return []


def calls_any(sql: str, functions: Collection[str]) -> bool:
    """Whether the statement calls one of these, and does not merely quote its name."""
    if not any(name in sql.lower() for name in functions):
        return False
    try:
        tokens = Dialect().tokenize(sql)
    except SqlglotError:
        return True
    return any(
        token.text.lower() in functions
        and (token.token_type in _NEED_NO_BRACKETS or after.token_type is TokenType.L_PAREN)
        for token, after in pairwise(tokens + tokens[-1:])
    )


def edited(sql: str, edits: Iterable[Edit]) -> str:
    pieces, at = [], 0
    for start, end, text in sorted(edits):
        pieces += [sql[at:start], text]
        at = end
    return "".join([*pieces, sql[at:]])
