"""Rules that run together: they share snapshots, and slow ones hold up only each other."""

from tests.support.alerting import EVERY_SECOND, Rule, definition
from tests.support.api import eventually, ok
from tests.support.views import ENDLESS


def test_shared_snapshots_miss_no_row_while_rows_move(api, stream):
    api.ingest(stream, {"n": 1})
    sql = f"SELECT max(n) - count(*) FROM {stream}"
    rules = [Rule(api, sql, "!=", every=EVERY_SECOND) for _ in range(24)]
    times, n = set(), 1
    while len(times) < 4:
        api.ingest(stream, {"n": (n := n + 1)})
        if n % 3 == 0:
            api.flush(stream)
        times.add(rules[0].get()["lastEvaluatedAt"])
    assert {kind for rule in rules for kind in rule.kinds()} == {"created"}
    api.ingest(stream, {"n": 0})
    for rule in rules:
        eventually(lambda rule=rule: rule.get()["state"] == "triggered")
        rule.delete()


def test_slow_rules_leave_a_worker_to_the_others(start_server):
    api = start_server(P_SQL_TIMEOUT="4", P_QUERY_WORKERS="4").api
    api.ingest("app", {"n": 1_000_000})
    quick = Rule(api, "SELECT count(*) FROM app", every=EVERY_SECOND)
    endless = ENDLESS.replace("FROM", "FROM app,") + " WHERE a.value < n"
    for _ in range(2):
        ok(api.http.post("/alerts", json=definition(endless, every=EVERY_SECOND)))
    eventually(lambda: sum("timed out" in r.get("error", "") for r in api.get("/alerts")) == 2)
    times, at_once = set(), set()

    def has_run_often():
        times.add(quick.get()["lastEvaluatedAt"])
        at_once.add(sum(query["query"] == endless for query in api.get("/queries")))
        return len(times) > 3 and at_once != {0}

    eventually(has_run_often, 90)
    assert max(at_once) == 1
