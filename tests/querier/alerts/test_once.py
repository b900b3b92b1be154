"""A rule fires and resolves once, whatever happens to the nodes."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx

from querier.alerts.notices.outbox import CLAIM
from tests.support.alerting import EVERY_SECOND, LOOPBACK, Rule, add_target, set_policy
from tests.support.api import Api, eventually, ok
from tests.support.deployments import arm, await_crash


def age_claims(server):
    """In place of waiting for them to run out."""
    for path in (server.data / ".skidway/alerts").glob("rules-*.json"):
        text = path.read_text()
        path.write_text(re.sub(r'(?<="not_before":)\d+', lambda at: str(int(at[0]) - CLAIM), text))


def test_across_crashes_only_a_notice_that_was_under_way_comes_twice(start_server, receiver):
    server = start_server()
    api = server.api
    set_policy(api, LOOPBACK)
    api.ingest("app", {"n": 0})
    rule = Rule(api, "SELECT sum(n) FROM app", targets=[add_target(api, receiver.url)])

    def crash(step, n):
        api.ingest("app", {"n": n})
        arm(server, step)
        with suppress(httpx.TransportError):
            api.http.put(f"{rule.path}/evaluate_alert")
        await_crash(server)
        age_claims(server)
        server.start()
        rule.evaluate()

    crash("alerts.queued", 1)
    server.stop()
    server.start()
    assert rule.evaluate()["state"] == "triggered"
    assert receiver.headings() == ["FIRING"]

    crash("alerts.sent", -1)
    assert receiver.headings() == ["FIRING", "RESOLVED", "RESOLVED"]
    assert len({request.headers["Idempotency-Key"] for request in receiver.requests}) == 2
    assert rule.kinds() == ["created", "firing", "delivered", "resolved", "delivered"]


def test_two_query_nodes_through_outages(start_cluster, receiver):
    cluster = start_cluster(P_PMETA_INTERVAL="1")
    second = cluster.another(cluster.querier).start()
    apis = api, other = Api(cluster.querier.url), Api(second.url)
    writer, ingestor = cluster.direct[0], cluster.ingestors[0]
    set_policy(api, LOOPBACK)
    writer.ingest("app", {"n": 0})
    target = add_target(other, receiver.url)
    rule = Rule(api, "SELECT sum(n) FROM app", targets=[target], every=EVERY_SECOND)

    def race(n):
        writer.ingest("app", {"n": n})
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda node: ok(node.http.put(f"{rule.path}/evaluate_alert")), apis))
        rule.settled()

    for n in (1, -1):
        race(n)
    eventually(lambda: api.count("pmeta"))
    watching = Rule(other, "SELECT address, count(*) FROM pmeta GROUP BY 1")
    assert watching.get()["state"] == "triggered"

    cluster.redis.kill()
    for n in (1, -1, 1, -1, 1):
        race(n)
    expected = [*["FIRING", "RESOLVED"] * 3, "FIRING"]
    assert receiver.headings() == expected

    cluster.querier.stop()
    rule.api = other
    ingestor.kill()  # With all the rows, so a partial answer would resolve the rule.
    eventually(lambda: len(receiver.texts()) > len(expected))
    assert "does not answer" in rule.get()["error"]
    ingestor.start()
    eventually(lambda: rule.get()["error"] is None)
    assert rule.settled()["state"] == "triggered"
    assert receiver.headings() == [*expected, "CANNOT BE EVALUATED", "EVALUATED AGAIN"]
