"""Planning is quadratic in the length of a chain, and a few thousand links overflow the stack."""

from collections import Counter

from sqlglot.tokenizer_core import TokenType

from common.errors import Kind, ServiceError
from querier.engine.sql.sql_text import tokens_of

MAX_AND_OR_TERMS = 2000
MAX_SET_OPERATIONS = 1000

_SET_OPERATIONS = (TokenType.UNION, TokenType.INTERSECT, TokenType.EXCEPT)


def check_length(sql: str) -> None:
    if len(sql) <= 2 * MAX_AND_OR_TERMS:  # It cannot be past either limit.
        return
    seen = Counter(token.token_type for token in tokens_of(sql))
    if seen[TokenType.AND] + seen[TokenType.OR] > MAX_AND_OR_TERMS:
        raise _too_many(f"{MAX_AND_OR_TERMS} AND and OR terms; use IN (...) for a list")
    if sum(seen[kind] for kind in _SET_OPERATIONS) > MAX_SET_OPERATIONS:
        raise _too_many(
            f"{MAX_SET_OPERATIONS} UNION, INTERSECT and EXCEPT; use VALUES for a list of rows"
        )


def _too_many(limit: str) -> ServiceError:
    return ServiceError(Kind.INVALID, f"the query has more than {limit}")
