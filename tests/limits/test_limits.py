"""Each stated limit: well over it is refused and changes nothing, and just under it is taken."""

import subprocess
import sys

import pytest

from tests.limits import asking, ingesting
from tests.limits.caps import capped
from tests.limits.limit import MIB, names, padded
from tests.support.alerting import LOOPBACK, set_policy
from tests.support.api import ok, refused
from tests.support.deployments import Standalone, refusal_to_start, running

LIMITS = ingesting.LIMITS | asking.LIMITS
LISTS = ("filters", "dashboards", "views", "user", "role")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """With default limits. It is not the shared one, whose memory other tests have used."""
    with running(Standalone(tmp_path_factory.mktemp("limits"))) as own:
        set_policy(own.api, LOOPBACK)
        yield own


def state(api, stream):
    paths = [*LISTS, f"logstream/{stream}/schema", f"logstream/{stream}/retention"]
    streams = {each["name"] for each in api.get("/logstream")} - {"prejected"}  # It keeps a 400.
    rules = {rule["id"] for rule in api.get("/alerts")}
    return [api.get(f"/{path}") for path in paths], streams, rules, api.count(stream)


@pytest.mark.parametrize("name", LIMITS)
def test_limit(server, stream, name):
    limit, api = LIMITS[name], (server if server.is_running else server.start()).api
    api.ingest(stream, dict.fromkeys(asking.COLUMNS, 1) | {"message": "a"})
    before = state(api, stream)
    with capped(server.pid):
        refused(limit.send(api, stream, limit.over), limit.status, limit.phrase)
        assert state(api, stream) == before
        response = limit.send(api, stream, limit.under)
        assert response.is_success, response.text
        api.flush(stream)


def chain(depth):
    return {"a": chain(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("under", "over", "event", "keeper"),
    [
        pytest.param(255, 10**6, lambda n: {"x" * n: 1}, "p_overflow", id="a column's name"),
        pytest.param(
            1000, 50_000, lambda n: dict.fromkeys(names(n), 1), "p_overflow", id="columns"
        ),
        pytest.param(10, 200, chain, "a_" * 9 + "a", id="nested keys"),
    ],
)
def test_past_a_limit_on_columns_the_rest_is_kept_as_json(
    server, new_stream, under, over, event, keeper
):
    api, within, beyond = server.api, new_stream(), new_stream()
    with capped(server.pid):
        api.ingest(within, event(under))
        api.ingest(beyond, event(over))
        assert set(api.events(within)[0].values()) == {1}
        [row] = api.events(beyond)
    assert row.pop(keeper).count(":1") + len(row) == len(event(over))


def test_one_users_views(server):
    def put(name):
        return server.api.http.put(f"/views/{name}", json={"query": padded("SELECT 1 --", 65_000)})

    with capped(server.pid):
        replies = {name: put(name) for name in names(70, "large{}")}
    kept = [name for name, reply in replies.items() if reply.is_success]
    assert 3.8 * MIB < 65_000 * len(kept) <= 4 * MIB
    refused(replies["large69"], 413, "one user's views")
    assert {view["name"] for view in server.api.get("/views")} & replies.keys() == set(kept)
    for name in kept:
        ok(server.api.http.delete(f"/views/{name}"))


def test_streams_in_a_statement(start_server):
    server = start_server()
    for name in names(999, "s{}"):
        ok(server.api.create(name))
    server.api.ingest("s999", {"n": 1})
    # In groups, since DataFusion takes far longer to plan one long chain.
    scans = names(1000, "SELECT p_tags FROM s{}")
    union = " UNION ALL ".join(f"({' UNION ALL '.join(scans[n::25])})" for n in range(25))
    with capped(server.pid):
        refused(
            server.api.query("SELECT 1 FROM " + ", ".join(names(10_000, "s{}"))),
            400,
            "at most 1000",
        )
        assert server.api.rows(union) == [{"p_tags": ""}]


def test_the_least_memory_for_a_query(start_server, tmp_path):
    line = refusal_to_start(Standalone(tmp_path / "less", P_QUERY_MEMORY_LIMIT="0.24"))
    assert "P_QUERY_MEMORY_LIMIT" in line
    assert "0.25" in line
    api = start_server(P_QUERY_MEMORY_LIMIT="0.25").api
    api.ingest("app", [{"n": n, "message": f"order {n}"} for n in range(50_000)])
    api.flush("app")
    assert api.column("SELECT count(DISTINCT message) FROM app") == [50_000]
    assert api.column("SELECT n FROM app ORDER BY n") == list(range(50_000))


@pytest.mark.parametrize(
    ("work", "cap"),
    [("held = b'x' * 2**27; input()", {"memory_bytes": 2**26}), ("while 1: pass", {"cpu_s": 0.2})],
)
def test_a_runaway_is_stopped(work, cap):
    with subprocess.Popen([sys.executable, "-c", work], stdin=subprocess.PIPE) as process:
        try:
            with pytest.raises(AssertionError, match="over a cap"), capped(process.pid, **cap):
                process.wait(60)
        finally:
            process.kill()
