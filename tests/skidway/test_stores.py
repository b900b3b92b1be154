"""Servers and imports on each kind of bucket."""

import json
from contextlib import ExitStack
from pathlib import Path

import pytest

from deploy import servers
from deploy.processes import free_port
from tests.support.api import Api, eventually, ok
from tests.support.buckets import Buckets
from tests.support.deployments import SETTINGS, refusal_to_start, running
from tests.support.lifecycle import erased, numbers, skidway
from tests.support.parseable import Stream, import_parseable

TYPES = {"s3": "S3 bucket", "az": "Azure Blob Storage", "gs": "Google Object Store"}


@pytest.fixture(scope="module")
def buckets(tmp_path_factory):
    with Buckets(tmp_path_factory.mktemp("buckets")) as buckets:
        yield buckets


def node(name, bucket, folder, **settings):
    """Without a hot tier, the query engine has to read the bucket by itself."""
    env = SETTINGS | {"P_HOT_TIER_SIZE": "0", "P_QUERY_WORKERS": "1"} | bucket.env | settings
    return servers.skidway(name, bucket.command, free_port(), folder, env)


def exercise(bucket, writers, reader):
    assert reader.get("/about")["store"]["type"] == TYPES[bucket.scheme]
    reader.create("app", {"X-P-Custom-Partition": "zone"})
    for n in range(4):
        event = {"n": n, "zone": "a/b *é", "msg": f"said word{n}"}
        # A store that limits writes to the head can make an ingestor ask for a retry.
        eventually(lambda: writers[n % len(writers)].post("app", event).is_success)  # noqa: B023
        if n < 3:
            reader.flush("app")
    for _ in range(2):
        assert reader.column("SELECT n FROM app ORDER BY n") == [0, 1, 2, 3]
        assert reader.column("SELECT n FROM app WHERE search(msg, 'word2')") == [2]
        reader.compact("app")
    store = bucket.open()
    assert any(key.endswith(".words") for key in store.keys("app/"))
    store.delete([key for key in store.keys("app/") if key.endswith(".parquet")])
    lost = reader.query("SELECT msg FROM app", headers={"Cache-Control": "no-cache"})
    assert lost.is_server_error
    assert ".parquet" in lost.text


@pytest.mark.parametrize("kind", ["seaweedfs", "ceph", "azure", "google"])
def test_a_standalone_server(buckets, kind, tmp_path):
    bucket = buckets.new(kind)
    with running(node("server", bucket, tmp_path)) as server:
        exercise(bucket, [Api(server.url)], Api(server.url))


@pytest.mark.parametrize("kind", ["azure", "google"])
def test_a_cluster(buckets, kind, tmp_path):
    bucket = buckets.new(kind, write_pause_s=1)
    with ExitStack() as stack:
        redis = stack.enter_context(running(servers.redis(free_port(), tmp_path)))
        shared = {"P_REDIS_URL": f"redis://127.0.0.1:{redis.port}"}
        *writers, reader = (
            Api(
                stack.enter_context(
                    running(node(name, bucket, tmp_path, P_MODE=mode, **shared))
                ).url
            )
            for name, mode in [("one", "ingest"), ("two", "ingest"), ("querier", "query")]
        )
        exercise(bucket, writers, reader)


def test_settings_that_cannot_work_stop_start_up(buckets, tmp_path):
    azure, google = buckets.new("azure"), buckets.new("google")
    user = tmp_path / "user.json"
    user.write_text(json.dumps({"type": "authorized_user"}))
    for bucket, settings, phrase in [
        (azure, {"P_AZR_ACCESS_KEY": "d3Jvbmc="}, "P_AZR_CONTAINER or their credentials"),
        (azure, {"P_AZR_CLIENT_ID": "alone"}, "set all three or none"),
        (google, {"P_GCS_BUCKET": "nowhere"}, "NoSuchBucket"),
        (google, {"P_GCS_KEY_FILE": str(user)}, "is not a service account's key"),
        (google, {"P_GCS_TLS_SKIP_VERIFY": "true"}, "SSL_CERT_FILE"),
    ]:
        assert phrase in refusal_to_start(node("server", bucket, tmp_path, **settings))


@pytest.mark.parametrize(("old", "new"), [("minio", "azure"), ("azure", "google")])
def test_an_import_from_one_service_to_another(buckets, old, new, tmp_path):
    source, destination = buckets.new(old), buckets.new(new)
    stream = Stream(tmp_path / "files", "app")
    for n in range(40):  # More than are fetched at once.
        stream.add(f"2024-06-03T10:{n:02d}", {"n": [n]})
    store = source.open()
    for path in filter(Path.is_file, stream.root.rglob("*")):
        store.put_file(f"tenant/{path.relative_to(stream.root)}", path)
    before, env = store.keys(""), source.env_as("SOURCE") | destination.env
    done = import_parseable(tmp_path, f"{source.address}/tenant", destination.address, env=env)
    assert done.returncode == 0, done.stderr
    assert store.keys("") == before
    with running(node("server", destination, tmp_path)) as server:
        assert Api(server.url).column("SELECT n FROM app ORDER BY n") == list(range(40))


@pytest.mark.parametrize(("own", "other"), [("azure", "google"), ("google", "azure")])
def test_a_backup_to_another_service_and_back(buckets, own, other, tmp_path):
    old, vault, new = (buckets.new(kind, write_pause_s=1) for kind in (own, other, own))

    def succeeds(*arguments):
        done = skidway(*arguments, env=old.env | vault.env_as("BACKUP"))
        assert done.returncode == 0, done.stdout + done.stderr

    with running(node("old", old, tmp_path)) as server:
        api = Api(server.url)
        ok(api.create("app", {"X-P-Custom-Partition": "zone"}))
        rows = [{"n": n, "zone": "a/b *é"} for n in range(3)]
        eventually(lambda: api.post("app", rows).is_success)
        api.compact("app")
        for n in range(2):
            assert erased(api, "app", f"n = {n}") == 1
            succeeds("backup", old.address, f"{vault.address}/logs", "--keep", "1")
    assert sum(key.endswith(".parquet") for key in vault.open().keys("logs/")) == 1
    succeeds("check", f"{vault.address}/logs", "--backup")
    succeeds("restore", f"{vault.address}/logs", new.address)
    succeeds("check", new.address)
    with running(node("new", new, tmp_path)) as server:
        assert numbers(Api(server.url), "app") == [2]
