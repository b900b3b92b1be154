import pytest
from msgspec.structs import replace
from selenium.webdriver import Keys

from common.store.local import LocalStore
from common.store.registers import Registers
from querier.alerts.rules.state import Shard, shard_of
from tests.support.access import user_with
from tests.support.alerting import LOOPBACK, Rule, add_target, receiving, set_policy
from tests.support.api import eventually, ok
from tests.support.views import view

MARKUP = "<b onclick=\"x\">'bold' \\"
BIG = 2**63 - 1


@pytest.fixture(scope="module", autouse=True)
def app(server):
    hosts = [MARKUP] * 5 + ["web-2"] * 2
    rows = [{"host": host, "level": "error", "status": 503, "id": BIG} for host in hosts]
    server.api.ingest("app", [*rows, {"host": MARKUP, "level": "info", "status": 200, "id": 1}])


@pytest.fixture
def api(server):
    set_policy(server.api, {})
    return server.api


@pytest.fixture
def receiver():
    with receiving() as listening:
        yield listening


def test_from_a_search_to_a_notice_and_back_to_the_logs(console, api, receiver):
    console.open("explore", stream="app", q="level:error")
    console.see(".total", "7 rows")
    console.click("Alert")
    console.find("[name=by]").send_keys("host")
    console.click("Continue")
    console.see(".preview", "would fire now for 2 of 2 groups")
    console.type("threshold", "3", Keys.TAB)
    console.see(".preview", "for 1 of 2 groups")
    console.see(".preview tr", "Would fire", f"host={MARKUP}", "5")
    console.see(".preview tr", "OK", "web-2", "2")
    console.see(".legend", "threshold3")
    console.find(".chart").send_keys(Keys.ARROW_LEFT)
    console.see(".chart-tip", f"{MARKUP}5", "web-22")

    console.click("New target")
    console.type("name", "pager")
    console.find("[name=type]").send_keys("Webhook")
    console.type("endpoint", f"{receiver.url}/secret", Keys.ENTER)
    console.see("[role=alert]", "127.0.0.1 has a private address")
    console.click("Open the outbound policy")
    console.click("Save policy")
    console.see(".target-choice", "pager")
    assert api.get("/alert-target-policy").items() >= LOOPBACK.items()

    console.type("title", MARKUP, Keys.ENTER)
    console.see("h1", f"Alerts / {MARKUP}")
    console.see(".events tr", "Delivered", "firing to pager")
    assert receiver.headings() == ["FIRING"]
    console.see(".groups tr", "Firing", MARKUP)
    console.click("Logs", ".groups a")
    console.see(".total", "5 rows")


def test_muting_disabling_editing_and_deleting(console, api):
    query = "SELECT status, max(id) FROM app GROUP BY status"
    rule = Rule(api, query, "=", BIG, title="Exact", tags=["a"])
    console.open("alerts", find="exact")
    console.see("tr", "Firing", "Exact")
    console.click("Exact")
    console.see(".groups tr", "status=503", f"{BIG:,}")
    console.click("Mute")
    console.click("For 2 hours")
    console.see(".badge", "Muted until")
    console.click("Unmute")
    console.see(".events tr", "Unmuted")
    console.click("Disable")
    console.see(".events tr", "Closed")
    assert rule.get()["state"] == "disabled"
    console.click("Enable")
    console.see(".groups tr", "Firing")

    console.click("Logs", ".groups a")
    console.see(".total", "7 rows")
    console.driver.back()
    console.click("Edit")
    console.see(".preview", "for 1 of 2 groups")
    before = rule.get()
    console.type("title", "Renamed", Keys.ENTER)
    console.see("h1", "Renamed")
    for kept in ["query", "thresholdConfig", "evalConfig", "tags", "severity"]:
        assert rule.get()[kept] == before[kept]

    console.click("Delete")
    console.click("Delete it")
    console.see(".tabs", "Rules")
    assert api.http.get(rule.path).status_code == 404


