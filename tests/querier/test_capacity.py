"""Limits on how much a team keeps. The bucket is filled directly, to just under each."""

import itertools
import shutil

import msgspec
import pytest
from msgspec.structs import replace

from common.access.directory import KEY, Account, Directory
from common.store.local import LocalStore
from common.store.registers import Registers
from querier.alerts.notices import directory
from querier.alerts.notices.targets import Target
from querier.alerts.rules.definition import Definition
from querier.alerts.rules.rights import Owner
from querier.alerts.rules.state import SHARDS, Entry, Rule, Shard, Source, shard_of
from querier.saved.shelf import Item, Page, Reads
from tests.support.access import keys_url, new_user, reader_of, status
from tests.support.alerting import LOOPBACK, add_target, definition, set_policy
from tests.support.api import ok, refused
from tests.support.deployments import Standalone, running

MIB = 2**20


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running(Standalone(tmp_path_factory.mktemp("capacity"))) as own:
        own.api.ingest("app", {"n": 1})
        own.reader = reader_of(own.api, "app")
        yield own


def seed(server, key, shape, change):
    Registers(LocalStore(server.data), shape).update(key, change)


def filled(held, count, make):
    return held | {f"seeded{n}": make(f"seeded{n}") for n in range(count - len(held))}


def test_users_keys_and_roles(server):
    def fill(old):
        accounts = filled(old.accounts, 99_999, lambda name: Account(name, name, "native", name))
        return replace(old, accounts=accounts, roles=filled(old.roles, 9_999, lambda _: ()))

    seed(server, KEY, Directory, fill)
    api = server.api
    ok(api.http.put("/role/last", json=[]))
    refused(api.http.put("/role/over", json=[]), 400, "10000 roles")
    last = new_user(api, "last")
    refused(api.http.post("/user/over"), 400, "100000 users")
    refused(api.http.post(keys_url(api), json={"keyName": "k", "roles": []}), 400, "100000 users")
    assert status(last) == 200
    assert (len(api.get("/user")), len(api.get("/roles"))) == (100_001, 10_000)  # With root.

    ok(api.http.put("/role/last", json=[{"privilege": "editor"}]))
    ok(api.http.post(f"/user/{last.name}/generate-new-password"))
    ok(api.http.delete(f"/user/{last.name}"))
    ok(api.http.post("/user/over"))


def test_targets(server):
    api, url = server.api, "http://127.0.0.1:1"  # Nothing is sent.
    set_policy(api, LOOPBACK)
    targets = filled({}, 1999, lambda name: Target(id=name, name=name, type="slack", endpoint=url))
    seed(server, directory.KEY, directory.Listing, lambda old: replace(old, targets=targets))
    last, body = add_target(api, url), {"name": "pager", "type": "webhook", "endpoint": url}
    refused(api.http.post("/targets", json=body), 400, "2000 targets")
    ok(api.http.put(f"/targets/{last}", json=body))
    assert len(api.get("/targets")) == 2000


def test_rules(server):
    api, body = server.api, definition("SELECT count(*) FROM app")
    written, source = msgspec.convert(body, Definition), Source(("app",), 0, True)
    rule = Rule("", written, source, Owner("root", "admin"), 0, (), is_enabled=False)
    for number in range(SHARDS):
        ids = (str(n) for n in itertools.count() if shard_of(str(n)) == number)
        some = itertools.islice(ids, 1000 - (number == 0))
        shard = Shard(entries={each: Entry(replace(rule, id=each)) for each in some})
        seed(server, f".skidway/alerts/rules-{number:02}.json", Shard, lambda _, new=shard: new)
    last = ok(api.http.post("/alerts", json=body)).json()["id"]
    refused(api.http.post("/alerts", json=body), 400, "16000 rules")
    assert api.http.get("/alerts").headers["X-P-Total"] == "16000"
    assert ok(api.http.put(f"/alerts/{last}/evaluate_alert")).json()["state"] == "triggered"
    ok(api.http.delete(f"/alerts/{last}"))
    ok(api.http.post("/alerts", json=body))


def save(api, kind, name):
    """An object of some 50 kB."""
    text = f"SELECT '{'x' * 50_000}' AS a"
    if kind == "views":
        return api.http.put(f"/views/{name}", json={"query": text})
    query = {"filter_type": "search", "filter_query": "x"}
    body = {"title": name, "filter_name": name, "stream_name": "app", "query": query, "a": text}
    return api.http.post(f"/{kind}", json=body)


@pytest.mark.parametrize(
    ("kind", "pages", "owner", "mib"),
    [
        ("filters", 8, "root", 32),
        ("dashboards", 8, "root", 32),
        ("dashboards", 8, "others", 128),
        ("views", 1, "root", 4),
        ("views", 1, "others", 16),
    ],
)
def test_saved_objects(server, kind, pages, owner, mib):
    shutil.rmtree(server.data / ".skidway/saved", ignore_errors=True)
    for number in range(pages):
        room = 1000 if number else 60_000
        body = {"name": "seeded", "query": "", "description": "x" * (mib * MIB // pages - room)}
        page = Page({"seeded": Item(owner, owner, 0, 0, Reads(), body)})
        seed(server, f".skidway/saved/{kind}-{number}.json", Page, lambda _, new=page: new)
    ok(save(server.api, kind, "last"))
    whose = "one user's" if owner == "root" else "all"
    refused(save(server.api, kind, "over"), 413, f"{whose} {kind} may take about {mib} MiB")
    assert save(server.reader, kind, "theirs").status_code == (200 if owner == "root" else 413)
