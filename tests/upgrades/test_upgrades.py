"""What any release stored opens whole, and what a later one stored is left alone."""

import json
import tarfile
from pathlib import Path

import pytest

from common.store.documents import FORMAT_VERSION
from tests.support.api import Api, ok, refused
from tests.support.command import run
from tests.support.deployments import Standalone, refusal_to_start, running

RELEASES = sorted(Path(__file__).parent.glob("*.tar.xz"))
TOO_NEW = f"has format {FORMAT_VERSION + 1}, and this release reads up to {FORMAT_VERSION}; upgrade"


def thawed(archive, folder):
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return Standalone(folder), json.loads((folder / "record.json").read_text())


def holds(reply, recorded):
    """A later release may add keys to a reply."""
    if isinstance(recorded, dict):
        return all(key in reply and holds(reply[key], value) for key, value in recorded.items())
    if isinstance(recorded, list):
        return len(reply) == len(recorded) and all(map(holds, reply, recorded))
    return reply == recorded


def from_the_future(path):
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": FORMAT_VERSION + 1}))


@pytest.mark.parametrize("archive", RELEASES, ids=lambda path: path.name)
def test_a_frozen_release_opens_whole_and_carries_on(archive, tmp_path):
    server, record = thawed(archive, tmp_path)
    assert server.segments()
    with running(server):
        api = server.api
        for path, recorded in record["replies"].items():
            assert holds(api.get(path), recorded), path
        assert {sql: api.rows(sql) for sql in record["rows"]} == record["rows"]
        api.compact("app")
        assert {sql: api.rows(sql) for sql in record["rows"]} == record["rows"]

        api.ingest("app", {"at": "2026-03-06T00:00:00Z"})
        by_key = Api(server.url, auth=None)
        by_key.http.headers["X-API-Key"] = record["key"]
        for reader in Api(server.url, ("reader1", record["password"])), by_key:
            assert reader.count("app") == 130
            refused(reader.query("SELECT * FROM typed"), 403)
        ok(api.http.post("/trash/deleted/restore"))
        assert api.events("deleted") == [{"n": 1}]
        run(server, "check", server.data)


@pytest.mark.parametrize("name", ["data/.skidway/deployment.json", "server-staging/writer.json"])
def test_a_node_does_not_start_on_a_newer_format(tmp_path, name):
    server, _ = thawed(RELEASES[-1], tmp_path)
    from_the_future(tmp_path / name)
    log = {path: path.read_bytes() for path in server.segments()}
    assert f"{Path(name).name} {TOO_NEW}" in refusal_to_start(server)
    assert {path: path.read_bytes() for path in server.segments()} == log


def test_a_running_node_leaves_a_newer_stream_alone(start_server):
    server = start_server()
    for stream in "newer", "other":
        server.api.ingest(stream, {"n": 1})
        server.api.flush(stream)
    head = server.data / "newer" / ".stream" / "head.json"
    from_the_future(head)
    written = head.read_bytes()
    refused(server.api.post("newer", {"new_column": 1}), 503, TOO_NEW)
    refused(server.api.query("SELECT * FROM newer"), 503, TOO_NEW)
    assert head.read_bytes() == written
    assert server.api.count("other") == 1
    assert server.api.get("/logstream") == [{"name": "newer"}, {"name": "other"}]
