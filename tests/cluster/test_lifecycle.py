"""Retention, deletion and backups across nodes, on S3."""

from contextlib import suppress

import pytest

from deploy import servers
from tests.support.api import Api, eventually, ok, refused
from tests.support.deployments import Cluster, Standalone, running
from tests.support.lifecycle import (
    TIMED,
    days_ago,
    erase,
    erased,
    holds,
    keys_holding,
    metric,
    numbers,
    retain,
    skidway,
)

SETTINGS = {"P_COMPACT_INTERVAL": "0.2", "P_SQL_TIMEOUT": "6", "P_PMETA_INTERVAL": "1"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running(Cluster(tmp_path_factory.mktemp("lifecycle"), **SETTINGS)) as shared:
        yield shared


def test_each_ingestor_and_pmeta_count_their_own_expired_rows(cluster, stream):
    api = cluster.api
    ok(api.create(stream, TIMED))
    for ingestor, old in zip(cluster.direct, (3, 5), strict=True):
        ingestor.ingest(stream, [{"t": days_ago(9)}] * old + [{"t": days_ago(0)}])
    api.compact(stream)
    ok(retain(api, stream, duration="2d"))

    def shares(name):
        return [metric(ingestor, name, stream) for ingestor in cluster.direct]

    eventually(lambda: shares("parseable_deleted_events_ingested") == [3, 5])
    assert shares("parseable_events_ingested") == [1, 1]
    assert shares("parseable_lifetime_events_ingested") == [4, 6]
    sql = (
        "SELECT DISTINCT parseable_deleted_events_ingested FROM pmeta "
        "WHERE parseable_deleted_storage_size_data > 0 ORDER BY 1"
    )
    eventually(lambda: api.column(sql)[:2] == [3, 5])


def test_pmeta_has_retention_too(cluster):
    api = cluster.api
    eventually(lambda: api.count("pmeta"))
    ok(retain(api, "pmeta", maxSize=1000))
    eventually(lambda: api.get("/logstream/pmeta/stats")["ingestion"]["deleted_count"])
    ok(api.http.put("/logstream/pmeta/retention", json=[]))
    latest = api.column("SELECT max(event_time) FROM pmeta")
    eventually(lambda: api.column("SELECT max(event_time) FROM pmeta") > latest)


def test_deleted_values_leave_the_bucket_and_another_query_nodes_disk(cluster, stream, tmp_path):
    other = cluster.another(cluster.querier, P_HOT_TIER_DIR=str(tmp_path / "hot")).start()
    api = Api(other.url)

    def copies():
        found = (path for path in tmp_path.glob("hot/*") if path.suffix != ".draft")
        with suppress(FileNotFoundError):
            return {path.suffix for path in found if holds(path.read_bytes(), "zz-secret")}
        return {"changing"}

    for n, ingestor in enumerate(cluster.direct):
        ingestor.ingest(stream, [{"n": n, "who": "ann"}, {"n": 9, "who": "zz-secret"}])
    cluster.api.compact(stream)
    eventually(lambda: api.events(stream) and copies() >= {".copy", ".arrow"})
    cluster.direct[0].ingest(stream, {"n": 9, "who": "zz-secret"})
    assert erased(cluster.api, stream, "who = 'zz-secret'") == 3
    assert numbers(api, stream) == [0, 1]
    eventually(lambda: not copies())
    eventually(lambda: not keys_holding(cluster.store, stream, "zz-secret"))
    assert other.stop() == 0


def test_a_bucket_goes_to_another_and_comes_back_as_a_folder(cluster, stream, tmp_path):
    cluster.api.ingest(stream, [{"n": 1}, {"n": 2}])
    cluster.api.flush(stream)
    env = servers.create_bucket(cluster.minio.url, "vault")
    apart = {name.replace("P_", "P_BACKUP_", 1): value for name, value in env.items()}
    for arguments, settings in [
        (("backup", "s3://skidway", "s3://vault/daily"), env),
        (("check", "s3://skidway"), env),
        (("check", "--backup", "s3://vault/daily"), apart),
        (("restore", "s3://vault/daily", tmp_path / "data"), apart),
    ]:
        done = skidway(*arguments, env=settings)
        assert done.returncode == 0, done.stdout + done.stderr
    with running(Standalone(tmp_path)) as restored:
        assert numbers(restored.api, stream) == [1, 2]


def test_the_rows_of_an_ingestor_that_was_down_are_restored_too(cluster, stream):
    api, down = cluster.api, cluster.ingestors[0]
    cluster.direct[0].ingest(stream, {"n": 1})
    down.kill()
    refused(erase(api, stream, "n = 1"), 503)
    ok(api.http.delete(f"/logstream/{stream}"))
    cluster.direct[1].ingest(stream, {"n": 2})
    ok(api.http.post(f"/trash/{stream}/restore"))
    refused(api.query(f"SELECT n FROM {stream}"), 503, "unflushed")
    down.start()
    assert numbers(api, stream) == [1, 2]
    eventually(lambda: not list(down.folder.glob(f"ingestor-1-staging/streams/{stream}/*")))
    assert numbers(api, stream) == [1, 2]
