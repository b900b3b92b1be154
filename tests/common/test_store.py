"""One contract, for every store."""

import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest

from common.errors import ServiceError, StartupError
from common.store import documents
from common.store.base import StoreError
from common.store.deployment import Deployment, open_deployment
from common.store.local import LocalStore
from deploy import servers
from deploy.processes import free_port
from skidway.stores import open_address
from tests.support.deployments import running, s3_store


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with running(servers.minio(free_port(), tmp_path_factory.mktemp("minio"))) as process:
        yield process


@pytest.fixture(params=["local", "s3"])
def store(request, tmp_path, minio):
    if request.param == "local":
        return LocalStore(tmp_path / "bucket")
    return s3_store(servers.create_bucket(minio.url, secrets.token_hex(8)))


def test_an_object_reads_back_until_it_is_deleted(store):
    assert store.get("a/b") is None
    store.put("a/b", b"one")
    store.put("a/b", b"two")
    assert store.get("a/b").data == b"two"
    store.delete(["a/b", "a/never"])
    assert store.get("a/b") is None
    assert store.top_folders() == []


def test_an_object_is_copied_to_a_file(store, tmp_path):
    data = secrets.token_bytes(3_000_000)
    store.put("a/b", data)
    assert store.get_file("a/b", tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == data
    assert not store.get_file("a/never", tmp_path / "other")


def test_an_address_names_a_part_of_a_bucket_with_settings_of_its_own(minio, monkeypatch):
    env = servers.create_bucket(minio.url, "addressed")
    for name, value in env.items():
        monkeypatch.setenv(name.replace("P_S3_", "P_BACKUP_S3_"), value)
    open_address("s3://addressed/a/b/", "BACKUP", writable=True).put("c/d", b"one")
    assert s3_store(env).keys("a/") == ["a/b/c/d"]
    part = open_address("s3://addressed/a", "BACKUP")
    assert (part.top_folders(), part.keys("b/")) == (["b"], ["b/c/d"])
    with pytest.raises(StoreError, match="opened for reading"):
        part.delete(["b/c/d"])


def test_a_folder_that_is_only_read_is_neither_made_nor_touched(tmp_path):
    with pytest.raises(StartupError, match="nowhere"):
        open_address(str(tmp_path / "nowhere"))
    assert open_address(str(tmp_path)).get("key") is None
    assert list(tmp_path.iterdir()) == []


def test_a_cached_copy_is_returned_only_while_it_is_current(store):
    store.put("key", b"one")
    first = store.get("key")
    assert store.get("key", cached=first) is first
    store.put("key", b"two")
    assert store.get("key", cached=first).data == b"two"
    store.delete(["key"])
    assert store.get("key", cached=first) is None


def test_conditions_are_honoured(store):
    assert store.put_if("key", b"one", etag=None)
    assert not store.put_if("key", b"two", etag=None)
    etag = store.get("key").etag
    assert store.put_if("key", b"three", etag=etag)
    assert not store.put_if("key", b"four", etag=etag)
    assert store.get("key").data == b"three"


def test_racing_updates_are_never_lost(store):
    def increment(_):
        while True:
            seen = store.get("counter")
            if store.put_if("counter", b"%d" % (int(seen.data) + 1), etag=seen.etag):
                return

    store.put("counter", b"0")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(increment, range(40)))
    assert store.get("counter").data == b"40"


def test_listing_is_whole_ordered_and_within_its_prefix(store):
    keys = [f"app/date=1/{n:04d}" for n in range(1005)]  # More than one page.
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: store.put(key, b"x"), [*keys, "app2/x", "loose"]))
    assert store.keys("app/") == keys
    assert store.keys("nothing/") == []
    assert store.top_folders() == ["app", "app2"]
    store.delete(keys)
    assert store.top_folders() == ["app2"]


def test_a_store_that_is_gone_is_a_fault_and_not_an_empty_store(tmp_path, minio):
    local = LocalStore(tmp_path / "bucket")
    (tmp_path / "bucket").rename(tmp_path / "elsewhere")
    remote = s3_store(servers.create_bucket(minio.url, "real") | {"P_S3_BUCKET": "no-such-bucket"})
    for store in (local, remote):
        with pytest.raises(StoreError, match="cannot read"):
            store.get("key")
        with pytest.raises(StoreError, match="cannot list"):
            store.keys("app/")


def test_nodes_that_start_together_found_one_deployment(store):
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(open_deployment, [store] * 4))) == 1


def test_a_store_that_ignores_conditions_is_refused(tmp_path):
    class Careless(LocalStore):
        def put_if(self, key, data, *, etag):
            self.put(key, data)
            return True

    with pytest.raises(StartupError, match="conditional writes"):
        open_deployment(Careless(tmp_path))


def test_a_newer_format_is_refused_and_damage_is_named():
    with pytest.raises(ServiceError, match=r"thing has format 2.*upgrade this node"):
        documents.decode(Deployment, b'{"version":2}', "thing")
    with pytest.raises(ServiceError, match="thing is damaged"):
        documents.decode(Deployment, b'{"version":1,"id":', "thing")
