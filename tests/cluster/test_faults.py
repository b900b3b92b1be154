"""Kill and cut off real processes. Each acknowledged event is there exactly once."""

import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.api import Api, eventually, ok, refused
from tests.support.deployments import arm, await_crash
from tests.support.shippers import Shippers

KEY = {"Idempotency-Key": "batch"}


def numbers(api, **options):
    return api.column("SELECT n FROM app ORDER BY n", **options)


@pytest.mark.parametrize("ack", ["disk", "bucket"])
def test_counts_are_exact_while_rows_move_under_two_query_nodes(start_cluster, ack):
    cluster = start_cluster(P_FLUSH_INTERVAL="0.3", P_ACK=ack)
    apis = [cluster.api, Api(cluster.another(cluster.querier).start().url)]
    with Shippers(cluster.nginx.url, "app", keyed=False) as shippers:
        for turn in range(50):
            acknowledged = len(shippers.acknowledged)
            [row] = apis[turn % 2].rows("SELECT count(*) AS n, count(DISTINCT id) AS ids FROM app")
            assert row["n"] == row["ids"] >= acknowledged
            if turn % 7 == 0:
                apis[turn % 3 % 2].flush("app")
    shippers.check(cluster.api)


@pytest.mark.parametrize("keyed", [True, False], ids=["keyed", "not keyed"])
def test_sigkill_of_each_node_under_load(start_cluster, keyed):
    cluster = start_cluster(P_FLUSH_INTERVAL="0.3")
    with Shippers(cluster.nginx.url, "app", keyed=keyed, threads=6) as shippers:
        for node in [*cluster.ingestors, cluster.querier, *cluster.ingestors]:
            node.kill()
            if not keyed:  # A keyed batch that was in flight waits for its ingestor's return.
                shippers.send_more()
            node.start()
            shippers.send_more()
    shippers.check(cluster.api)


def test_ingest_carries_on_through_nginx_with_one_ingestor_killed(start_cluster):
    cluster = start_cluster()
    for n in range(10):
        if n == 4:
            cluster.ingestors[0].kill()
        cluster.api.ingest("app", {"n": n})
    cluster.ingestors[0].start()
    assert numbers(cluster.api) == list(range(10))


def test_a_silent_ingestor_is_named_and_affects_only_what_it_may_hold(start_cluster):
    cluster = start_cluster()
    silent, other = cluster.direct
    writer = silent.get("/about")["nodeId"]
    silent.ingest("app", {"n": 1})
    silent.ingest("app", {"n": 2})
    [_, flushed_at] = cluster.api.column("SELECT p_timestamp FROM app ORDER BY n")
    cluster.api.flush("app")
    silent.ingest("app", {"n": 3})
    other.ingest("app", {"n": 4})
    other.ingest("other", {"n": 5})
    cluster.ingestors[0].kill()

    ways_out = ("Start the ingestor", "?partial=true", f"DELETE /api/v1/cluster/{writer}")
    refused(cluster.api.query("SELECT n FROM app"), 503, cluster.ingestors[0].url, *ways_out)
    refused(cluster.api.http.post("/logstream/app/flush"), 503, writer)
    assert cluster.api.count("other") == 1
    assert numbers(cluster.api, endTime=flushed_at) == [1]
    partial = ok(cluster.api.query("SELECT n FROM app ORDER BY n", {"partial": "true"}))
    assert [row["n"] for row in partial.json()] == [1, 2, 4]
    assert partial.headers["X-P-Incomplete"] == writer
    lenient = cluster.another(cluster.querier, P_QUERY_PARTIAL="true").start()
    assert numbers(Api(lenient.url)) == [1, 2, 4]

    ok(cluster.api.http.delete(f"/cluster/127.0.0.1:{cluster.ingestors[0].port}"))
    assert numbers(cluster.api) == [1, 2, 4]

    # It comes back after all, at another address.
    cluster.another(cluster.ingestors[0], P_STAGING_DIR="ingestor-1-staging").start()
    assert numbers(cluster.api) == [1, 2, 3, 4]


