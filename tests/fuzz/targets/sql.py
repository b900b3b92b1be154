"""Filters, searches and the edits that we make in SQL. DataFusion says what each one means."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
from datafusion import SessionConfig, SessionContext

from common.catalog.schema import Column, StreamConfig, Type
from querier.engine.errors import is_syntax_error
from querier.engine.planning.planner import Planner, read_only
from querier.engine.sql import clock, search, terms
from querier.engine.sql.chains import check_length
from querier.engine.sql.names import columns_of_stream
from querier.engine.sql.statement import Statement
from querier.explore.filters import checked_filter
from querier.explore.scope import Scope
from querier.explore.searchbox.translation import SearchRequest, translate
from querier.query.quoting import literal
from tests.fuzz.engine import Target
from tests.fuzz.mutation import encoded, on_text
from tests.support.protocols import NANOS

COLUMNS = {
    "p_timestamp": (Type.TIME_MS, [0, 1, 2]),
    "m": (Type.TEXT, ["Disk full: it's 5", "now() search(m, 'é')", None]),
    "Code": (Type.TEXT, ["200", "404", "503"]),
    "n": (Type.INT, [1, 2, None]),
    "f": (Type.FLOAT, [0.5, None, -1.0]),
    "ok": (Type.BOOL, [True, False, None]),
    "tags": (Type.TEXT_LIST, [["a", "b"], [], None]),
}
SCHEMA = tuple(Column(name, kind, (name,)) for name, (kind, _) in COLUMNS.items())
ASKED_CHARS = 1000  # DataFusion's own speed and depth are not on trial. A worker has limits for it.


@cache
def context():
    made = SessionContext(SessionConfig().with_target_partitions(1))
    arrays = {name: pa.array(values, kind.arrow) for name, (kind, values) in COLUMNS.items()}
    made.register_record_batches("t", [[pa.record_batch(arrays)]])
    return made


@cache
def planner():
    return Planner(Path("/nonexistent"))


def adapted(sql):
    return Statement(sql).adapted_to({"t": columns_of_stream(SCHEMA)})[0]


def answer(sql):
    table = read_only(context(), sql).to_arrow_table()
    return sorted(map(repr, zip(*(column.to_pylist() for column in table.columns), strict=True)))


def filters(text):
    """No filter reads another table, or gets past the condition beside it."""
    term = checked_filter(text)
    if not term or len(term) > ASKED_CHARS:
        return False
    sql = f"SELECT n FROM t WHERE {term} AND n = 77"
    try:
        tables, found = planner().find_tables(sql, NANOS).tables, []
    except Exception as error:
        assert is_syntax_error(error)  # noqa: PT017
        return False
    with suppress(Exception):
        found = answer(sql)
    assert set(tables) <= {"t"}
    assert not found
    return True


def translated(text, schema=SCHEMA):
    head = SimpleNamespace(name="t", schema=schema, config=StreamConfig())
    return translate(Scope(None, None, head, "", NANOS, False, False), SearchRequest(text))


def searchbox(text):
    """Every search that is taken is a filter that runs, and its negation finds the other rows."""
    condition = translated(text).filter
    if not condition or len(condition) > ASKED_CHARS:
        return False
    try:
        term = checked_filter(condition)
    except Exception as error:
        raise AssertionError(condition) from error
    where = "SELECT p_timestamp FROM t WHERE " + term
    assert len(answer(adapted(where)) + answer(adapted(where + " IS NOT TRUE"))) == 3
    return True


def search_terms(text):
    """Any words run, and a text is found by a search for all of it."""
    if len(text) > 200:
        return search.expand(f"search(m, {literal(text)})")
    text, whole = literal(text), literal(terms.as_term(text.replace(search.SEPARATOR, " ")))
    held = text.replace(search.SEPARATOR, " ")
    sql = f"SELECT search({held}, {whole}) AS a, search(m, {text}) IS NULL AS b FROM t LIMIT 1"
    assert answer(adapted(sql)) == ["(True, False)"]
    return True


def rewriting(sql):
    """A statement that DataFusion answers as it stands gets the same answer after our edits."""
    check_length(sql)
    edited = adapted(clock.stopped(sql, NANOS))
    try:
        expected = answer(sql) if len(sql) <= ASKED_CHARS else None
    except Exception:
        return False
    if expected is None or expected != answer(sql) or sql.lstrip().lower().startswith("explain"):
        return False  # It tells the time, or shows the text.
    try:
        assert answer(edited) == expected
    except Exception as error:  # Bad arithmetic may have been passed over only by a short cut.
        if not re.search("Compute error|Divide by zero|overflow", str(error)):
            raise
    return True


def vary_words(random, data):
    words = data.split(b" ")
    at = random.randrange(len(words))
    words[at : at + random.randrange(2)] = random.choices(WORDS, k=random.randrange(3))
    return b" ".join(words)


WORDS = b"SELECT FROM WHERE AND OR NOT IN AS UNION JOIN WITH VALUES TABLE EXISTS t t. u".split()
WORDS += b"( ) , * = < - ' \" ` $$ -- /* */ ; :: E' [ ] 1 1e1 9007199254740993".split()
WORDS += encoded(
    *(
        "\n",
        "'é'",
        '"Code"',
        "code",
        "M",
        "n",
        "now()",
        "current_timestamp",
        "search(",
        "search('a')",
    ),
    *("(FROM u)", "/* now() */", "'now()'", "OR true", ") OR (", "AND n = 1", "AND N > 0"),
)
FILTERS = encoded(
    "n >= 1 AND ( m LIKE '%it''s%' OR \"Code\" IN ( '200' , '404' ) )",
    "extract( year FROM p_timestamp ) = 1970 OR tags [ 1 ] = 'select' OR NOT ok",
)
SEARCHES = encoded(
    'disk "it\'s 5" -full',
    "n:>=1 AND (code:404 OR NOT tags:a) f<1e3",
    'm:di*k ok=true p_timestamp>2026-03-04 code!=200 "m":* http://a/(b) Code>300',
)
SIGNS = b"( ) \" \\ * : - = != > OR AND NOT n: f> m: tags: ok: code< 1 .5 e9 '".split()
STATEMENTS = encoded(
    "SELECT m , n FROM t WHERE \"Code\" > 300 AND p_timestamp < now() - INTERVAL '1 day'",
    "WITH u AS ( SELECT 'é' AS a , N FROM t ) SELECT a , count(*) FROM u GROUP BY a ORDER BY 2",
    "SELECT t.n , b.\"Code\" FROM t JOIN ( SELECT * FROM t ) b USING ( n ) WHERE t.m <> 'now()'",
    'SELECT CASE "Code" WHEN 200 THEN 1 END FROM t WHERE "Code" IN ( 404 , 9007199254740993 )',
    "SELECT code FROM t WHERE search( m , 'disk -\"a b\"' ) OR search('é') OR search( tags , 'a' )",
)
TERMS = encoded('disk -full "a \\" b"', "it's 50% [a-z]+ \\b", "İstanbul ǅ 東京 _x_")
TARGETS = {
    "filters": Target(on_text(filters), FILTERS, WORDS, vary_words, quick=400),
    "searchbox": Target(on_text(searchbox), SEARCHES, SIGNS, quick=120, largest=4096),
    "search": Target(on_text(search_terms), TERMS, SIGNS, quick=80, largest=4096),
    "rewriting": Target(on_text(rewriting), STATEMENTS, WORDS, vary_words, quick=150, largest=9000),
}
