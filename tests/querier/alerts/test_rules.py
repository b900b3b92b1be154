"""The routes for rules, and what they refuse."""

import jsonschema
import pytest

from tests.support.alerting import Rule, definition
from tests.support.api import ok, refused

EVENTS = [
    {"host": "a", "status": 500, "ms": 1.5},
    {"host": "a", "status": 500, "ms": 2.5},
    {"host": "b", "status": 404, "ms": 9.0},
    {"status": 404},
]


@pytest.fixture(scope="module")
def app(alerting, new_stream):
    stream = new_stream()
    alerting.api.ingest(stream, EVENTS)
    return stream


def window(**changes):
    return {"evalConfig": {"rollingWindow": {"evalStart": "10m"} | changes}}


def test_parseables_own_example_comes_back_as_it_went_in(api, app, hook):
    body = {
        "title": "errors",
        "severity": "high",
        "alertType": "threshold",
        "query": f"select count(*) from {app} where status = 500",
        "thresholdConfig": {"operator": ">", "value": 10},
        "notificationConfig": {"interval": 1},
        "targets": [hook],
        "tags": ["ops"],
        **window(evalEnd="now", evalFrequency=5),
    }
    created = ok(api.http.post("/alerts", json=body | {"anomalyConfig": {"x": 1}})).json()
    shown = api.get(f"/alerts/{created['id']}")
    added = {"version": "v2", "datasets": [app], "state": "not-triggered", "owner": "admin"}
    assert shown.items() >= (body | added | {"notificationState": "notify"}).items()
    [summary] = api.get("/alerts", tags="ops")
    assert (summary["id"], summary["severity"], summary["tags"]) == (shown["id"], "High", ["ops"])
    assert "lastTriggeredAt" not in summary

    refused(api.http.delete(f"/targets/{hook}"), 409, "in use")
    ok(api.http.delete(f"/alerts/{shown['id']}"))
    refused(api.http.get(f"/alerts/{shown['id']}"), 404, "no alert")
    ok(api.http.delete(f"/targets/{hook}"))


def test_the_list_is_paged_with_the_most_urgent_first(api, app):
    for title, severity, value in [("c", "low", 9), ("b", "critical", 9), ("a", "low", 0)]:
        sql = f"SELECT count(*) FROM {app}"
        Rule(api, sql, value=value, title=title, severity=severity, tags=["paged", title])

    def titles(**params):
        return [summary["title"] for summary in api.get("/alerts", **params)]

    assert titles(tags="paged") == ["a", "b", "c"]
    assert titles(tags="paged", offset=1, limit=1) == ["b"]
    assert titles(tags="c, a") == ["a", "c"]
    assert api.http.get("/alerts?tags=paged&limit=1").headers["X-P-Total"] == "3"
    assert {"paged", "a", "b", "c"} <= set(api.get("/alerts/list_tags"))
    refused(api.http.get("/alerts?limit=1001"), 400, "limit")


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"title": " "}, "title"),
        ({"severity": "dire"}, "severity"),
        ({"alertType": "anomaly"}, "alertType"),
        ({"targets": ["nothing"]}, "targets"),
        ({"thresholdConfig": {"operator": "~", "value": 1}}, "operator"),
        ({"thresholdConfig": {"operator": ">", "value": "1"}}, "value"),
        ({"notificationConfig": {"interval": 0}}, "interval"),
        ({"notificationConfig": {"interval": 6}} | window(evalFrequency=5), "interval"),
        (window(evalFrequency=0), "evalFrequency"),
        (window(evalFrequency=10**30), "evalFrequency"),
        (window(evalStart="soon"), "evalStart"),
        (window(evalStart="0s"), "evalStart"),
        (window(evalStart="9999y"), "evalStart"),
        (window(evalEnd="1h"), "evalEnd"),
        ({"query": "SELEC"}, "query"),
        ({"query": "SELECT 1"}, "must read a stream"),
        ({"query": "SELECT count(*) FROM nothing"}, "does not exist"),
        ({"query": "SELECT count(nothing) FROM {}"}, "nothing"),
        ({"query": "SELECT status FROM {}"}, "needs an aggregate"),
        ({"query": "SELECT count(*), avg(ms) FROM {}"}, "exactly one aggregate"),
        ({"query": "SELECT count(*), max(host) FROM {}"}, "exactly one aggregate"),
        ({"query": "SELECT max(host) FROM {}"}, "a number"),
        ({"query": "EXPLAIN SELECT count(*) FROM {}"}, "query"),
        ({"query": "DROP TABLE {}"}, "query"),
    ],
)
def test_a_bad_rule_is_refused_by_name_and_not_saved(api, app, changes, named):
    body = definition("SELECT count(*) FROM {}", tags=["bad"]) | changes
    refused(api.http.post("/alerts", json=body | {"query": body["query"].format(app)}), 400, named)
    assert api.get("/alerts", tags="bad") == []


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT count(*) FROM {};", {(): 4}),
        ("SELECT count(*), status FROM {} GROUP BY status", {("500",): 2, ("404",): 2}),
        ("SELECT host, avg(ms) FROM {} GROUP BY 1", {("a",): 2, ("b",): 9, (None,): None}),
        ("SELECT status, mean(ms) FROM {} GROUP BY ALL", {("500",): 2, ("404",): 9}),
        ("SELECT 100.0 * count(*) FILTER (WHERE status = 500) / count(*) FROM {}", {(): 50}),
        ("SELECT sum(status)::DECIMAL(9, 1) FROM {}", {(): 1808}),
        ("SELECT max(ms) * 'NaN'::DOUBLE FROM {}", {(): None}),
        ("SELECT * FROM (SELECT host, max(ms) FROM {} WHERE ms > 3 GROUP BY 1)", {("b",): 9}),
        pytest.param("SELECT max(ms) FROM {} GROUP BY host", {(): 9}, id="any row may fire"),
    ],
)
def test_a_preview_gives_each_groups_value(api, app, query, expected):
    body = definition(query.format(app), ">", 3)
    del body["title"], body["targets"]
    preview = ok(api.http.post("/alerts/preview", json=body)).json()
    assert {tuple(g["labels"].values()): g["value"] for g in preview["groups"]} == expected
    assert all(g["firing"] == ((g["value"] or 0) > 3) for g in preview["groups"])
    assert preview["firing"] == any((value or 0) > 3 for value in expected.values())


@pytest.mark.parametrize(
    ("operator", "fires"),
    [(">", "3"), (">=", "34"), ("<", "5"), ("<=", "45"), ("=", "4"), ("!=", "35")],
)
def test_each_operator_at_its_boundary(api, app, operator, fires):
    for value in (3, 4, 5):
        body = definition(f"SELECT count(*) FROM {app}", operator, value)
        assert api.http.post("/alerts/preview", json=body).json()["firing"] == (str(value) in fires)


def test_a_window_can_end_before_now(api, app):
    body = definition(f"SELECT count(*) FROM {app}") | window(evalStart="2h", evalEnd="1h")
    assert api.http.post("/alerts/preview", json=body).json()["groups"][0]["value"] == 0


def test_replies_fit_the_openapi_document(api, app, hook):
    rule = Rule(api, f"SELECT host, count(*) FROM {app} GROUP BY 1", targets=[hook])
    document = api.get("/openapi.json")
    for path in ("/alerts", "/alerts/{id}", "/alerts/{id}/history", "/targets"):
        reply = document["paths"][f"/api/v1{path}"]["get"]["responses"]["200"]
        schema = reply["content"]["application/json"]["schema"]
        shown = api.get(path.format(id=rule.id))
        jsonschema.validate(shown, schema | {"components": document["components"]})