def test_a_frozen_ingestor_is_silent_too(start_cluster):
    cluster = start_cluster()
    cluster.direct[0].ingest("app", {"n": 1})
    os.kill(cluster.ingestors[0].pid, signal.SIGSTOP)
    refused(cluster.api.query("SELECT n FROM app"), 503, "does not answer")
    os.kill(cluster.ingestors[0].pid, signal.SIGCONT)
    assert numbers(cluster.api) == [1]


def test_a_returning_ingestor_does_not_bring_back_a_deleted_stream(start_cluster):
    cluster = start_cluster()
    cluster.direct[0].ingest("app", {"n": 1})
    cluster.ingestors[0].kill()
    ok(cluster.api.http.delete("/logstream/app?purge=true"))
    ok(cluster.api.create("app"))
    folder = cluster.ingestors[0].start().folder
    eventually(lambda: not list(folder.glob("ingestor-1-staging/streams/app/*")))
    assert cluster.api.count("app") == 0
    assert cluster.store.keys("app/") == ["app/.stream/head.json"]


def test_a_query_node_needs_nothing_but_the_bucket(start_cluster):
    cluster = start_cluster()
    with Shippers(cluster.nginx.url, "app", keyed=False) as shippers:
        cluster.querier.kill()
        assert cluster.ingestors[0].stop() == 0
        shippers.send_more()
        assert cluster.ingestors[1].stop() == 0
    cluster.redis.kill()
    api = Api(cluster.another(cluster.querier).start().url)
    shippers.check(api)
    assert {node["node_type"] for node in api.get("/cluster/info")} == {"querier"}


def test_with_bucket_acks_an_ingestor_can_vanish_with_its_disk(start_cluster):
    cluster = start_cluster(P_ACK="bucket")
    with Shippers(cluster.nginx.url, "app", keyed=False) as shippers:
        cluster.ingestors[0].kill()
        shutil.rmtree(cluster.ingestors[0].folder / "ingestor-1-staging")
        shippers.send_more(8)
    shippers.check(cluster.api)

    cluster.minio.kill()
    refused(cluster.api.post("app", {"id": -1}, KEY), 503)
    refused(cluster.api.post("app", {"id": -2}), 503)
    cluster.restart_minio()
    eventually(lambda: cluster.api.post("app", {"id": -1}, KEY).status_code == 200)
    assert cluster.api.column("SELECT id FROM app WHERE id < 0") == [-1]


def test_with_the_bucket_down_staging_fills_and_then_pushes_back(start_cluster):
    cluster = start_cluster(P_FLUSH_INTERVAL="0.2", P_STAGING_MAX_SIZE="200000")
    with Shippers(cluster.nginx.url, "app", keyed=True) as shippers:
        cluster.minio.kill()
        shippers.send_more()
        eventually(lambda: all(api.post("app", "[]").status_code == 503 for api in cluster.direct))
        full = cluster.direct[0].post("app", "[]")
        refused(full, 503, "staging is full")
        assert full.headers["Retry-After"]
        refused(cluster.api.query("SELECT count(*) FROM app"), 503, "s3://skidway/app")
        assert cluster.direct[0].http.get("/readiness").status_code == 503
        ok(cluster.direct[0].http.get("/liveness"))
        cluster.ingestors[0].kill()
        cluster.restart_minio()
        cluster.ingestors[0].start()
        shippers.send_more()
    shippers.check(cluster.api)


