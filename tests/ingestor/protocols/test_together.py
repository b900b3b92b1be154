"""What holds for every protocol: its routes, overload, and a cluster."""

import re
from unittest.mock import Mock

import pytest
from google.rpc.status_pb2 import Status

from ingestor.api.routes import ingest_routes
from tests.support.api import ok
from tests.support.manual import page
from tests.support.protocols import (
    NANOS,
    THAT_DAY,
    bulk,
    bulk_body,
    call,
    firehose,
    kept,
    loki,
    loki_protobuf,
    otlp,
    otlp_logs,
    statuses,
    text,
)

ROUTES = [r for r in ingest_routes(Mock(), 100, None) if not r.path.startswith("/api/v1")]


def example(path):
    """A path that fits the route."""
    return re.sub(r"{(\w+)(:(_\w+)?.*?)?}", lambda m: m[3] or "x" * (m[1] != "rest"), path)


def send_each(api, stream):
    return [
        otlp(api, stream, otlp_logs([{"time_unix_nano": NANOS}])),
        bulk(api, bulk_body(stream, [{"@timestamp": NANOS}])),
        loki(api, stream, loki_protobuf((b"{}", [(NANOS, b"line")]))),
        firehose(api, stream, [b"{}"], "r1"),
        text(api, stream, "line"),
    ]


def test_the_manual_has_every_route_with_its_permission():
    rows = re.findall(r"^\| ([A-Z`, ]+) \| `(/.*?)`.*? \| `(\w+)` \|", page("protocols"), re.M)
    documented = {
        (method, example(path), permission)
        for methods, path, permission in rows
        for method in re.findall(r"\w+", methods)
    }
    served = {(r.method, example(r.path), r.requires.name.lower()) for r in ROUTES}
    assert served == documented


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: f"{route.method} {example(route.path)}")
def test_each_route_wants_credentials(api, route):
    status = call(api, route.method, example(route.path), auth=None).status_code
    assert status == (200 if route.requires.name == "PUBLIC" else 401)


def test_overload_is_a_503_in_each_protocols_own_form(start_server):
    server = start_server(P_STAGING_MAX_SIZE="1")
    ok(server.api.create("app"))
    ok(server.api.create("stuck", {"X-P-Time-Partition": "ts"}))
    (server.data / "stuck" / "date=2023-11-14").write_text("in the way of every flush")
    server.api.ingest("stuck", {"ts": NANOS})

    responses = send_each(server.api, "app")
    assert [(r.status_code, r.headers["Retry-After"]) for r in responses] == [(503, "2")] * 5
    assert Status.FromString(responses[0].content).code == 14
    assert responses[1].json()["error"]["type"] == "es_rejected_execution_exception"
    assert "staging is full" in responses[3].json()["errorMessage"]
    assert server.api.count("app") == 0


def test_items_for_a_stream_that_fails_get_a_429_and_the_rest_are_stored(server, new_stream):
    good, failing = new_stream(), new_stream()
    (server.data / failing).write_text("in the way of the stream's folder")
    response = bulk(server.api, bulk_body(failing, [{}]) + bulk_body(good, [{}]))
    (server.data / failing).unlink()
    assert (statuses(response), server.api.count(good)) == ([429, 201], 1)


def test_every_protocol_and_a_replay_through_nginx(start_cluster):
    api = start_cluster().api
    assert "version" in ok(call(api, "GET", "/")).json()
    assert "no console" not in call(api, "GET", "/", headers={"Accept": "text/html"}).text
    for route in ROUTES:
        assert call(api, route.method, example(route.path)).status_code != 404, route

    for _ in range(2):  # Each ingestor in turn. Firehose's request is the same one again.
        assert all(response.is_success for response in send_each(api, "app"))
    assert api.column("SELECT count(*) FROM app", **THAT_DAY) == [7]

    limit = {"X-P-Update-Stream": "true", "X-P-Time-Partition-Limit": "9999d"}
    ok(api.create("old", {"X-P-Time-Partition": "ts", "X-P-Time-Partition-Limit": "1d"}))
    send_each(api, "old")
    ok(api.create("old", limit))
    replayed = [ok(api.http.post("/logstream/old/rejected/replay")).json() for _ in range(2)]
    assert [each["replayed"] for each in replayed] == [4, 0]
    assert (api.count("old"), len(kept(api, "old"))) == (5, 4)
