"""Each shortcut is really taken. That it changes no answer is for test_proof.py to show."""

import shutil

import pytest

from tests.support.api import eventually, ok
from tests.support.days import DAYS, NO_CACHE, ROWS_A_DAY, ask, fill


@pytest.fixture(scope="module")
def logs(api, new_stream):
    fill(api, stream := new_stream())
    return stream


def test_manifests_count_and_bound(api, stream):
    for n, zone in enumerate("aab"):
        api.ingest(stream, [{"n": n, "zone": zone}, {"zone": zone}])
        api.flush(stream)
    sql = f"SELECT zone, count(*), count(n), min(n), max(n) FROM {stream} GROUP BY 1 ORDER BY 1"
    assert ask(api, sql, (0, 10**6)) == ([("a", 4, 2, 0, 1), ("b", 2, 1, 2, 2)], 0)


def test_summaries_leave_only_part_minutes_to_read(api, logs):
    sql = f"SELECT count(*), sum(n) FROM {logs} WHERE level = 'b'"
    assert ask(api, sql, (12, 60)) == ([(2880, sum(range(2160, 10800, 3)))], 0)
    assert ask(api, sql, (12.001, 60)) == ([(2878, sum(range(2166, 10800, 3)))], 1)


def test_bounds_in_the_statement_work_as_the_range_does(api, logs):
    sql = f"SELECT count(*) FROM {logs} WHERE t >= '2026-01-02 12:00:00' AND t < now()"
    assert ask(api, sql) == ([(ROWS_A_DAY * 4.5,)], 0)


@pytest.mark.parametrize(
    ("clauses", "answer", "files"),
    [
        ("ORDER BY t DESC LIMIT 1", DAYS * ROWS_A_DAY - 1, 1),
        ("ORDER BY t, m LIMIT 1 OFFSET 5", 5, 1),
        ("WHERE n % 100000 = 3 ORDER BY t DESC LIMIT 1", 3, DAYS),
        ("ORDER BY n DESC LIMIT 1", DAYS * ROWS_A_DAY - 1, DAYS),
    ],
)
def test_the_newest_rows_stop_early(api, logs, clauses, answer, files):
    assert ask(api, f"SELECT n FROM {logs} {clauses}") == ([(answer,)], files)


def test_a_limit_with_no_order_stops_early_too(api, logs):
    rows, files = ask(api, f"SELECT n FROM {logs} LIMIT 10")
    assert (len(set(rows)), files) == (10, 1)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT level, count(*), avg(n) FROM {} WHERE m ~ '7$' GROUP BY 1 ORDER BY 1",
        "SELECT date_bin(INTERVAL '6 hours', t), median(n) FROM {} GROUP BY 1 ORDER BY 1",
    ],
)
def test_a_sliding_window_reads_only_its_edges(api, logs, query):
    sql = query.format(logs)
    assert ask(api, sql, (3.3, 130.3))[1] == DAYS
    fresh, files = ask(api, sql, (4.4, 131.4), NO_CACHE)
    assert files == DAYS
    assert ask(api, sql, (4.4, 131.4)) == (fresh, 2)


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("SELECT count(*) FILTER (WHERE n > (SELECT avg(n) FROM {0})) FROM {0}", [(12_960,)]),
        ("SELECT n, (SELECT count(*) FROM {0}) FROM {0} ORDER BY t LIMIT 1", [(0, 25_920)]),
        ("SELECT count(*) FROM {} WHERE t >= '2026-01-06' AND m != 'TableScan: x'", [(4320,)]),
        ("SELECT DISTINCT level FROM {} ORDER BY 1 OFFSET 1", [("b",)]),
    ],
)
def test_plans_that_only_look_like_a_shortcut(api, logs, query, answer):
    assert ask(api, query.format(logs))[0] == answer


def test_quoting_the_clock_is_not_reading_it(api, logs):
    assert ask(api, f"SELECT n FROM {logs} WHERE search(m, 'w9000 -Date.now()')") == ([(9000,)], 1)


def test_columns_named_like_those_of_a_partial_result(api, stream):
    api.ingest(stream, [{"#rows": 1, "#0": 2, "count": 3, "order": 4}] * 50)
    api.compact(stream)
    for name, value in [("#rows", 1), ("#0", 2), ("count", 3), ("order", 4)]:
        sql = f'SELECT "{name}", count(*), sum("{name}") FROM {stream} GROUP BY 1'
        assert ask(api, sql, (0, 10**6))[0] == [(value, 50, 50 * value)]


def test_late_rows_reach_a_remembered_window(api, stream):
    fill(api, stream)
    sql, late = f"SELECT count(*) FROM {stream} WHERE m ~ '7$'", {"t": "2026-01-03", "m": "7"}
    [(before,)], _ = ask(api, sql)
    for added, step in enumerate([lambda _: None, api.flush, api.compact], 1):
        api.ingest(stream, late)
        step(stream)
        assert ask(api, sql)[0] == [(before + added,)]


@pytest.mark.parametrize("headers", [None, NO_CACHE], ids=["in slices", "afresh"])
def test_distinct_integers(api, logs, headers):
    sql = f"SELECT upper(level), count(DISTINCT nullif(n % 9, 4)) FROM {logs} GROUP BY 1 ORDER BY 2"
    assert ask(api, sql, headers=headers)[0] == [("B", 3), ("A", 5)]
    assert ask(api, f"SELECT count(DISTINCT n) FROM {logs} WHERE n < 0", headers=headers)[0] == [
        (0,)
    ]


def test_too_many_groups_to_remember_are_answered_all_the_same(api, logs):
    sql = f"SELECT count(*) FROM (SELECT DISTINCT repeat(m, 100) FROM {logs})"
    assert ask(api, sql) == ask(api, sql) == ([(DAYS * ROWS_A_DAY,)], DAYS)


def test_the_hot_tier_serves_a_bucket_and_can_be_deleted(start_cluster, tmp_path):
    hot = tmp_path / "hot"
    cluster = start_cluster(P_HOT_TIER_DIR=str(hot))
    api, sql = cluster.api, "SELECT n FROM logs WHERE search(m, 'w9000')"
    fill(api, "logs")
    assert len(list(hot.glob("*.copy"))) == DAYS * 3

    shutil.rmtree(hot)
    eventually(lambda: ask(api, sql)[0] == [(9000,)] and len(list(hot.glob("*.arrow"))) == 3)
    eventually(lambda: len(list(hot.glob("*.copy"))) == DAYS + 1)
    cluster.store.delete([key for key in cluster.store.keys("logs/") if ".json" not in key])
    assert ask(api, sql) == ([(9000,)], 1)

    (hot / "notes.txt").write_text("somebody else's")
    ok(api.http.delete("/logstream/logs"))
    assert [path.name for path in hot.iterdir()] == ["notes.txt"]


def test_the_hot_tier_keeps_to_its_budget(start_server):
    server = start_server(P_HOT_TIER_SIZE="1200000")
    for stream in "abcdefgh":
        fill(server.api, stream)
        for _ in range(2):
            assert len(ask(server.api, f"SELECT n, m FROM {stream} WHERE n % 9000 = 0")[0]) == 3
    eventually(lambda: "skidway_hot_tier_backlog 0.0" in server.api.http.get("/metrics").text)
    assert (
        600_000 < sum(path.stat().st_size for path in (server.staging / "hot").iterdir()) <= 1.2e6
    )
