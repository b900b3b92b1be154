"""Deleting a stream, and undoing that."""

import httpx
import pytest

from tests.support.api import eventually, ok, refused
from tests.support.deployments import arm, await_crash
from tests.support.lifecycle import BRISK, TIMED, days_ago, metric, numbers, retain


def fill(api, stream):
    for n, settle in enumerate([api.compact, api.flush, lambda _: None]):
        api.ingest(stream, {"n": n, "old": True})
        settle(stream)


def delete(api, stream, **params):
    ok(api.http.delete(f"/logstream/{stream}", params=params))


def restore(api, stream, **body):
    return api.http.post(f"/trash/{stream}/restore", json=body or None)


def trashed(api, stream):
    return [item for item in api.get("/trash") if item["name"] == stream]


def objects(server, stream):
    return [path.name for path in (server.data / stream).rglob("*") if path.is_file()]


def test_a_deleted_stream_comes_back_whole(api, stream):
    fill(api, stream)
    ok(retain(api, stream, duration="9d"))
    info = api.get(f"/logstream/{stream}/info")
    delete(api, stream)
    refused(api.query(f"SELECT * FROM {stream}"), 400, "does not exist")
    assert metric(api, "parseable_events_deleted", stream) == 3
    eventually(lambda: trashed(api, stream)[0]["events"] == 3)
    [item] = trashed(api, stream)
    assert item["deletedAt"] < days_ago(-6.9) < item["expiresAt"] < days_ago(-7.1)

    assert ok(restore(api, stream)).json() == {"id": item["id"]}
    assert numbers(api, stream) == [0, 1, 2]
    assert api.get(f"/logstream/{stream}/info") == info
    assert api.get(f"/logstream/{stream}/retention")[0]["duration"] == "9d"
    assert metric(api, "parseable_events_deleted", stream) == 0
    assert not trashed(api, stream)
    refused(restore(api, stream), 404, "the trash has no stream")
    api.ingest(stream, {"n": 3})
    api.compact(stream)
    assert numbers(api, stream) == [0, 1, 2, 3]


def test_it_joins_the_stream_that_a_shipper_has_made_meanwhile(api, stream):
    fill(api, stream)
    delete(api, stream)
    api.ingest(stream, {"n": 3.5, "new": "x"})
    api.compact(stream)
    api.ingest(stream, {"n": 4})
    assert numbers(api, stream) == [3.5, 4]
    ok(restore(api, stream))
    api.ingest(stream, {"n": 5, "old": False})
    for settle in (api.compact, lambda _: None):
        assert numbers(api, stream) == [0, 1, 2, 3.5, 4, 5]
        assert api.column(f"SELECT n FROM {stream} WHERE old OR new = 'x' ORDER BY n")[-1] == 3.5
        settle(stream)
    assert metric(api, "parseable_events_ingested", stream) == 6


@pytest.mark.parametrize(
    ("headers", "old", "new", "phrase"),
    [
        (TIMED, {"t": "2024-01-01"}, {}, "time column"),
        ({}, {"v": 1}, {"v": "one"}, "'v' was int64 and is now utf8"),
        ({}, {"v": 2**60 + 1}, {"v": 0.5}, "'v' was int64 and is now float64"),
        ({}, {"a": {"b": 1}}, {"a_b": 1}, "another key"),
    ],
)
def test_streams_that_cannot_be_joined_can_change_places(api, stream, headers, old, new, phrase):
    ok(api.create(stream, headers))
    api.ingest(stream, old | {"n": 1})
    delete(api, stream)
    api.ingest(stream, new | {"n": 2})
    refused(restore(api, stream), 409, phrase, "replace")
    for shown in ([1], [2], [1]):
        ok(restore(api, stream, replace=True))
        assert numbers(api, stream) == shown


def test_restoring_puts_no_rows_under_a_retention_that_they_did_not_have(api, stream):
    api.ingest(stream, {"n": 1})
    delete(api, stream)
    ok(api.create(stream))
    ok(retain(api, stream, duration="1d"))
    refused(restore(api, stream), 409, "another retention")


def test_one_of_several_is_chosen_by_its_id(server, stream):
    api = server.api
    for n in range(3):
        api.ingest(stream, {"n": n})
        delete(api, stream)
    first, second, third = (item["id"] for item in trashed(api, stream))
    refused(restore(api, stream, id="nope"), 404, "nope")
    refused(api.http.delete(f"/trash/{stream}?ID={first}"), 400, "ID")
    assert ok(api.http.delete(f"/trash/{stream}?id={second}")).json() == {"ids": [second]}
    ok(restore(api, stream, id=first))
    assert numbers(api, stream) == [0]
    assert ok(api.http.delete(f"/trash/{stream}")).json() == {"ids": [third]}
    assert (len(server.files(stream)), numbers(api, stream)) == (1, [0])
    delete(api, stream, purge=True)
    assert (trashed(api, stream), objects(server, stream)) == ([], ["head.json"])


def test_deleting_a_name_again_and_again_does_not_push_out_its_largest_stream(api, stream):
    fill(api, stream)
    for _ in range(18):
        delete(api, stream)
        ok(api.create(stream))
    items = trashed(api, stream)
    assert len(items) == 16
    ok(restore(api, stream, id=items[0]["id"]))
    assert numbers(api, stream) == [0, 1, 2]


def test_unflushed_rows_outlive_a_crash_a_new_stream_and_a_sweep(start_server):
    server = start_server()
    fill(server.api, "app")
    arm(server, "delete.marked")
    with pytest.raises(httpx.TransportError):
        delete(server.api, "app")
    await_crash(server)
    api = server.start().api
    api.ingest("app", {"n": 9})
    eventually(lambda: len(server.segments()) == 1)
    delete(api, "app", purge=True)  # It sweeps.
    ok(restore(api, "app"))
    assert numbers(api, "app") == [0, 1, 2]


def test_the_trash_empties_itself(start_server):
    server = start_server(**BRISK, P_RESTORE_WINDOW="1")
    fill(server.api, "app")
    delete(server.api, "app")
    eventually(lambda: objects(server, "app") == ["head.json"])
    assert server.api.get("/trash") == []
    refused(restore(server.api, "app"), 404)
