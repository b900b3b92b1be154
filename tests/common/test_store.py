"""One contract, for every store."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from unittest.mock import patch

import pytest
from msgspec.structs import replace

from common.errors import ServiceError, StartupError
from common.store import documents
from common.store.base import Stored, StoreError
from common.store.deployment import RACERS, Deployment, open_deployment
from common.store.local import LocalStore
from common.store.registers import Register, Registers
from skidway import stores
from skidway.stores import open_address
from tests.support.buckets import KINDS, Buckets


@pytest.fixture(scope="module")
def buckets(tmp_path_factory):
    with Buckets(tmp_path_factory.mktemp("buckets")) as buckets:
        yield buckets


@pytest.fixture(params=["local", *KINDS])
def store(request, tmp_path, buckets):
    if request.param == "local":
        return LocalStore(tmp_path / "bucket")
    return buckets.new(request.param).open()


def test_an_object_reads_back_until_it_is_deleted(store):
    assert store.get("a/b") is None
    store.put("a/b", b"one")
    store.put("a/b", b"two")
    assert store.get("a/b").data == b"two"
    store.delete(["a/b", "a/never"])
    assert store.get("a/b") is None
    assert store.keys("a/") == []


def test_files_go_in_and_out_whole_or_in_part(store, tmp_path):
    data = secrets.token_bytes(6_000_000)  # More than one part of an upload.
    (tmp_path / "original").write_bytes(data)
    store.put_file("a/b", tmp_path / "original")
    assert store.get_file("a/b", tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == data
    assert store.get_range("a/b", 5, 10) == data[5:15]
    assert store.get_range("a/b", len(data) - 3, 10) == data[-3:]
    assert not store.get_file("a/never", tmp_path / "other")
    assert store.get_range("a/never", 0, 1) is None


def test_a_key_keeps_its_spelling(store):
    keys = sorted(f"a/k={label}/.x" for label in ("~2F", "a b", "é", "50%", "a+b&c", "[*]"))
    for key in keys:
        store.put(key, key.encode())
    assert store.keys("a/") == keys
    assert [store.get(key).data.decode() for key in keys] == keys


@pytest.mark.parametrize("kind", ["minio", "azure", "google"])
def test_an_address_names_a_part_of_a_bucket_with_settings_of_its_own(buckets, kind, monkeypatch):
    bucket = buckets.new(kind)
    for name, value in bucket.env_as("BACKUP").items():
        monkeypatch.setenv(name, value)
    open_address(f"{bucket.address}/a/b/", "BACKUP", writable=True).put("c/d", b"one")
    assert bucket.open().keys("a/") == ["a/b/c/d"]
    part = open_address(f"{bucket.address}/a", "BACKUP")
    assert (part.top_folders(), part.top_folders("b/"), part.keys("b/")) == (
        ["b"],
        ["c"],
        ["b/c/d"],
    )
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


def test_a_copy_that_passes_for_current_can_be_replaced(store):
    store.put("key", b"same")
    first = store.get("key")
    store.put("key", b"same")
    assert store.put_if("key", b"new", etag=store.get("key", cached=first).etag)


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
    assert store.keys("app/") == []


def test_a_drive_that_is_gone_is_a_fault_and_not_an_empty_store(tmp_path):
    store = LocalStore(tmp_path / "bucket")
    (tmp_path / "bucket").rename(tmp_path / "elsewhere")
    assert_faulty(store, tmp_path)


@pytest.mark.parametrize("kind", ["minio", "seaweedfs", "azure", "google"])
def test_a_bucket_that_is_gone_is_a_fault_and_not_an_empty_store(buckets, kind, tmp_path):
    bucket = buckets.new(kind)
    env = {name: value.replace(bucket.name, "no-such-bucket") for name, value in bucket.env.items()}
    with patch.dict("os.environ", env):
        assert_faulty(stores.connect(bucket.scheme), tmp_path)


def assert_faulty(store, folder):
    for cached in (None, Stored(b"", "old")):
        with pytest.raises(StoreError, match="cannot read"):
            store.get("key", cached=cached)
    with pytest.raises(StoreError, match="cannot read"):
        store.get_file("key", folder / "copy")
    with pytest.raises(StoreError, match="cannot read"):
        store.get_range("key", 0, 1)
    with pytest.raises(StoreError, match="cannot list"):
        store.keys("app/")


def test_rival_writers_all_get_through_one_write_a_second(buckets):
    bucket = buckets.new("google", write_pause_s=1)
    store = bucket.open()

    def count(_):
        Registers(store, Counter).update(
            "counter", lambda c: replace(c, n=c.n + 1) if c else Counter(1)
        )

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(count, range(5)))
    assert Registers(store, Counter).read("counter").n == 5
    assert buckets.google.throttled[bucket.name]


class Counter(Register, frozen=True):
    n: int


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


def test_a_store_that_checks_and_writes_in_two_steps_is_refused(tmp_path):
    all_checked = Barrier(RACERS)

    class Racy(LocalStore):
        def put_if(self, key, data, *, etag):
            if self.get(key):
                return super().put_if(key, data, etag=etag)
            all_checked.wait(40)
            self.put(key, data)
            return True

    with pytest.raises(StartupError, match="conditional writes"):
        open_deployment(Racy(tmp_path))


def test_a_newer_format_is_refused_and_damage_is_named():
    with pytest.raises(ServiceError, match=r"thing has format 2.*upgrade this node"):
        documents.decode(Deployment, b'{"version":2}', "thing")
    with pytest.raises(ServiceError, match="thing is damaged"):
        documents.decode(Deployment, b'{"version":1,"id":', "thing")
