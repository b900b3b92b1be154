import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Api, ok, refused

MILLISECONDS = {"Timestamp": ["Millisecond", None]}
OWN = {"p_metadata": "Utf8", "p_tags": "Utf8", "p_timestamp": MILLISECONDS}


def test_create_list_and_delete(server, stream):
    api = server.api
    assert ok(api.create(stream)).text == "Log stream created"
    refused(api.create(stream), 400, "already exists")
    assert {"name": stream} in api.get("/logstream")
    assert api.rows(f"SELECT * FROM {stream} LIMIT 1") == []
    api.ingest(stream, {"n": "flushed"})
    api.flush(stream)
    api.ingest(stream, {"n": "staged"})

    deleted = ok(api.http.delete(f"/logstream/{stream}?purge=true"))
    assert deleted.text == f"log stream {stream} deleted"
    assert {"name": stream} not in api.get("/logstream")
    assert [path.name for path in (server.data / stream).rglob("*.*")] == [".stream", "head.json"]
    refused(api.query(f"SELECT * FROM {stream}"), 400, "does not exist")
    for method, tail in [("DELETE", ""), ("POST", "/flush"), ("GET", "/info"), ("GET", "/stats")]:
        refused(api.http.request(method, f"/logstream/{stream}{tail}"), 404, stream)

    api.ingest(stream, {"n": 1})
    assert api.events(stream) == [{"n": 1}]


def test_only_one_of_several_racing_creations_succeeds(server, stream):
    with ThreadPoolExecutor(6) as pool:
        statuses = pool.map(lambda _: Api(server.url).create(stream).status_code, range(6))
        assert sorted(statuses) == [200] + [400] * 5


def test_a_standalone_server_has_no_pmeta(api):
    assert {"name": "pmeta"} not in api.get("/logstream")
    refused(api.create("pmeta"), 400, "reserved")


def test_the_schema_is_in_arrows_json_form_and_points_out_siblings(api, stream):
    api.ingest(stream, [{"z": 1, "a": {"b": 1.5}, "ok": True, "l": ["x"]}, {"z": "none"}])
    fields = api.get(f"/logstream/{stream}/schema")["fields"]
    plain = {"nullable": True, "dict_id": 0, "dict_is_ordered": False, "metadata": {}}
    sibling = {"name": "z_utf8", "data_type": "Utf8", "metadata": {"sibling_of": "z"}}
    assert fields[0] == {"name": "a_b", "data_type": "Float64"} | plain
    assert fields[-1] == plain | sibling
    assert api.types(stream) == OWN | {
        "a_b": "Float64",
        "l": {"List": {"name": "item", "data_type": "Utf8"} | plain},
        "ok": "Boolean",
        "z": "Int64",
        "z_utf8": "Utf8",
    }


def test_detection_gives_the_schema_that_ingest_would(api, stream):
    sample = '{"a":{"b":1},"when":"2026-01-02T03:04:05Z"}\n{"a":{"b":2.5},"l":[1]}'
    detected = ok(api.http.post("/logstream/schema/detect", content=sample)).json()
    api.ingest(stream, sample)
    assert {f["name"]: f["data_type"] for f in detected["fields"]} | OWN == api.types(stream)
    refused(api.http.post("/logstream/schema/detect", content='{"a":'), 400, "record 1")


def test_info_and_stats_count_unflushed_rows_too(server, stream):
    api = server.api
    headers = {
        "X-P-Time-Partition": "t",
        "X-P-Custom-Partition": "k",
        "X-P-Telemetry-Type": "events",
    }
    ok(api.create(stream, headers))
    assert "firstEventAt" not in api.get(f"/logstream/{stream}/info")
    first, second = (
        '[{"t":"2024-01-01T10:00:00Z"},{"t":"2024-01-02T10:00:00Z"}]',
        '{"t":1704276000}',
    )
    api.ingest(stream, first)
    api.flush(stream)
    api.ingest(stream, second)

    info = api.get(f"/logstream/{stream}/info")
    assert info["firstEventAt"] == info["first-event-at"] == "2024-01-01T10:00:00.000000Z"
    assert info["latestEventAt"] == "2024-01-03T10:00:00.000000Z"
    assert (info["timePartition"], info["customPartition"]) == ("t", "k")
    assert (info["streamType"], info["telemetryType"]) == ("UserDefined", "events")

    stats = api.get(f"/logstream/{stream}/stats")
    stored = sum((server.data / key).stat().st_size for key in server.files(stream))
    assert stats["stream"] == stream
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}\.\d{6}Z", stats["time"])
    assert stats["ingestion"]["count"] == 3
    assert (stats["ingestion"]["format"], stats["storage"]["format"]) == ("json", "parquet")
    assert stats["ingestion"]["size"] == f"{len(first + second)} Bytes"
    assert stats["storage"]["size"] == f"{stored} Bytes"
    assert api.get(f"/logstream/{stream}/stats", date="2024-01-02")["events"] == 1
    refused(api.http.get(f"/logstream/{stream}/stats?date=soon"), 400, "YYYY-MM-DD")


