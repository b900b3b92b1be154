"""Stop the clock for a statement, so that a filter on `now()` can prune as any other does."""

import re

from sqlglot.tokenizer_core import TokenType

from querier.engine.sql.sql_text import calls_any, edited, tokens_of

_FUNCTIONS = ("now", "today", "current_date", "current_time", "current_timestamp")
_NOW = re.compile(r"now\s*\(\s*\)|current_timestamp\b(\s*\(\s*\))?", re.IGNORECASE)
_OTHER_CLAUSES = (TokenType.SELECT, TokenType.GROUP_BY, TokenType.HAVING, TokenType.ORDER_BY)


def is_read_by(sql: str) -> bool:
    return calls_any(sql, _FUNCTIONS)


def stopped(sql: str, now: int) -> str:
    """Only if it is read in WHERE alone: elsewhere the change would show in a column's name."""
    if not is_read_by(sql):
        return sql
    tokens = tokens_of(sql)
    edits, in_where = [], [False]
    for number, token in enumerate(tokens):
        kind = token.token_type
        if kind is TokenType.L_PAREN:
            in_where.append(in_where[-1])
        elif kind is TokenType.R_PAREN and len(in_where) > 1:
            in_where.pop()
        elif kind is TokenType.WHERE:
            in_where[-1] = tokens[number - 1].token_type is not TokenType.L_PAREN  # As in FILTER.
        elif kind in _OTHER_CLAUSES:
            in_where[-1] = False
        elif in_where[-1] and (call := _NOW.match(sql, token.start)):
            edits.append((*call.span(), f"arrow_cast({now}, 'Timestamp(Nanosecond, None)')"))
    changed = edited(sql, edits)
    return sql if is_read_by(changed) else changed
