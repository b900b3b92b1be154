"""The history has every query, stays within its bounds, and never gets in a query's way."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from socket import socketpair

import pytest

from common.settings import GIB
from querier.query.messages import LENGTH
from tests.support.access import user_with
from tests.support.api import Api, eventually, ok, refused
from tests.support.deployments import Standalone, running
from tests.support.lifecycle import TIMED, erased, skidway
from tests.support.views import ENDLESS
from tests.support.workload import clear, history, recorded

SECOND_DAY = {"startTime": "2024-01-02T00:00:00Z", "endTime": "2024-01-03T00:00:00Z"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running(Standalone(tmp_path_factory.mktemp("history"))) as own:
        ok(own.api.create("app", TIMED))
        rows = [
            {"t": f"2024-01-0{1 + n % 2}T{n % 24:02}:{n % 59:02}:00Z", "n": n, "kind": f"k{n % 3}"}
            for n in range(12_000)
        ]
        own.api.ingest("app", rows)
        own.api.compact("app")
        yield own


@pytest.fixture
def api(server):
    return server.api


def batches(server):
    return sorted((server.data / ".skidway/history").glob("*"))


def test_an_entry_says_who_asked_what_and_how_it_ran(api):
    reader = user_with(api, "reader", "app")
    clear(api)
    reply = ok(reader.query("SELECT n + 1 AS m FROM app WHERE n < 100", **SECOND_DAY))
    (entry,) = history(api)
    assert (entry["user"], entry["outcome"], entry["answeredFrom"]) == (
        reader.name,
        "ok",
        ["files"],
    )
    assert {key: entry[key] for key in SECOND_DAY} == SECOND_DAY
    assert entry["filesRead"] == int(reply.headers["X-P-Files-Read"]) == 1
    assert entry["filesSkipped"] == int(reply.headers["X-P-Files-Skipped"]) == 1
    assert (entry["rowsScanned"], entry["rowsMatched"]) == ({"app": 6000}, 50)
    assert 0 <= entry["waitedMs"] < entry["durationMs"]
    assert entry["statement"]["sql"] == "SELECT n + ? AS m FROM app WHERE n < ?"
    assert [(n["depth"], n["type"], n["expression"]) for n in entry["statement"]["plan"]] == [
        (0, "Projection", "app.n + ? AS m"),
        (1, "Filter", "app.n < ?"),
        (2, "TableScan", "app.n < ?"),
    ]
    (operators,) = entry["runs"]
    assert operators[0]["outputRows"] == len(reply.json()) == 50
    assert operators[-1]["type"] == "DataSourceExec"
    assert operators[-1]["inputBytes"] > 0
    assert operators[-1]["computeNs"] > 0


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            "SELECT kind, max(n % 5) FROM app GROUP BY 1",
            "groupBy=[app.kind], aggr=[max(app.n % ?)]",
        ),
        ("SELECT n FROM app WHERE kind NOT ILIKE 'x%'", "app.kind NOT ILIKE ?"),
        ("SELECT n FROM app WHERE n IN (1, 3, 5, 7, 9)", "app.n IN (?, ...)"),
        ("SELECT CASE WHEN n > 1 THEN 2 END FROM app", "CASE WHEN app.n > ? THEN ? END"),
        ("SELECT CAST(n AS DOUBLE) AS x FROM app", "CAST(app.n AS Float64) AS x"),
        ("SELECT n FROM app ORDER BY n DESC LIMIT 3", "app.n DESC, fetch=?"),
        ("SELECT a.n FROM app a LEFT JOIN app b ON a.n = b.n", "Left Join: a.n = b.n"),
        (
            "SELECT lag(n, 2) OVER (PARTITION BY kind ORDER BY n) FROM app",
            "lag(app.n, ?) OVER (PARTITION BY app.kind ORDER BY app.n ASC)",
        ),
    ],
)
def test_a_masked_plan_keeps_its_meaning(api, sql, expected):
    assert expected in [node["expression"] for node in recorded(api, sql)["statement"]["plan"]]


def test_a_shortcut_is_named_and_its_rows_are_not_counted_as_scanned(api):
    assert recorded(api, "SELECT count(*) FROM app")["answeredFrom"] == ["manifests"]
    summed = recorded(api, "SELECT kind, count(*) FROM app GROUP BY 1")
    assert (summed["answeredFrom"], summed["filesRead"]) == (["summaries"], 0)
    assert (summed["rowsScanned"], summed["rowsMatched"]) == ({"app": 0}, None)
    first, again = (recorded(api, "SELECT sum(n) FROM app WHERE n % 7 = 1") for _ in range(2))
    assert (first["answeredFrom"], again["answeredFrom"]) == (["files"], ["slices"])
    assert again["statement"] == first["statement"]
    assert again["rowsScanned"]["app"] < first["rowsScanned"]["app"]


def test_a_query_that_fails_is_there_too(api):
    unplanned = recorded(api, 'SELECT * FROM app WHERE kind = "alice"')
    assert (unplanned["outcome"], unplanned["statement"]) == ("invalid", None)
    failed = recorded(api, "SELECT 1 / (n - 5) FROM app")
    assert (failed["outcome"], failed["statement"]["plan"][-1]["table"]) == ("invalid", "app")


def test_a_killed_query_keeps_its_plan(api):
    def is_under_way():
        return [q for q in api.get("/queries") if q["state"] == "running" and q["elapsedMs"] > 2000]

    clear(api)
    with ThreadPoolExecutor(1) as thread:
        reply = thread.submit(api.query, ENDLESS)
        ok(api.http.delete(f"/queries/{eventually(is_under_way)[0]['id']}"))
        refused(reply.result(), 409)
    (entry,) = history(api)
    assert (entry["outcome"], entry["runs"]) == ("killed", [])
    assert "Join" in [node["type"] for node in entry["statement"]["plan"]]


def test_queries_at_once_each_get_their_own_figures(api):
    clear(api)
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda n: api.rows(f"SELECT n FROM app WHERE n < {n}"), range(1, 41)))
    assert sorted(entry["rowsMatched"] for entry in history(api)) == list(range(1, 41))


def test_a_huge_statement_runs_and_is_cut_short(api):
    sql = "SELECT count(*) FROM app WHERE " + " OR ".join(f"n % {n} = 999" for n in range(1, 300))
    entry = recorded(api, sql)
    assert entry["outcome"] == "ok"
    assert max(len(node["expression"]) for node in entry["statement"]["plan"]) <= 4096


def test_only_admins_reach_it(api):
    editor = user_with(api, "editor")
    for path in ("history", "catalog", "advice"):
        refused(editor.http.get(f"/workload/{path}"), 403)
    refused(editor.http.delete("/workload/history"), 403)
    refused(api.http.get("/workload/history", params={"startTime": "soon"}), 400, "startTime")
    refused(api.http.get("/workload/advice", params={"limit": "0"}), 400, "limit")
    refused(api.http.delete("/workload/history", params={"startTime": "1h"}), 400)


def test_neither_a_deleted_value_nor_the_history_is_left_in_a_backup(server, api, tmp_path):
    api.ingest("people", [{"mail": "alice@example.com"}])
    assert erased(api, "people", "mail = 'alice@example.com'") == 1
    entries = str(history(api, literals="true"))
    assert "people.mail = ?" in entries
    assert "alice" not in entries
    assert skidway("backup", server.data, tmp_path / "copy", cwd=tmp_path).returncode == 0
    assert skidway("restore", tmp_path / "copy", tmp_path / "new", cwd=tmp_path).returncode == 0
    assert batches(server)
    assert not (tmp_path / "new/.skidway/history").exists()


def test_a_store_that_refuses_it_fails_no_query_and_loses_nothing(server, api):
    clear(api)
    obstacle = server.data / ".skidway/history"
    obstacle.write_text("")
    assert api.count("app") == 12_000
    refused(api.http.get("/workload/history"), 503)
    assert api.count("app") == 12_000
    obstacle.unlink()
    assert len(history(api)) == 2


def test_a_damaged_batch_is_left_out(server, api):
    recorded(api, "SELECT 1")
    batches(server)[0].write_bytes(b"nonsense")
    api.count("app")
    assert [entry["statement"]["sql"] for entry in history(api)] == ['SELECT count(*) FROM "app"']


def test_it_keeps_the_newest_within_each_bound(start_server):
    server = start_server(P_QUERY_HISTORY_COUNT="16", P_QUERY_HISTORY_INTERVAL="0.1")
    for n in range(40):
        server.api.rows(f"SELECT 1 AS c{n}")
    kept = [entry["statement"]["sql"] for entry in history(server.api)]
    assert len(kept) in (15, 16)
    assert kept == [f"SELECT ? AS c{n}" for n in range(40 - len(kept), 40)]

    def restart(**settings):
        server.stop()
        server.env |= settings
        server.start()

    restart(P_QUERY_HISTORY_BYTES="2000")
    assert 0 < len(history(server.api)) < len(kept)
    assert sum(path.stat().st_size for path in batches(server)) <= 2000
    restart(P_QUERY_HISTORY_AGE="0.5", P_QUERY_HISTORY_COUNT="0")
    eventually(lambda: not batches(server))
    assert server.api.rows("SELECT 1 AS n") == [{"n": 1}]
    assert history(server.api) == []


def test_old_entries_leave_by_themselves(start_server):
    server = start_server(P_QUERY_HISTORY_AGE="3", P_QUERY_HISTORY_INTERVAL="0.1")
    server.api.rows("SELECT 1")
    eventually(lambda: batches(server))
    eventually(lambda: not batches(server))


def test_it_covers_every_query_node_and_outlives_them(start_cluster):
    cluster = start_cluster(P_QUERY_HISTORY_INTERVAL="3600")
    second = cluster.another(cluster.querier).start()
    cluster.api.rows("SELECT 1 AS here")
    Api(second.url).rows("SELECT 1 AS there")
    assert len({entry["node"] for entry in history(cluster.api)}) == 2
    Api(second.url).rows("SELECT 1 AS last")
    second.stop()
    assert history(cluster.api)[-1]["statement"]["sql"] == "SELECT ? AS last"
    second.start().kill()
    reply = ok(cluster.api.http.get("/workload/history"))
    assert len(reply.text.splitlines()) == 3
    assert reply.headers["X-P-Incomplete"]


def test_a_worker_whose_server_dies_as_it_starts_leaves_quietly(tmp_path):
    ours, theirs = socketpair()
    (scratch := tmp_path / "scratch").mkdir()
    with ours:
        ours.sendall(LENGTH.pack(100) + b"cut short")
    with theirs:
        command = [sys.executable, "-m", "querier.engine", str(theirs.fileno()), str(GIB), scratch]
        ended = subprocess.run(
            command, input=b"", capture_output=True, pass_fds=[theirs.fileno()], check=False
        )
    assert (ended.returncode, ended.stderr, scratch.exists()) == (0, b"", False)
