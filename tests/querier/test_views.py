"""A view answers as its SQL would, as fast, and grants nothing."""

import pytest

from tests.support.access import reader_of
from tests.support.api import Api, ok, refused, unordered
from tests.support.days import ask, fill
from tests.support.deployments import Standalone, running
from tests.support.views import put_view, view


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with running(Standalone(tmp_path_factory.mktemp("views"))) as server:
        api = server.api
        api.ingest("app", [{"n": 1, "httpStatus": "-"}, {"n": 2, "httpStatus": "503", "m": "a b"}])
        api.ingest("pay", {"n": 2, "card_number": "4111"})
        api.ingest("MixedCase", {"n": 7, "card_number": "5500"})
        fill(api, "logs")
        yield server


@pytest.fixture(scope="module")
def api(team):
    return team.api


def test_a_view_is_defined_listed_replaced_and_deleted(api):
    made = ok(api.http.put("/views/Big", json={"query": "SELECT n FROM app;", "description": "d"}))
    assert made.json() == api.get("/views/big")
    assert made.json() in api.get("/views")
    shown = {key: made.json()[key] for key in ("name", "author", "description", "streams")}
    assert shown == {"name": "Big", "author": "admin", "description": "d", "streams": ["app"]}
    for spelling in ("big", "BIG", '"Big"', "public.big"):
        assert api.column(f"SELECT sum(n) FROM {spelling}") == [3]
    view(api, "big", "SELECT n FROM app WHERE n > 1 -- a comment")
    assert api.column("SELECT sum(n) FROM big") == [2]
    assert api.get("/views/big")["created"] == made.json()["created"]
    ok(api.http.delete("/views/big"))
    refused(api.query("SELECT sum(n) FROM big"), 400, "does not exist")
    refused(api.http.delete("/views/big"), 404)


@pytest.mark.parametrize(
    "inner",
    [
        "SELECT * FROM app",
        "SELECT httpStatus, n, m FROM app WHERE n > 0",
        "SELECT DISTINCT * FROM app",
        "SELECT a.* FROM app a JOIN pay USING (n)",
        "WITH pay AS (SELECT * FROM app) SELECT * FROM pay",
        "SELECT * FROM app UNION ALL SELECT * FROM app",
        "SELECT * FROM app ORDER BY n DESC LIMIT 1",
        "SELECT * FROM app WHERE search(m, 'b') AND p_timestamp < now()",
    ],
)
def test_it_answers_as_a_subquery_would(api, inner):
    view(api, "v", inner)
    for outer in [
        "SELECT * FROM {}",
        "SELECT count(*) AS c, max(n) AS m FROM {}",
        "SELECT n FROM {} WHERE httpstatus >= 500",
        "SELECT n FROM {} WHERE search('a')",
        "SELECT x.n FROM {} x JOIN pay ON x.n = pay.n",
    ]:
        wanted = api.rows(outer.format(f"({inner})"))
        assert wanted
        assert unordered(api.rows(outer.format("v"))) == unordered(wanted)


def test_names_around_a_view_do_not_reach_into_it(api):
    view(api, "inner_view", "WITH t AS (SELECT n FROM app) SELECT sum(n) AS s FROM t")
    view(api, "outer_view", "WITH t AS (SELECT s + 1 AS s FROM inner_view) SELECT s FROM t")
    ctes = "WITH app AS (SELECT 50 AS n), t AS (SELECT 60), inner_view AS (SELECT 70 AS s)"
    assert api.column(f"{ctes} SELECT s FROM outer_view") == [4]
    assert api.column(f"{ctes} SELECT s FROM inner_view") == [70]


@pytest.mark.parametrize(
    "clauses",
    [
        "count(*), sum(n) FROM {} {}",
        "level, count(*) FROM {} {} GROUP BY 1",
    ],
)
def test_shortcuts_and_the_range_reach_through_views(api, clauses):
    view(api, "bees", "SELECT * FROM logs WHERE level = 'b'")
    view(api, "few_columns", "SELECT t, n, level FROM bees")
    direct = ask(api, "SELECT " + clauses.format("logs", "WHERE level = 'b'"), (12, 132))
    assert direct[1] == 0
    assert ask(api, "SELECT " + clauses.format("few_columns", ""), (12, 132)) == direct


def test_the_newest_rows_of_a_view_stop_early(api):
    view(api, "renamed", "SELECT t AS at, n + 1 AS number FROM logs")
    assert ask(api, "SELECT number FROM renamed ORDER BY at DESC LIMIT 1") == ([(25_920,)], 1)


def test_words_prune_and_slices_are_kept_until_the_view_changes(api):
    view(api, "word", "SELECT * FROM logs WHERE search(m, 'w5')")
    assert ask(api, "SELECT n FROM word") == ([(5,)], 1)
    sql = "SELECT count(*) FROM ending"
    for digit in "77", "8":
        view(api, "ending", f"SELECT * FROM logs WHERE m LIKE '%{digit}'")
        wanted = [(sum(str(n).endswith(digit) for n in range(25_920)),)]
        assert ask(api, sql) == (wanted, 6)
        answer, files_read = ask(api, sql)
        assert answer == wanted
        assert files_read < 6


def test_a_view_follows_the_clock_and_new_columns(api):
    api.ingest("growing", {"n": 1})
    view(api, "so_far", "SELECT * FROM growing WHERE p_timestamp <= now()")
    assert api.count("so_far") == 1
    api.ingest("growing", {"n": 2})
    assert api.count("so_far") == 2
    api.ingest("growing", {"n": 3, "later": True})
    assert api.column("SELECT later FROM so_far ORDER BY n") == [None, None, True]


