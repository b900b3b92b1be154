"""A change made through one node holds on all. `python -m bench revocation` measures how soon."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.access import (
    keys_url,
    new_key,
    new_name,
    new_role,
    new_user,
    privilege,
    signed_in,
    status,
    user_with,
    with_headers,
)
from tests.support.api import Api, eventually, ok
from tests.support.deployments import Cluster, running
from tests.support.provider import Provider


@pytest.fixture(scope="module")
def provider():
    with Provider() as started:
        yield started


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, provider):
    with running(Cluster(tmp_path_factory.mktemp("nodes"), **provider.settings)) as own:
        own.second = own.another(own.querier).start()
        yield own


def everywhere(cluster, headers):
    nodes = [*cluster.ingestors, cluster.querier, cluster.second]
    callers = [with_headers(node.url, headers) for node in nodes]
    return lambda: {caller.http.get("/about").status_code for caller in callers}


def cookie_of(browser):
    return {"Cookie": f"session={browser.http.cookies['session']}"}


def follow_a_key(cluster):
    api = cluster.api
    role = new_role(api, privilege("reader", "app"))
    key = new_key(api, role)
    statuses = everywhere(cluster, {"X-API-Key": key["apiKey"]})
    eventually(lambda: statuses() == {200})
    ok(api.http.put(f"/role/{role}", json=[]))
    eventually(lambda: statuses() == {403})
    ok(api.http.delete(f"{keys_url(api)}/{key['keyId']}"))
    eventually(lambda: statuses() == {401})


def test_a_change_reaches_every_node(cluster):
    follow_a_key(cluster)


def test_a_session_begins_and_ends_on_every_node(cluster):
    browser = signed_in(cluster.nginx.url, user_with(cluster.api, "reader", "app"))
    statuses = everywhere(cluster, cookie_of(browser))
    eventually(lambda: statuses() == {200})
    assert browser.get("/logstream") == [{"name": "pmeta"}]
    ok(browser.query("SELECT count(*) FROM pmeta", {"partial": "true"}))
    ok(browser.http.delete("/session", headers={"Origin": cluster.nginx.url}))
    eventually(lambda: statuses() == {401})


def test_two_query_nodes_lose_none_of_each_others_changes(cluster):
    admins = [Api(cluster.querier.url), Api(cluster.second.url)] * 10
    with ThreadPoolExecutor(len(admins)) as pool:
        users = list(pool.map(new_user, admins))
    for admin in admins[:2]:
        eventually(lambda a=admin: {u.name for u in users} <= {u["id"] for u in a.get("/user")})
    assert {status(user) for user in users} == {200}


def test_nodes_take_turns_with_a_refresh_token(cluster, provider):
    subject = new_name("subject")
    provider.set_groups(subject, new_role(cluster.api, privilege("reader", "app")))
    statuses = everywhere(cluster, cookie_of(provider.sign_in(cluster.nginx.url, subject)))
    eventually(lambda: statuses() == {200})
    enough = len(provider.issued) + 4
    with ThreadPoolExecutor(8) as pool:
        while len(provider.issued) < enough:
            assert list(pool.map(lambda _: statuses(), range(8))) == [{200}] * 8
    provider.set_groups(subject)
    eventually(lambda: statuses() == {403})


def test_without_redis_changes_arrive_and_without_the_bucket_rights_hold(cluster):
    cluster.redis.kill()
    follow_a_key(cluster)
    user = user_with(cluster.api, "ingestor", "app")
    sender = Api(cluster.ingestors[0].url, (user.name, user.password))
    eventually(lambda: sender.post("app", {"n": 1}).is_success)
    cluster.minio.kill()
    eventually(lambda: "cannot read users" in cluster.ingestors[0].log_path.read_text())
    assert sender.ingest("app", {"n": 2}) == 1
    assert cluster.api.http.delete(f"/user/{user.name}").status_code == 503
