"""Deleting rows by filter."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import httpx
import msgspec
import pytest

from common.auth import node_authorization
from common.store.local import LocalStore
from tests.support.api import ALL_TIME, Api, eventually, ok, refused, unordered
from tests.support.deployments import arm, await_crash
from tests.support.exploring import tailing
from tests.support.lifecycle import (
    BRISK,
    TIMED,
    erase,
    erased,
    figures,
    keys_holding,
    metric,
    numbers,
)


def fill(api, stream):
    """Compacted, flushed and unflushed rows over three days, with holes and mixed types."""
    chance = random.Random(1)
    ok(api.create(stream, TIMED | {"X-P-Custom-Partition": "zone"}))
    for part, settle in enumerate([api.compact, api.flush, lambda _: None]):
        rows = [
            {
                "n": n,
                "t": 1_704_067_200 + chance.randrange(3 * 86_400),
                "zone": chance.choice("ab"),
                "User": chance.choice(["ann", "bob", None]),
                "status": chance.choice(["200", "503", "n/a"]),
                "message": f"{chance.choice(['Disk full', 'all well'])} {n}",
                "tags": chance.sample(["x", "y", "z"], 2),
                "load": chance.randrange(9) + (0.5 if part else 0),
            }
            | ({"late": n} if part == 2 else {})
            for n in range(part * 60, part * 60 + 60)
        ]
        api.ingest(stream, rows)
        settle(stream)


def test_exactly_the_rows_that_a_query_finds_are_deleted(api, stream):
    fill(api, stream)
    day = {"startTime": "2024-01-01T17:00:01Z", "endTime": "2024-01-02T09:30:00Z"}
    for condition, span in [
        ("\"User\" <> 'bob' AND n % 2 = 0", {}),  # Null is not true, so those rows stay.
        ("status >= 500 AND zone = 'a'", {}),
        ("search(message, 'disk') AND n % 3 = 0", {}),
        ("true", day),
        ("late IS NULL AND load < 2 AND t < now()", {}),
        ("array_has(tags, 'x') AND search('ann')", {}),
        ("zone = 'b'", {}),
    ]:
        before = api.rows(f"SELECT * FROM {stream}")
        doomed = set(api.column(f"SELECT n FROM {stream} WHERE {condition}", **span))
        assert erased(api, stream, condition, dry_run=True, **span) == len(doomed) > 0
        assert api.count(stream) == len(before)
        assert erased(api, stream, condition, **span) == len(doomed)
        left = [row for row in before if row["n"] not in doomed]
        assert unordered(api.rows(f"SELECT * FROM {stream}")) == unordered(left)
        assert api.rows(f"SELECT count(*) c, max(n) m, sum(n) s FROM {stream}") == [
            {"c": len(left), "m": max(r["n"] for r in left), "s": sum(r["n"] for r in left)}
        ]
        assert erased(api, stream, condition, **span) == 0
    assert figures(api, stream) == (len(left), 180 - len(left), 180)
    assert metric(api, "parseable_events_ingested", stream) == len(left)
    assert erased(api, stream, "true") == len(left)
    assert api.get(f"/logstream/{stream}/stats")["ingestion"]["size"] == "0 Bytes"
    assert metric(api, "parseable_storage_size", stream) == 0


def test_a_bad_request_deletes_nothing(api, stream):
    path = f"/logstream/{stream}/delete"
    refused(erase(api, stream, "true"), 404)
    api.ingest(stream, [{"n": 1, "s": "1"}, {"n": 2, "s": "x"}])
    for condition, phrase in [
        (" ", "filter is empty"),
        ("nobody = 1", "nobody"),
        ("n = 1) OR (true", "parentheses"),
        ("random() < 2", "chance"),
        ("CAST(s AS INT) = 1", "Cannot cast"),
    ]:
        refused(erase(api, stream, condition), 400, phrase)
    body = {"filter": "true", **ALL_TIME}
    refused(api.http.post(path, json=body), 400, "dryRun")
    refused(api.http.post(f"{path}?dryRun=true", json=body | {"dryRun": False}), 400, "dryRun")
    refused(erase(api, stream, "true", startTime="soon"), 400, "startTime")
    assert numbers(api, stream) == [1, 2]


def test_a_large_file_keeps_the_rest_of_its_rows_and_their_index(api, stream):
    for start in range(0, 140_000, 70_000):  # Two row groups.
        api.ingest(stream, [{"n": n, "m": f"w{n}"} for n in range(start, start + 70_000)])
    api.compact(stream)
    assert erased(api, stream, "n % 1000 = 7 OR n > 139000") == 139 + 999
    kept = [n for n in range(139_001) if n % 1000 != 7]
    assert api.column(f"SELECT sum(n) FROM {stream}") == [sum(kept)]
    assert api.column(f"SELECT n FROM {stream} WHERE search(m, 'w135008')") == [135_008]


def test_the_values_leave_the_bucket_even_after_a_crash(start_server):
    server = start_server(**BRISK)
    api, store = server.api, LocalStore(server.data)
    for part in range(2):
        users = ["ann", "bob", "zz-secret"]  # As the largest, it is in the manifest too.
        api.ingest("app", [{"n": n, "who": users[n % 3]} for n in range(part * 90, part * 90 + 90)])
        api.compact("app")
    kinds = {key.rpartition(".")[2] for key in keys_holding(store, "app", "zz-secret")}
    assert kinds == {"parquet", "json", "summaries"}

    arm(server, "rewrite.uploaded")  # It leaves a stray file that has the other secret.
    with pytest.raises(httpx.TransportError):
        erase(api, "app", "who = 'bob'")
    await_crash(server)
    server.start()
    assert api.count("app") == 180
    assert erased(api, "app", "who = 'zz-secret'") == 60
    server.kill()
    server.start()
    eventually(lambda: not keys_holding(store, "app", "zz-secret"))
    eventually(lambda: len(list(server.data.glob("app/.stream/rewrites/*.words"))) == 1)
    assert api.count("app") == 120


def test_a_tail_that_lags_can_no_longer_get_them(server, stream):
    api, about = server.api, server.api.get("/about")
    node = {"Authorization": node_authorization("admin", "admin", about["deploymentId"])}

    def in_ring():
        [epoch] = json.loads((server.data / stream / ".stream/head.json").read_text())["epochs"]
        path, body = f"/node/{about['nodeId']}/{stream}/tail", {"epoch": epoch, "start": 0}
        reply = ok(api.http.post(path, json=body, headers=node, auth=None))
        return msgspec.msgpack.decode(reply.content)["rows"]

    ok(api.create(stream))
    with tailing(api, stream):
        api.ingest(stream, {"who": "zz-secret"})
        assert b"zz-secret" in in_ring()
        assert erased(api, stream, "true") == 1
        assert in_ring() == b""


def test_it_takes_turns_with_ingest_and_compaction(server, stream):
    def churn():
        api = Api(server.url)
        for n in range(100, 112):
            api.ingest(stream, {"n": n})
            api.compact(stream)

    server.api.ingest(stream, [{"n": n} for n in range(10)])
    with ThreadPoolExecutor(3) as pool:
        churning = pool.submit(churn)
        counts = pool.map(lambda n: erased(Api(server.url), stream, f"n = {n}"), range(8))
        assert list(counts) == [1] * 8
        churning.result()
    assert numbers(server.api, stream) == [8, 9, *range(100, 112)]
