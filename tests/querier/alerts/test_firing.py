"""What targets hear as a rule fires, resolves, fails and is changed."""

from tests.support.alerting import EVERY_SECOND, Rule, add_target, receiving
from tests.support.api import eventually, ok, refused


def balance(api, stream, hook, **options):
    """A rule that fires for each host whose `n` adds up to more than 0."""
    api.ingest(stream, {"host": "a", "n": 0})
    return Rule(api, f"SELECT host, sum(n) FROM {stream} GROUP BY 1", targets=[hook], **options)


def add(rule, stream, **hosts):
    rule.api.ingest(stream, [{"host": host, "n": n} for host, n in hosts.items()])
    return rule.evaluate()


def test_each_group_fires_once_and_resolves_once(api, stream, receiver, hook):
    rule = balance(api, stream, hook, severity="high")
    assert add(rule, stream, a=3)["state"] == "triggered"
    add(rule, stream, a=1)
    shown = add(rule, stream, b=7, c=0)
    assert {g["labels"]["host"]: (g["value"], g["firing"]) for g in shown["groups"]} == {
        "a": (4, True),
        "b": (7, True),
        "c": (0, False),
    }
    assert add(rule, stream, a=-5)["state"] == "triggered"
    assert add(rule, stream, b=-7)["state"] == "not-triggered"
    rule.evaluate()

    assert [text.splitlines()[:-3] for text in receiver.texts()] == [
        ["[FIRING] errors (high)", 'Value: 3 for host="a"'],
        ["[FIRING] errors (high)", 'Value: 7 for host="b"'],
        ["[RESOLVED] errors (high)", 'Value: -1 for host="a"'],
        ["[RESOLVED] errors (high)", 'Value: 0 for host="b"'],
    ]
    assert f"Fires when > 0 over the last 10m, on {stream}" in receiver.texts()[0]
    assert rule.kinds() == ["created", *["firing", "delivered"] * 2, *["resolved", "delivered"] * 2]
    metric = f'parseable_alerts_states{{name="errors",state="triggered",stream="{stream}"}} 2.0'
    assert metric in api.http.get("/metrics").text


def test_silence_fires_once_and_resolves_when_rows_return(api, stream, receiver, hook):
    api.ingest(stream, {"n": 1})
    sql = f"SELECT count(*) FROM {stream}"
    rule = Rule(api, sql, "<", 1, [hook], window="2s", every=EVERY_SECOND)
    eventually(receiver.texts)
    for _ in range(2):
        last = rule.get()["lastEvaluatedAt"]
        eventually(lambda last=last: rule.get()["lastEvaluatedAt"] != last)
    assert receiver.headings() == ["FIRING"]
    eventually(lambda: api.ingest(stream, {"n": 1}) and len(receiver.texts()) > 1)
    rule.delete()
    assert receiver.headings()[:2] == ["FIRING", "RESOLVED"]


def test_a_group_that_falls_silent_counts_as_zero(api, stream, receiver, hook):
    api.ingest(stream, [{"host": "a"}, {"host": "b"}])
    rule = Rule(api, f"SELECT host, count(*) FROM {stream} GROUP BY 1", "<", 1, [hook])
    ok(api.http.delete(f"/logstream/{stream}"))
    api.ingest(stream, {"host": "a"})
    rule.evaluate()
    rule.evaluate()
    api.ingest(stream, {"host": "b"})
    rule.evaluate()
    assert receiver.headings() == ["FIRING", "RESOLVED"]
    assert [text.splitlines()[1] for text in receiver.texts()] == [
        'Value: 0 for host="b"',
        'Value: 1 for host="b"',
    ]


def test_a_storm_of_groups_is_one_short_message(api, stream, receiver, hook):
    rule = balance(api, stream, hook)
    shown = add(rule, stream, **{f"{'x' * 300}{n}": 1 for n in range(1500)})
    assert (shown["groupCount"], sum(g["firing"] for g in shown["groups"])) == (1501, 1000)
    rule.evaluate()
    [text] = receiver.texts()
    assert "... and 980 more groups" in text
    assert len(text) < 10_000
    rule.delete()