def test_a_static_schema_holds_every_type_and_refuses_the_rest(api, stream):
    fields = {"s": "string", "i": "int", "f": "double", "b": "boolean", "at": "datetime"}
    ok(api.create(stream, fields=fields | {"d": "date", "l": "float_list", "db_host": "string"}))
    event = {"s": "x", "i": "12", "f": "1.50", "b": True, "at": "2026-01-02T03:04:05.123456Z"}
    event |= {"d": "2026-01-02", "l": [1, 2], "db": {"host": "h"}}
    stored = {"s": "x", "i": 12, "f": 1.5, "b": True, "at": "2026-01-02T03:04:05.123456"}
    stored |= {"d": "2026-01-02", "l": [1.0, 2.0], "db_host": "h"}
    api.ingest(stream, [event, {"i": 1.0, "d": "9999-12-31"}])
    for bad, reason in [
        ({"extra": 1}, "'extra' is not in the stream's static schema"),
        ({"i": 1.5}, "'1.5' in 'i' is not of type int64"),
        ({"d": "2026-02-30"}, "is not of type date"),
        ({"db": {"host": "a"}, "db_host": "b"}, "two keys"),
    ]:
        refused(api.post(stream, bad), 400, reason)
    for _ in ("unflushed", "flushed"):
        assert api.events(stream) == [stored, {"i": 1, "d": "9999-12-31"}]
        assert api.column(f"SELECT i FROM {stream} WHERE d = '2026-01-02' AND b") == [12]
        api.flush(stream)
    assert api.get(f"/logstream/{stream}/info")["staticSchemaFlag"] == "true"


@pytest.mark.parametrize(
    ("headers", "fields", "phrase"),
    [
        ({"X-P-Custom-Partition": "a,b,c,d"}, None, "3 distinct columns"),
        ({"X-P-Time-Partition": "p_timestamp"}, None, "reserved"),
        ({"X-P-Time-Partition": "t", "X-P-Time-Partition-Limit": "3w"}, None, "like 90d"),
        ({"X-P-Time-Partition-Limit": "9d"}, None, "needs a stream with"),
        ({"X-P-Telemetry-Type": "vibes"}, None, "X-P-Telemetry-Type"),
        ({"X-P-Static-Schema-Flag": "true"}, None, "bad request body"),
        ({}, {"a": "uuid"}, "unknown data_type"),
        ({}, {"": "int"}, "cannot name a column"),
        ({"X-P-Time-Partition": "t"}, {"t": "int"}, "as a datetime"),
        ({"X-P-Custom-Partition": "k"}, {"a": "int"}, "not in the static schema"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_definition_creates_nothing(api, stream, headers, fields, phrase):
    refused(api.create(stream, headers, fields), 400, phrase)
    refused(api.http.get(f"/logstream/{stream}/info"), 404)


def test_the_limit_and_custom_partitions_can_change_but_not_the_time_column(server, stream):
    api, update = server.api, {"X-P-Update-Stream": "true"}
    refused(api.create(stream, update), 404)
    ok(api.create(stream, {"X-P-Time-Partition": "t"}))
    api.ingest(stream, {"t": "2001-01-01", "k": "v"})
    ok(api.create(stream, update | {"X-P-Time-Partition-Limit": "9d", "X-P-Custom-Partition": "k"}))
    refused(api.post(stream, {"t": "2001-01-01"}), 400, "limit of 9 days")
    refused(api.create(stream, update | {"X-P-Time-Partition": "u"}), 400, "cannot change")
    api.flush(stream)
    assert "/k=v/" in server.files(stream)[0]