@pytest.mark.parametrize(
    ("name", "sql", "status", "phrase"),
    [
        ("bad", "SELECT nothing FROM app", 400, "nothing"),
        ("bad", "SELECT * FROM nowhere", 400, "'nowhere' does not exist"),
        ("bad", "SELECT * FROM bad", 400, "'bad' does not exist"),
        ("bad", "EXPLAIN SELECT 1", 400, "one SELECT"),
        ("bad", "SELECT 1; SELECT 2", 400, "single"),
        ("bad", "SELECT 1 AS n INTO t", 400, "read-only"),
        ("bad", " ", 400, "query"),
        ("bad", "SELECT " + "1" * 70_000, 400, "query"),
        ("a.b", "SELECT 1", 400, "cannot name a view"),
        ("PMETA", "SELECT 1", 400, "cannot name a view"),
        ("range", "SELECT 1", 400, "cannot name a view"),
        ("APP", "SELECT 1", 409, "taken"),
        ("mixedcase", "SELECT 1", 409, "taken"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_view_is_refused(api, name, sql, status, phrase):
    refused(put_view(api, name, sql), status, phrase)
    refused(api.http.get(f"/views/{name}"), 404)


def test_no_cycles_no_holes_and_no_endless_nesting(api):
    view(api, "d1", "SELECT n FROM app")
    for depth in range(2, 17):
        view(api, f"d{depth}", f"SELECT n FROM d{depth - 1}")
    refused(put_view(api, "d17", "SELECT n FROM d16"), 400, "16 deep")
    refused(put_view(api, "d1", f"SELECT n FROM {view(api, 'd0', 'SELECT 1 AS n')}"), 400, "deep")
    refused(put_view(api, "d1", "SELECT n FROM d3"), 400, "cannot read itself", "d3 reads d2")
    refused(put_view(api, "d1", "SELECT n FROM d1"), 400, "cannot read itself")
    refused(api.http.delete("/views/d1"), 409, "'d2'")
    assert api.column("SELECT sum(n) FROM d16") == [3]
    view(api, "d1", "SELECT n AS other FROM app")
    refused(api.query("SELECT sum(n) FROM d16"), 400, "in view 'd2'")


def test_a_statement_of_endless_names_is_refused(api):
    tables = ", ".join(f"t{number}" for number in range(1001))
    refused(api.query(f"SELECT 1 FROM {tables}"), 400, "at most 1000")


def test_a_stream_takes_its_name_from_a_view(api):
    assert api.column(f"SELECT n FROM {view(api, 'later', 'SELECT 1 AS n')}") == [1]
    api.ingest("later", {"n": 2})
    assert api.column("SELECT n FROM later") == [2]


FORBIDDEN = [
    "SELECT * FROM {}",
    "SELECT wrong FROM {} LIMIT 0",
    "EXPLAIN SELECT * FROM app JOIN {} USING (n)",
    "DESCRIBE {}",
    "SELECT n FROM app WHERE n IN (SELECT n FROM public.{})",
    "WITH {0} AS (SELECT * FROM {0}) SELECT * FROM {0}",
    "SELECT * FROM (WITH {0} AS (SELECT 1) SELECT * FROM {0}) x, {0}",
]


@pytest.mark.parametrize("sql", FORBIDDEN)
def test_what_may_not_be_read_is_a_403_whether_or_not_it_exists(team, api, sql):
    view(api, "cards", "SELECT * FROM pay")
    view(api, "cards_too", "SELECT app.n, card_number FROM app, cards")
    reader = reader_of(team.api, "app")
    for table in ("pay", "PAY", "mixedcase", "absent", "cards", "cards_too"):
        api.query(sql.format(table))  # Whatever is remembered of this must not show.
        reply = reader.query(sql.format(table))
        wanted = f"'{reader.name}' may not query on stream '{table.lower()}'\n"
        assert (reply.status_code, reply.text) == (403, wanted)


def test_what_only_looks_like_a_stream_needs_no_grant(team):
    reader = reader_of(team.api, "MixedCase")
    assert reader.column("WITH pay AS (SELECT 1 AS n) SELECT n FROM pay") == [1]
    assert reader.column("SELECT count(*) FROM range(3), generate_series(1, 2)") == [6]
    assert reader.column("SELECT n FROM MixedCase") == [7]


def test_views_are_seen_by_readers_of_their_streams_and_changed_by_their_owners(team, api):
    ann, bob = reader_of(team.api, "app"), reader_of(team.api, "app", "pay")
    view(bob, "shared", "SELECT n FROM app")
    view(ann, "on_top", "SELECT n FROM shared")
    assert ann.count("on_top") == 2
    refused(put_view(ann, "shared", "SELECT 1"), 403, bob.name)
    refused(ann.http.delete("/views/shared"), 403)
    refused(put_view(ann, "peek", "SELECT * FROM pay"), 403)

    view(api, "shared", "SELECT n FROM pay")
    assert api.get("/views/shared")["author"] == bob.name
    assert bob.count("on_top") == 1
    refused(ann.query('SELECT count(*) FROM "on_top"'), 403, "'on_top'")
    assert not {"shared", "on_top"} & {each["name"] for each in ann.get("/views")}
    refused(ann.http.get("/views/shared"), 404)
    refused(put_view(ann, "shared", "SELECT 1"), 409, "taken")


def test_views_outlast_a_restart(team, api):
    view(api, "lasting", "SELECT 5 AS n")
    team.stop()
    assert Api(team.start().url).column("SELECT n FROM lasting") == [5]