def test_mistakes_and_failures_are_named(console, api):
    console.open("sql", sql="SELECT count(nope) FROM app")
    console.see(".state", "No field named")
    console.click("Alert")
    console.see(".preview", "No field named")
    assert console.texts(".wrong") == ["nope"]
    console.type("threshold", "1,000", Keys.TAB)
    console.see(".preview", "Write the threshold as a number")

    rule = Rule(api, f"SELECT count(*) FROM {view(api, 'gone', 'SELECT * FROM app')}")
    console.open("alerts", id=rule.id)
    console.click("Show the logs")
    console.see(".grid-row", "8")  # Explore does not take a view, so this is SQL.
    console.driver.back()
    ok(api.http.delete("/views/gone"))
    console.click("Evaluate now")
    console.see(".note", "Last error", "gone")
    console.see(".badge", "Cannot be evaluated")
    rule.delete()


def test_a_target_is_tested_edited_and_ruled_out(console, api, receiver):
    set_policy(api, LOOPBACK)
    secrets = {"headers": {"X-Key": "k"}, "username": "u", "password": "p"}
    add_target(api, f"{receiver.url}/secret", name="hook", **secrets)
    console.open("alerts", tab="targets", find="hook")
    console.click("Edit: hook")
    console.find("[name=format]").send_keys("JSON")
    console.click("Save target")
    console.gone("dialog, [aria-busy=true]")
    console.click("Send a test: hook")
    console.see("tr", "Test delivered")
    (request,) = receiver.requests
    assert (request.path, request.headers["X-Key"]) == ("/secret", "k")
    assert request.headers["Authorization"] == "Basic dTpw"
    assert receiver.documents()[0]["kind"] == "test"
    receiver.status = 500
    console.click("Send a test: hook")
    console.see("tr", "Test failed", "500")

    console.click("Edit policy")
    console.click("Targets may be at private addresses", "label")
    console.click("Save policy")
    console.see("tr", "hook", "Ruled out", "Open the outbound policy")
    console.click("Delete: hook")
    console.click("Delete it")
    eventually(lambda: "hook" not in [one["target"]["name"] for one in api.get("/targets")])


def test_people_see_only_what_they_may_use(console_at, server, api, receiver):
    rule = Rule(api, "SELECT count(*) FROM app")
    reader, writer = (user_with(api, level, "app") for level in ["reader", "writer"])
    console = console_at(server.url, reader.name, reader.password)
    console.open("alerts", id=rule.id, view="edit")
    console.see(".groups tr", "All rows", "8")
    assert console.texts(".fixed .button") == ["Show the logs"]
    console.click("Show the logs")
    assert "Alert" not in console.see(".views", "Add to dashboard")

    console = console_at(server.url, writer.name, writer.password)
    console.open("alerts", tab="targets")
    console.click("New target")
    console.type("name", "mine")
    console.type("endpoint", receiver.url, Keys.ENTER)
    console.see("[role=alert]", "private address", "Ask an administrator")
    assert "Outbound policy" not in console.texts("h2")
    rule.delete()


def multiply(server, rule, copies):
    """Straight into the bucket, which is quick. It fills a shard, so do it last."""
    registers = Registers(LocalStore(server.data), Shard)
    key = f".skidway/alerts/rules-{shard_of(rule.id):02}.json"

    def with_copies(shard):
        entry, entries = shard.entries[rule.id], dict(shard.entries)
        for number in range(copies):
            titled = replace(entry.rule.definition, title=f"bulk {number:04}")
            copy = replace(entry.rule, id=f"copy{number}", definition=titled)
            entries[copy.id] = replace(entry, rule=copy)
        return replace(shard, entries=entries)

    registers.update(key, with_copies)


def test_more_rules_than_one_reply_holds(console, server, api):
    multiply(server, Rule(api, "SELECT count(*) FROM app"), 1001)
    console.open("alerts", find="bulk")
    console.see("[role=status]", "50 of 1,001 rules")
    assert len(console.texts("tbody tr")) == 50
    console.type("Filter rules", "bulk 1000")
    console.see("tbody", "bulk 1000")
