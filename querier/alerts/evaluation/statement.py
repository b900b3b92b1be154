"""Find which column of a rule's query is its value. The others name the group."""

from contextlib import suppress

import pyarrow as pa
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from common.errors import Kind, ServiceError
from querier.alerts.evaluation.sifting import is_number
from querier.alerts.rules.state import Source
from querier.engine.sql.sql_text import Dialect

MAX_GROUP_COLUMNS = 10

# How the names begin of those of DataFusion's aggregates that sqlglot does not know.
_OTHER_AGGREGATES = ("approx_", "mean", "percentile_", "quantile_", "regr_", "stddev", "var")


def source_of(sql: str, streams: list[str], of_no_rows: pa.Table) -> Source:
    """`of_no_rows` is the query's result over an empty range."""
    schema, tree = of_no_rows.schema, _parsed(sql)
    if not streams:
        raise _invalid("must read a stream")
    if not len(of_no_rows) and tree and not tree.find(exp.Group, exp.Having):
        raise _invalid("needs an aggregate, such as count(*)")
    if len(schema) > MAX_GROUP_COLUMNS + 1:
        raise _invalid(f"may select at most {MAX_GROUP_COLUMNS} columns besides its aggregate")

    selected = tree.selects if isinstance(tree, exp.Query) and not tree.is_star else []
    selected = selected if len(selected) == len(schema) else []
    places = [n for n, column in enumerate(selected) if any(map(_is_aggregate, column.walk()))]
    places = places or [n for n, kind in enumerate(schema.types) if is_number(kind)]
    if len(places) != 1 or not is_number(schema.types[places[0]]):
        raise _invalid("must select exactly one aggregate, a number, and the columns it groups by")

    counts_rows = (
        isinstance(tree, exp.Select)
        and bool(selected)
        and isinstance(selected[places[0]].unalias(), exp.Count)
        and not tree.find(exp.Having, exp.Limit, exp.Offset, exp.Qualify)
    )
    return Source(tuple(sorted(set(streams))), places[0], counts_rows)


def _parsed(sql: str) -> exp.Expr | None:
    with suppress(SqlglotError, RecursionError):
        return Dialect().parse(sql, error_level=ErrorLevel.IGNORE)[0]
    return None


def _is_aggregate(node: exp.Expr) -> bool:
    is_other = isinstance(node, exp.Anonymous) and node.name.lower().startswith(_OTHER_AGGREGATES)
    return is_other or isinstance(node, exp.AggFunc)


def _invalid(problem: str) -> ServiceError:
    return ServiceError(Kind.INVALID, f"query: {problem}")
