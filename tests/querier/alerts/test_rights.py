"""Rules and targets, as users with different roles meet them."""

import pytest

from tests.support.access import new_role, new_user, origin, privilege, user_with
from tests.support.alerting import Rule, add_target, definition
from tests.support.api import eventually, ok, refused
from tests.support.provider import Provider
from tests.support.views import view


@pytest.fixture
def streams(api, new_stream):
    app, pay = new_stream(), new_stream()
    api.ingest(app, {"host": "web"})
    api.ingest(pay, {"card_number": "4111-1111"})
    return app, pay


def counting(table):
    return f"SELECT count(*) FROM {table}"


def by_card(table):
    return f"SELECT card_number, count(*) FROM {table} GROUP BY 1"


def triggered(user):
    return user.get(f"{origin(user)}/api/prism/v1/home")["triggeredAlertsCount"]


def evaluated(admin, rule):
    return ok(admin.http.put(f"{rule.path}/evaluate_alert")).json()


def test_a_writer_of_one_stream_learns_nothing_of_another(api, streams, receiver, hook):
    (app, pay), before = streams, triggered(api)
    writer = user_with(api, "writer", app)
    cards = view(api, f"{pay}_cards", f"SELECT * FROM {pay}")
    receiver.status = 503
    hidden = [
        Rule(api, sql, targets=[hook], tags=[pay])
        for sql in (by_card(pay), by_card(cards), by_card(f"{app}, {pay}"))
    ]
    own = Rule(writer, counting(app))
    Rule(writer, counting(app), "<")
    assert (triggered(writer), triggered(api)) == (1, before + 4)
    assert ok(writer.http.get("/alerts")).headers["X-P-Total"] == "2"

    call, body = writer.http.request, own.get()
    for rule in hidden:
        for method, path in [
            *[("GET", ""), ("GET", "/history"), ("PUT", ""), ("PUT", "/evaluate_alert")],
            *[("PATCH", "/disable"), ("PATCH", "/update_notification_state"), ("DELETE", "")],
        ]:
            refused(call(method, rule.path + path, json=body | {"state": "1h"}), 404, "no alert")
    for table in (pay, cards):
        for method, path in [("POST", "/alerts"), ("POST", "/alerts/preview"), ("PUT", own.path)]:
            refused(call(method, path, json=definition(by_card(table))), 403)
    for path in ("/trash", "/metrics", f"/logstream/{pay}/budget"):
        refused(call("GET", path), 403)
    lists = "alerts alerts/list_tags targets views filters dashboards queries logstream"
    shown = repr(
        [writer.get(path) for path in (*lists.split(), f"{origin(api)}/api/prism/v1/home")]
    )
    assert not [word for word in (pay, "card_number", "4111-1111") if word in shown]
    receiver.status = 200
    for rule in hidden:
        rule.settled()


def test_a_rule_that_moves_to_another_stream_keeps_its_past_to_itself(api, streams):
    app, pay = streams
    reader, rule = user_with(api, "reader", app), Rule(api, by_card(pay))
    rule.edit(query=counting(app))
    rule.evaluate()
    assert "4111-1111" in repr(rule.history())
    assert "4111-1111" not in repr([reader.get(rule.path), reader.get(f"{rule.path}/history")])
    refused(reader.http.delete(rule.path), 403, "may not manage alerts")


def test_a_rule_stops_with_its_owners_rights_and_says_so(api, streams, receiver, hook):
    app, pay = streams
    role = new_role(api, privilege("writer", app))
    owner = new_user(api, role)
    rule = Rule(owner, counting(app), ">", 5, [hook])
    rule.api = api
    ok(api.http.put(f"/role/{role}", json=[privilege("writer", pay)]))
    api.ingest(app, [{"host": "web"}] * 9)
    rule.evaluate()
    assert "may no longer query" in rule.evaluate()["error"]
    assert receiver.headings() == ["CANNOT BE EVALUATED"]

    ok(api.http.put(f"/role/{role}", json=[privilege("writer", app)]))
    ok(api.http.delete(f"/user/{owner.name}"))
    new_user(api, role, name=owner.name)
    assert "no longer exists" in rule.evaluate()["error"]
    assert rule.edit()["owner"] == "admin"
    assert rule.evaluate()["error"] is None
    assert receiver.headings()[1:] == ["EVALUATED AGAIN", "FIRING"]


def test_whoever_changes_the_query_or_adds_a_target_becomes_the_owner(api, streams, hook):
    app, _ = streams
    writer, rule = user_with(api, "writer", app), Rule(api, counting(app), "<")
    rule.api = writer
    assert rule.edit(title="renamed")["owner"] == "admin"
    assert rule.edit(targets=[hook])["owner"] == writer.name
    rule.api = api
    assert rule.edit(targets=[])["owner"] == writer.name
    assert rule.edit(query=f"{counting(app)} WHERE true")["owner"] == "admin"


def test_a_view_cannot_lead_a_rule_to_another_stream(api, streams):
    app, pay = streams
    reader, name = user_with(api, "reader", app), f"{app}_hosts"
    view(api, name, f"SELECT host FROM {app}")
    rule = Rule(api, f"SELECT host, count(*) FROM {name} GROUP BY 1")
    assert reader.get(rule.path)["groups"][0]["labels"] == {"host": "web"}
    view(api, name, f"SELECT card_number AS host FROM {pay}")
    assert "save the rule" in rule.evaluate()["error"]
    assert pay not in repr([reader.get(rule.path), reader.get(f"{rule.path}/history")])
    assert rule.edit()["datasets"] == [pay]
    assert rule.evaluate()["groups"][0]["labels"] == {"host": "4111-1111"}
    refused(reader.http.get(rule.path), 404)


def test_a_target_can_be_moved_only_by_one_who_may_see_what_it_is_sent(api, streams, receiver):
    app, pay = streams
    writer = user_with(api, "writer", app)
    target = add_target(writer, receiver.url)
    path = f"/targets/{target}"
    moved = writer.get(path)["target"] | {"endpoint": f"{receiver.url}/moved"}
    ok(writer.http.put(path, json=moved))
    Rule(api, counting(pay), "<", targets=[target])
    refused(writer.http.put(path, json=moved), 403, "may not see")
    refused(writer.http.delete(path), 409)


def test_groups_lapse_for_an_owner_who_stays_away(start_server):
    with Provider() as provider:
        server = start_server(**provider.settings, P_OIDC_GROUPS_LIFETIME="4")
        admin, role = server.api, new_role(server.api, privilege("writer", "app"))
        admin.ingest("app", {"n": 1})
        provider.set_groups("ann", role)
        ann = provider.sign_in(server.url, "ann")
        rule = Rule(ann, counting("app"))

        def has_lapsed():
            return "has not signed in" in (evaluated(admin, rule)["error"] or "")

        eventually(has_lapsed)
        eventually(lambda: ann.get("/session") and not evaluated(admin, rule)["error"])
        eventually(has_lapsed)
        ok(admin.http.patch("/user/ann/role/add", json=[role]))
        assert evaluated(admin, rule)["error"] is None