def test_with_redis_down_ingest_and_queries_go_on(start_cluster):
    cluster = start_cluster(P_FLUSH_INTERVAL="0.2")
    with Shippers(cluster.nginx.url, "app", keyed=True) as shippers:
        cluster.redis.kill()
        shippers.send_more()
        acknowledged = len(shippers.acknowledged)
        assert cluster.api.count("app") >= acknowledged
        cluster.direct[0].ingest("other", {"n": 1}, KEY)
        cluster.redis.start()
        shippers.send_more()
    shippers.check(cluster.api)

    # What was stored meanwhile is settled once Redis is back. Until then, anything goes in.
    eventually(lambda: cluster.direct[1].post("other", "[]", KEY).status_code == 422)
    cluster.direct[1].ingest("other", {"n": 1}, KEY)
    assert cluster.api.count("other") == 1


@pytest.mark.parametrize("step", ["claim.opened", "log.synced"])
def test_a_retry_waits_for_a_crashed_owner_to_settle(start_cluster, step):
    cluster = start_cluster()
    arm(cluster.ingestors[0], step)
    with pytest.raises(httpx.TransportError):
        cluster.direct[0].post("app", {"n": 1}, KEY)
    await_crash(cluster.ingestors[0])
    refused(cluster.direct[1].post("app", {"n": 1}, KEY), 503, "has not finished")
    cluster.ingestors[0].start()
    assert cluster.direct[1].ingest("app", {"n": 1}, KEY) == 1
    assert numbers(cluster.api) == [1]


def test_a_retry_is_stored_when_the_owner_stays_dead(start_cluster):
    cluster = start_cluster(P_IDEMPOTENCY_PATIENCE="3")
    arm(cluster.ingestors[0], "claim.opened")
    with pytest.raises(httpx.TransportError):
        cluster.direct[0].post("app", {"n": 1}, KEY)
    eventually(lambda: cluster.direct[1].post("app", {"n": 1}, KEY).status_code == 200)
    assert numbers(cluster.api) == [1]


def test_with_bucket_acks_a_recovered_batch_is_not_settled_before_its_commit(start_cluster):
    cluster = start_cluster(P_ACK="bucket")
    owner = cluster.ingestors[0]
    arm(owner, "log.synced")
    with pytest.raises(httpx.TransportError):
        cluster.direct[0].post("app", {"n": 1}, KEY)
    await_crash(owner)
    arm(owner, "flush.uploaded")
    await_crash(owner.launch())
    refused(cluster.direct[1].post("app", {"n": 1}, KEY), 503)
    owner.start()
    cluster.direct[1].ingest("app", {"n": 1}, KEY)
    assert numbers(cluster.api) == [1]


def test_with_the_bucket_frozen_only_new_columns_and_streams_are_refused(start_cluster):
    cluster = start_cluster()
    api = cluster.direct[0]
    api.ingest("app", {"n": 1})
    os.kill(cluster.minio.pid, signal.SIGSTOP)
    refused(api.post("app", {"new": 1}), 503, "does not answer")
    refused(api.post("other", {"n": 1}, KEY), 503, "does not answer")
    api.ingest("app", {"n": 2})
    os.kill(cluster.minio.pid, signal.SIGCONT)
    eventually(lambda: api.post("app", {"n": 3, "new": 1}).status_code == 200)
    assert numbers(cluster.api) == [1, 2, 3]


def test_an_ingestor_that_was_paused_does_not_take_redis_to_be_down(start_cluster):
    cluster = start_cluster()
    redis, paused = cluster.redis.pid, cluster.ingestors[0].pid
    cluster.direct[0].ingest("app", {"n": 0}, {"Idempotency-Key": "other"})
    cluster.direct[1].ingest("app", {"n": 1}, {"Idempotency-Key": "same"})
    with ThreadPoolExecutor(1) as sender:
        os.kill(redis, signal.SIGSTOP)
        retry = sender.submit(
            cluster.direct[0].ingest, "app", {"n": 1}, {"Idempotency-Key": "same"}
        )
        time.sleep(0.3)  # Its question to Redis is now on the way.
        os.kill(paused, signal.SIGSTOP)
        os.kill(redis, signal.SIGCONT)
        time.sleep(3)
        os.kill(paused, signal.SIGCONT)
        assert retry.result() == 1
    assert cluster.api.count("app") == 2