def test_a_failed_query_is_a_notice_and_resolves_nothing(api, stream, receiver, hook):
    rule = balance(api, stream, hook)
    add(rule, stream, a=1)
    ok(api.http.delete(f"/logstream/{stream}"))
    assert "does not exist" in rule.evaluate()["error"]
    rule.evaluate()
    assert rule.evaluate()["state"] == "triggered"
    assert add(rule, stream, a=1)["error"] is None
    assert receiver.headings() == ["FIRING", "CANNOT BE EVALUATED", "EVALUATED AGAIN"]
    assert f"Error: stream '{stream}' does not exist" in receiver.texts()[1]


def test_muting_holds_back_what_begins_until_it_ends(api, stream, receiver, hook):
    rule = balance(api, stream, hook)
    add(rule, stream, told=1)
    assert rule.mute("indefinite")["notificationState"] == "indefinite"
    add(rule, stream, brief=1, lasting=1)
    add(rule, stream, brief=-1, told=-1)
    assert receiver.headings() == ["FIRING", "RESOLVED"]
    assert "brief" not in receiver.texts()[1]

    assert rule.mute("2100-01-01T00:00:00Z")["notificationState"].startswith("2100-01-01")
    rule.mute("300ms")
    eventually(lambda: len(receiver.texts()) == 3)
    assert 'Value: 1 for host="lasting"\nFires' in receiver.texts()[2]
    assert rule.get()["notificationState"] == "notify"
    for state in ("later", "2001-01-01T00:00:00Z"):
        muting = api.http.patch(f"{rule.path}/update_notification_state", json={"state": state})
        refused(muting, 400, "state")


def test_no_target_is_left_with_an_alert_that_never_ends(api, stream, receiver, hook):
    rule = balance(api, stream, hook)
    add(rule, stream, a=1)
    rule.edit(tags=["harmless"], thresholdConfig={"operator": ">=", "value": 1})
    rule.evaluate()
    assert receiver.headings() == ["FIRING"]

    rule.edit(title="renamed")
    rule.evaluate()
    assert rule.patch("disable")["state"] == "disabled"
    refused(api.http.put(f"{rule.path}/evaluate_alert"), 400, "disabled")
    rule.patch("enable")
    rule.evaluate()
    with receiving() as other:
        rule.edit(targets=[add_target(api, other.url)])
        rule.settled()
        rule.delete()
        eventually(lambda: other.headings() == ["FIRING", "CLOSED"])
    assert receiver.headings() == ["FIRING", "CLOSED"] * 3
    assert receiver.texts()[1].startswith("[CLOSED] errors (medium)\nthe rule was edited")


def test_retries_keep_their_order_and_key_and_heed_retry_after(api, stream, receiver, hook):
    rule = balance(api, stream, hook)
    receiver.replies, receiver.status = [(429, {"Retry-After": "2"})], 500
    for n in (1, -1):
        api.ingest(stream, {"host": "a", "n": n})
        ok(api.http.put(f"{rule.path}/evaluate_alert"))
    eventually(lambda: rule.get()["pending"][0]["error"] == "it answered 500")
    receiver.status = 200
    rule.settled()
    *firing, resolved = receiver.requests
    assert receiver.headings() == ["FIRING", "RESOLVED"]
    assert firing[1].at - firing[0].at >= 2
    [key] = {request.headers["Idempotency-Key"] for request in firing}
    assert key != resolved.headers["Idempotency-Key"]


def test_a_message_that_is_refused_for_good_does_not_block_the_next(api, stream, receiver, hook):
    rule = balance(api, stream, hook)
    receiver.replies = [(400, {})]
    add(rule, stream, a=1)
    add(rule, stream, a=-1)
    assert receiver.headings() == ["RESOLVED"]
    assert rule.history()[2]["detail"] == "firing to pager: it answered 400"


def test_a_long_history_is_whole_and_goes_with_its_rule(alerting, api, stream, hook):
    rule = balance(api, stream, hook)
    for n in (1, -1) * 6:
        add(rule, stream, a=n)
    filed = alerting.data / ".skidway/alerts/history" / f"{rule.id}.json"
    eventually(filed.exists)
    assert rule.kinds() == ["created", *["firing", "delivered", "resolved", "delivered"] * 6]
    assert [event["number"] for event in api.get(f"{rule.path}/history", limit=2)] == [25, 24]
    rule.delete()
    eventually(lambda: not filed.exists())
