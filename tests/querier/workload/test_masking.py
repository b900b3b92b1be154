"""Secrets are planted as literals of every type, in every clause. None may reach an export."""

import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from querier.engine.history.masking import masked_sql
from tests.support.api import ok
from tests.support.deployments import Standalone, running
from tests.support.views import view
from tests.support.workload import exported, history

# Each value below holds one of these, however DataFusion writes it.
WORD, NUMBER = "zqxj", "73519"
TRACES = [WORD, NUMBER, "7a71786a", "122,113,120", "122, 113, 120", "1987", "5419", "6272", "Tokyo"]
SECRET = re.compile("|".join(TRACES), re.IGNORECASE)

TEXTS = [
    *("'zqxj'", "'it''s zqxj'", "'a\") OR app.n = Utf8(\"zqxj'", "E'a\\'zqxj'", "$$a'zqxj$$"),
    *("$t$zqxj$t$", "'a\\' || 'zqxj'", "'a\nzqxj -- /*'", "'é, mode=zqxj'", "upper('zqxj')"),
    "'zq' || 'xj'",
]
OTHERS = [
    *("73519", "-73519", "73519.25", "7.3519e4", "73519735197351973519735", "73518 + 1"),
    *("X'7a71786a'", "0x7a71786a", "DATE '1987-03-04'", "TIMESTAMP '1987-03-04 05:06:07'"),
    *("TIME '20:25:19.73519'", "INTERVAL '73519 days'", "CAST('73519.5' AS DECIMAL(10, 1))"),
    *("['zqxj', 'b']", "[73519]", "named_struct('zqxj', 73519)", "MAP {'zqxj': 73519}"),
    "TIMESTAMP '1987-03-04 05:06:07' AT TIME ZONE 'Asia/Tokyo'",
    *('DATE "1987-03-04"', 'VARCHAR(9) "zqxj"', 'INT UNSIGNED "73519"'),
]
ANY_VALUE = [
    "SELECT {v}, n FROM app",
    "SELECT * FROM (SELECT {v}, kind FROM app ORDER BY n LIMIT 73519) AS inner_rows",
    "SELECT count({v}), first_value({v} ORDER BY n) FROM app WHERE n > 1",
    "SELECT CASE WHEN n > 1 THEN {v} END FROM app UNION ALL SELECT {v}",
    "SELECT * FROM (VALUES ({v}, 1)) /* zqxj /* nested */ zqxj */ -- zqxj",
    "SELECT lag({v}, 1) OVER (ORDER BY n ROWS 73519 PRECEDING) FROM app",
    "SELECT unnest([{v}]), (SELECT {v}) FROM app",
    "EXPLAIN SELECT {v} FROM app",
]
TEXT_VALUE = [
    "SELECT n FROM app WHERE kind = {v} OR message LIKE {v} OR message ~ 'zqxj+'",
    "SELECT n FROM app WHERE kind IN ({v}, 'a', 'b', 'c', 'zqxj') OFFSET 73519",
    "SELECT kind || {v}, count(*) FILTER (WHERE message > {v}) FROM app GROUP BY 1 ORDER BY 1",
    "SELECT kind || {v}, max(message) FROM app GROUP BY ROLLUP (kind || {v})",
    "SELECT DISTINCT ON (kind || {v}) replace(message, {v}, 'x') FROM app",
    "SELECT a.n FROM app a JOIN app b ON a.kind = b.kind || {v} AND a.n > b.n + 73519",
    "SELECT n FROM app WHERE kind IN (SELECT kind FROM app WHERE message <> {v})",
    "WITH w AS (SELECT json_get(message, {v}) FROM app) SELECT * FROM w",
]
FIXED = [
    "SELECT n /* /*/* */ */ zqxj */ FROM app",
    'SELECT ARRAY<INT> "73519", TEXT[] "zqxj", TIMESTAMP WITH TIME ZONE "1987-03-04" FROM app',
    "SELECT * FROM app WHERE search(message, 'zqxj \"73519 zqxj\"') OR search('zqxj')",
    "SELECT * FROM app ORDER BY message LIMIT 1",  # Its operators quote rows, and files' paths.
    "SELECT * FROM app WHERE p_timestamp > '1987-03-04' AND message > 73519",
    "SELECT * FROM range(73519) LIMIT 1",
    "SELECT unnest(named_struct('zqxj', n)), named_struct('zqxj', n)['zqxj'] FROM app",
    "SELECT p_timestamp AT TIME ZONE 'Asia/Tokyo' FROM app",
    "WITH RECURSIVE r AS (SELECT 73519 AS n UNION ALL SELECT n + 1 FROM r WHERE n < 73519) FROM r",
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """It keeps literals, so that the same checks can show that they would find them."""
    folder = tmp_path_factory.mktemp("masking")
    with running(Standalone(folder, P_QUERY_HISTORY_LITERALS="true")) as own:
        ok(own.api.create("app", {"X-P-Custom-Partition": "kind"}))
        own.api.ingest("app", [{"n": n, "kind": WORD, "message": f"{WORD} {n}"} for n in range(9)])
        own.api.flush("app")
        yield own


def texts_in(value):
    """Measurements are left out, as their digits may spell anything."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in texts_in(item)]
    return [re.sub(r'_(rows|bytes)":\d+', "", value)] if isinstance(value, str) else []


def secrets_in(value):
    return [text for text in texts_in(value) if SECRET.search(text)]


def test_no_literal_reaches_the_history_or_an_export(server, tmp_path):
    api, chance = server.api, random.Random(1)
    pairs = [(form, value) for value in TEXTS + OTHERS for form in chance.sample(ANY_VALUE, 4)]
    pairs += [(form, value) for value in TEXTS for form in chance.sample(TEXT_VALUE, 4)]
    statements = FIXED + [form.format(v=value) for form, value in pairs]
    for number, value in enumerate(TEXTS + OTHERS):
        view(api, f"v{number}", f"SELECT n, {value} FROM app -- {WORD}")
        statements.append(f"SELECT * FROM v{number}")
    replies = {sql: api.query(sql) for sql in statements}
    assert not (refusals := {sql: r.text for sql, r in replies.items() if r.is_error}), str(
        refusals
    )

    masked, literal = history(api), history(api, literals="true")
    assert len(masked) == len(statements)
    for sql, entry, twin in zip(statements, masked, literal, strict=True):
        assert entry["statement"]["plan"], sql
        assert entry["runs"], sql
        assert secrets_in([entry["statement"], entry["runs"]]) == [], sql
        assert secrets_in([twin["statement"], twin["runs"]]), sql
    assert secrets_in([shape["sql"] for shape in api.get("/workload/advice", limit=1000)]) == []

    plain, full = exported(server, tmp_path / "a"), exported(server, tmp_path / "b", "--literals")
    assert len(plain["query-historys"]) == len(statements)
    assert None not in plain["views"]["view_definition"].to_pylist()
    assert secrets_in([table.to_pylist() for table in plain.values()]) == []
    for name in ("views", "query-historys", "query-stats"):
        assert secrets_in(full[name].to_pylist()), name
    assert f"kind={WORD}" in str(full["query-stats"]["node_attributes"].to_pylist())


@given(st.text("ab '\"\\$-/*!`\n\r?é", max_size=12), st.text("ab '\"\\$-/*\n", max_size=6))
def test_no_character_breaks_out_of_a_string(before, after):
    value = (before + WORD + after).replace("'", "''")
    masked = masked_sql(f"SELECT a FROM t WHERE b = '{value}' AND c = '{value}'")
    assert masked in (None, "SELECT a FROM t WHERE b = ? AND c = ?")


@pytest.mark.parametrize(
    ("sql", "masked"),
    [
        ("SELECT a, 5 FROM t GROUP BY 1, 2 LIMIT 3", "SELECT a, ? FROM t GROUP BY 1, 2 LIMIT ?"),
        ("SELECT a FROM t ORDER BY 7 + a, f(a, 7)", "SELECT a FROM t ORDER BY ? + a, f(a, ?)"),
        ("SELECT a = true, a IS NOT TRUE", "SELECT a = ?, a IS NOT TRUE"),
        ('SELECT "a b"\n  IN (1, -2, 3)', 'SELECT "a b" IN (?, ...)'),
        pytest.param("SELECT 'zqxj", None, id="a string with no end"),
        pytest.param("SELECT q'[a' zqxj 'b]'", None, id="quotes that only DataFusion knows"),
        pytest.param("SELECT 1_73519", "SELECT ?", id="a number in groups"),
        pytest.param("SELECT 1 -- a\rzqxj\n", None, id="a comment whose end is in doubt"),
        pytest.param("SELECT 1 AS a#-- zqxj", None, id="a comment that begins in an operator"),
        pytest.param("SELECT '/*/*', '--\r' /* a */ -- /*", "SELECT ?, ?", id="plain comments"),
        pytest.param('SELECT DATE "a", f(b) "c" AS "d"', 'SELECT DATE ?, f(b) "c" AS "d"'),
    ],
)
def test_sql_keeps_its_syntax_or_is_dropped(sql, masked):
    assert masked_sql(sql) == masked
