"""`skidway advise`. Each piece of advice is followed, and must make the query read less."""

import pytest

from tests.support.access import user_with
from tests.support.api import ok
from tests.support.command import on_a_terminal, records, run
from tests.support.deployments import Standalone, running
from tests.support.lifecycle import TIMED, days_ago
from tests.support.views import view
from tests.support.workload import clear, recorded

DAYS, ROWS = 4, 10_000
LIKE = "SELECT n FROM app WHERE message LIKE '%{}%'"
NO_CACHE = {"Cache-Control": "no-cache"}


def fill(api, stream):
    for day in range(DAYS):
        time = days_ago(day + 0.5)
        rows = [
            {"t": time, "n": n, "service": f"s{n % 4}", "message": f"took order{day}x{n} today"}
            for n in range(ROWS)
        ]
        api.ingest(stream, rows)
    api.compact(stream)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running(Standalone(tmp_path_factory.mktemp("advice"))) as own:
        ok(own.api.create("app", TIMED))
        ok(own.api.create("split", TIMED))
        partition = {"X-P-Update-Stream": "true", "X-P-Custom-Partition": "service"}
        ok(own.api.create("split", partition))
        for stream in ("app", "split"):
            fill(own.api, stream)
        yield own


@pytest.fixture
def api(server):
    clear(server.api)
    return server.api


def advice_for(api, sql, callers=()):
    """By its kind and column."""
    clear(api)
    for caller in [api, *callers]:
        ok(caller.query(sql, headers=NO_CACHE))
    (shape,) = api.get("/workload/advice")
    assert bool(shape["remark"]) != bool(shape["advice"])
    return {(advice["kind"], advice["column"]): advice["text"] for advice in shape["advice"]}


def files_read(api, sql):
    return int(ok(api.query(sql, headers=NO_CACHE)).headers["X-P-Files-Read"])


@pytest.mark.parametrize(
    "test", ["message LIKE '%{}%'", "lower(message) LIKE '%{}%'", "regexp_like(message, '{}')"]
)
def test_a_scan_for_a_word_is_sent_to_the_index(api, test):
    slow = "SELECT n FROM app WHERE " + test.format("order2x9999")
    assert 'search("message"' in advice_for(api, slow)["filter", "message"]
    quick = f"{slow} AND search(message, 'order2x9999')"
    assert (files_read(api, slow), files_read(api, quick)) == (DAYS, 1)
    assert api.rows(slow) == api.rows(quick) == [{"n": 9999}]
    assert advice_for(api, quick) == {}


def test_a_range_over_everything_gets_a_bound(api):
    slow = "SELECT max(length(message)) FROM app"
    bound = advice_for(api, slow)["filter", "t"].partition("or add ")[2]
    assert (files_read(api, slow), files_read(api, f"{slow} WHERE {bound}")) == (DAYS, 1)


def test_what_several_callers_ask_gets_a_view(api):
    slow = "SELECT max(length(message)) FROM app"
    text = advice_for(api, slow, [user_with(api, "reader", "app")])["view", "t"]
    recent = view(api, "recent", text.partition("a view: ")[2])
    assert files_read(api, slow.replace("app", recent)) == 1


def test_a_bound_that_cannot_prune_is_named(api):
    slow = f"SELECT message FROM app WHERE to_unixtime(t) > to_unixtime('{days_ago(1)}') AND n = 1"
    assert "itself" in advice_for(api, slow)["filter", "t"]
    assert files_read(api, slow) == DAYS


def test_a_clock_that_stops_pruning_is_named(api):
    slow = "SELECT now() - t FROM app WHERE search(message, 'order2x9999')"
    assert list(advice_for(api, slow)) == [("filter", None)]
    assert (files_read(api, slow), files_read(api, slow.replace("now() - ", ""))) == (DAYS, 1)


def test_a_filter_on_few_values_gets_a_partition(api):
    sql = "SELECT max(length(message)) FROM {} WHERE service = 's1'"
    text = advice_for(api, sql.format("app"))["partition", "service"]
    assert "has 4 values" in text
    assert "X-P-Custom-Partition: service." in text
    before, after = (recorded(api, sql.format(s), headers=NO_CACHE) for s in ("app", "split"))
    assert before["rowsScanned"]["app"] == 4 * after["rowsScanned"]["split"]
    assert (before["filesSkipped"], after["filesSkipped"]) == (0, 3 * DAYS)


def test_a_scan_of_all_partitions_gets_a_view(api):
    slow = "SELECT max(length(message)) FROM split"
    text = advice_for(api, slow)["view", "service"]
    own = view(api, "own", text.partition("says so: ")[2].replace("...", "s1"))
    assert (files_read(api, slow), files_read(api, slow.replace("split", own))) == (4 * DAYS, DAYS)


def test_a_filtered_count_is_sent_to_the_summaries(api):
    slow = "SELECT count(*) FILTER (WHERE service = 's1') FROM app"
    assert "sum(CASE" in advice_for(api, slow)["filter", None]
    quick = "SELECT sum(CASE WHEN service = 's1' THEN 1 ELSE 0 END) FROM app"
    assert (files_read(api, slow), files_read(api, quick)) == (DAYS, 0)
    assert api.column(slow) == api.column(quick)


@pytest.mark.parametrize(
    "test",
    [
        pytest.param("message LIKE '%today%'", id="a word that is everywhere"),
        pytest.param("message NOT LIKE '%today%'", id="a negation"),
        pytest.param("message ~ '9{5}'", id="a pattern that is no word"),
        pytest.param("n = 7", id="too many values for a partition"),
        pytest.param("service IN ('s0', 's1', 's2')", id="most of the partitions"),
    ],
)
def test_there_is_no_advice_where_none_would_help(api, test):
    sql = f"SELECT max(message) FROM app WHERE {test} AND t > now() - INTERVAL '9 days'"
    assert advice_for(api, sql) == {}
    assert api.get("/workload/advice")[0]["rowsScanned"] == DAYS * ROWS


def test_the_command_ranks_shapes_by_their_cost(server, api):
    assert "no queries" in run(server, "advise")[1]
    for n in range(40):
        api.rows(LIKE.format(f"order1x{n}999"))
    api.rows('SELECT count(*) AS "\x1b[2J" FROM app')
    first, second = records(server, "advise")
    assert (first["sql"], first["runs"]) == ("SELECT n FROM app WHERE message LIKE ?", 40)
    assert first["totalMs"] > second["totalMs"]
    assert (first["filesRead"], first["advice"][0]["column"]) == (DAYS, "message")
    assert records(server, "advise", "-n", "1") == [first]
    screen = "\n".join(on_a_terminal(server, "advise"))
    assert screen.startswith("1. SELECT n FROM app WHERE message LIKE ?")
    assert "No advice. It reads few rows already." in screen
    assert "\x1b" not in screen
