"""Refused records: kept, listed, replayed, and bounded."""

import gzip
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Api, ok, refused
from tests.support.protocols import (
    NANOS,
    THAT_DAY,
    bulk,
    bulk_body,
    firehose,
    kept,
    loki,
    loki_protobuf,
    original,
    otlp,
    otlp_logs,
)

YOUNG_ONLY = {"X-P-Time-Partition": "ts", "X-P-Time-Partition-Limit": "7d"}
ANY_AGE = {"X-P-Update-Stream": "true", "X-P-Time-Partition-Limit": "9999d"}


def replay(api, stream, **chosen):
    return ok(api.http.post(f"/logstream/{stream}/rejected/replay", json=chosen or None)).json()


def old_events(count):
    return [{"ts": NANOS, "n": n} for n in range(count)]


def test_the_original_bytes_are_kept(api, stream):
    lines = [b'{"a":"\xff\\xff"}', rb"plain \xff", b"\x00\x01"]
    api.post(stream, b"\n".join(lines), {"X-P-Tag-Env": "prod"})
    cut = gzip.compress(b'{"a":1}')[:-5]
    refused(api.post(stream, cut, {"Content-Encoding": "gzip"}), 400)
    records = kept(api, stream)
    assert list(map(original, records)) == [*lines, cut]
    assert [record.get("position") for record in records] == [1, 2, 3, None]
    assert (records[0]["stream"], records[0]["p_tags"]) == (stream, "env=prod")
    assert records[0]["reason"].startswith("line 1: not valid JSON")


def test_every_protocols_records_replay_once_the_cause_is_fixed(api, stream):
    ok(api.create(stream, YOUNG_ONLY))
    api.post(stream, old_events(1), {"X-P-Tag-Env": "prod"})
    otlp(api, stream, otlp_logs([{"time_unix_nano": NANOS}], {"service.name": "cart"}))
    loki(api, stream, loki_protobuf((b'{app="a"}', [(NANOS, b"line")])))
    bulk(api, bulk_body(stream, [{"@timestamp": NANOS}, b"never JSON"]))
    firehose(api, stream, [b"a line"])
    sources = ["json", "otlp-logs", "loki", "elasticsearch", "elasticsearch", "firehose"]
    assert [record["source"] for record in kept(api, stream)] == sources

    outcome = replay(api, stream)
    assert (outcome["replayed"], outcome["refused"], api.count(stream)) == (0, 5, 0)
    assert outcome["reasons"][0]["reason"] == "'ts' is older than the stream's limit of 7 days"

    ok(api.create(stream, ANY_AGE))
    assert replay(api, stream) == {"replayed": 5, "refused": 0, "reasons": [], "cursor": None}
    assert replay(api, stream)["replayed"] == 0
    assert api.column(f"SELECT count(*) FROM {stream}", **THAT_DAY) == [5]
    assert api.column(f"SELECT p_tags FROM {stream} WHERE n = 0") == ["env=prod"]
    assert [record["replayed"] for record in kept(api, stream)] == [True] * 4 + [False, True]


def test_only_the_chosen_records_are_replayed(api, stream):
    ok(api.create(stream, YOUNG_ONLY))
    api.post(stream, old_events(2))
    ok(api.create(stream, ANY_AGE))
    assert replay(api, stream, ids=[kept(api, stream)[1]["id"]])["replayed"] == 1
    assert api.column(f"SELECT n FROM {stream}") == [1]


def test_a_stream_does_not_inherit_the_records_of_a_deleted_one(api, stream):
    keyed = {"Idempotency-Key": "k"}
    ok(api.create(stream, YOUNG_ONLY))
    api.post(stream, old_events(1), keyed)
    [old] = kept(api, stream)
    ok(api.http.delete(f"/logstream/{stream}"))
    refused(api.http.post(f"/logstream/{stream}/rejected/replay"), 404)
    assert kept(api, stream) == []

    ok(api.create(stream, YOUNG_ONLY))
    assert kept(api, stream) == []
    api.post(stream, old_events(1), keyed)
    ok(api.create(stream, ANY_AGE))
    assert replay(api, stream, ids=[old["id"]])["replayed"] == 0
    assert (replay(api, stream)["replayed"], api.count(stream)) == (1, 1)
    assert len(api.get(f"/logstream/{stream}/rejected", deleted=True)["records"]) == 2
    assert (replay(api, stream, deleted=True)["replayed"], api.count(stream)) == (1, 2)


def test_a_body_refused_before_its_stream_exists_is_shown_afterwards(api, stream):
    assert otlp(api, stream, b"\xff").status_code == 400
    ok(api.create(stream))
    assert list(map(original, kept(api, stream))) == [b"\xff"]


def test_replays_at_once_store_each_record_once(server, api, stream):
    ok(api.create(stream, YOUNG_ONLY))
    api.post(stream, old_events(1100))
    ok(api.create(stream, ANY_AGE))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: replay(Api(server.url), stream), range(3)))
    assert api.column(f"SELECT n FROM {stream} ORDER BY n") == list(range(1100))


def test_a_replay_is_remembered_after_its_keys_are_forgotten(start_server):
    server = start_server(P_IDEMPOTENCY_WINDOW="0.001")
    assert server.api.get("/logstream/app/rejected") == {"records": [], "cursor": None}
    ok(server.api.create("app", YOUNG_ONLY))
    server.api.post("app", old_events(3))
    ok(server.api.create("app", ANY_AGE))
    assert replay(server.api, "app")["replayed"] == 3
    server.kill()
    server.start()
    assert (replay(server.api, "app")["replayed"], server.api.count("app")) == (0, 3)


def test_a_body_with_too_many_bad_records_is_kept_whole(api, stream):
    ok(api.create(stream, YOUNG_ONLY))
    refused(api.post(stream, old_events(20_001)), 400, "none was stored")
    ok(api.create(stream, ANY_AGE))
    assert (replay(api, stream)["replayed"], api.count(stream)) == (1, 20_001)


def test_pages_hold_each_record_of_their_stream_once(api, new_stream):
    stream = new_stream()
    api.post(new_stream(), "another stream's")
    api.post(stream, "\n".join(f"bad {n}" for n in range(25)))
    seen, page = [], {"cursor": ""}
    while page["cursor"] is not None:
        page = api.get(f"/logstream/{stream}/rejected", limit=10, cursor=page["cursor"])
        seen += [record["record"] for record in page["records"]]
    assert seen == [f"bad {n}" for n in reversed(range(25))]


@pytest.mark.parametrize("query", [{"limit": 0}, {"limit": "x"}, {"cursor": "' OR ''='"}])
def test_bad_paging(api, stream, query):
    refused(api.http.get(f"/logstream/{stream}/rejected", params=query), 400)


def test_a_flood_is_counted_but_not_kept_and_spares_other_streams(start_server):
    api = start_server().api
    for _ in range(6):
        refused(api.post("flood", "x" * 5_000_000), 400, "not valid JSON")
    assert api.column("SELECT count(*) FROM prejected") == [4]
    assert len(api.get("/logstream/flood/rejected")["records"]) == 1  # A page is bounded too.
    counted = re.findall(
        r'rejected_records_total{kept="(\w+)".* (\S+)', api.http.get("/metrics").text
    )
    assert dict(counted) == {"true": "4.0", "false": "2.0"}

    api.post("quiet", "bad")
    assert len(kept(api, "quiet")) == 1
    # Firehose would never hear of this record, so it must not be told of success.
    response = firehose(api, "flood", [json.dumps({"p_tags": 1}).encode()])
    assert (response.status_code, "could not be kept" in response.text) == (503, True)
