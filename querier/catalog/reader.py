"""Read the catalog. Manifests and commit records never change, so they are cached by name."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar, cast

from cachetools import LRUCache

from common.catalog.files import CommitRecord, DataFile, Manifest
from common.catalog.head import Head
from common.catalog.heads import Heads
from common.catalog.layout import SegmentId, commit_key
from common.catalog.names import StreamName, is_stream_name, no_such_stream
from common.errors import Kind, ServiceError
from common.settings import MIB
from common.store import documents
from common.store.base import ObjectStore
from common.store.documents import D, Unreadable

CACHE_BYTES = 128 * MIB
ENTRY_BYTES = 1024  # What even the smallest takes in memory.
PARALLEL_READS = 16
MAX_ATTEMPTS = 10

T = TypeVar("T")


class Vanished(ServiceError):
    """Something that was listed a moment ago is gone. Usually its rows have moved: look again."""

    def __init__(self, what: str) -> None:
        super().__init__(Kind.UNAVAILABLE, f"{what} is missing")


def retried(job: Callable[[], T]) -> T:
    """Run a job that starts from the head, and again if another change takes something from it."""
    for _ in range(MAX_ATTEMPTS - 1):
        with suppress(Vanished):
            return job()
    return job()


class Catalog:
    def __init__(self, store: ObjectStore) -> None:
        self.store = store
        self.heads = Heads(store)
        self._cache: LRUCache[str, tuple[object, int]] = LRUCache(CACHE_BYTES, lambda e: e[1])
        self._cache_lock = threading.Lock()
        self._readers = ThreadPoolExecutor(PARALLEL_READS, "catalog")

    def head(self, name: StreamName) -> Head:
        if head := self.heads.read(name):
            return head
        raise no_such_stream(name)

    def folders(self) -> list[StreamName]:
        """The names of all streams, with deleted ones among them."""
        return [StreamName(name) for name in self.store.top_folders() if is_stream_name(name)]

    def streams(self) -> list[Head]:
        return [head for head in self.listing().values() if head]

    def listing(self) -> dict[StreamName, Head | None]:
        """Every stream, with None for a head that cannot be read."""
        return {name: h for name, h in self._survey().items() if not (h and h.deleted)}

    def all_heads(self) -> list[Head]:
        """All that can be read. Tombstones are among them."""
        return [head for head in self._survey().values() if head]

    def files(self, head: Head, dates: list[str]) -> list[DataFile]:
        return self.listed_in([head.days[date].manifest for date in dates])

    def listed_in(self, manifests: list[str]) -> list[DataFile]:
        return [file for found in self._read_all(manifests, Manifest) for file in found.files]

    def remembers(self, key: str) -> bool:
        return key in self._cache

    def write(self, key: str, manifest: Manifest) -> None:
        data = documents.encode(manifest)
        self.store.put(key, data)
        self._remember(key, data, Manifest)

    def records(self, stream: StreamName, segments: list[SegmentId]) -> list[CommitRecord]:
        return self._read_all([commit_key(stream, segment) for segment in segments], CommitRecord)

    def remove(self, keys: list[str]) -> None:
        self.store.delete(keys)
        with self._cache_lock:
            for key in keys:
                self._cache.pop(key, None)

    def forget_outdated(self, heads: list[Head]) -> None:
        """Drop from memory all but the current manifests of these streams."""
        names, current = {h.name for h in heads}, {key for h in heads for key in h.manifests}
        with self._cache_lock:
            for key in [key for key in self._cache if key not in current]:
                if key.partition("/")[0] in names:
                    del self._cache[key]

    def _survey(self) -> dict[StreamName, Head | None]:
        """A head that cannot be read stops no other stream. Whoever asks for its own hears why."""

        def read(name: StreamName) -> dict[StreamName, Head | None]:
            try:
                head = self.heads.read_even_if_deleted(name)
            except Unreadable:
                return {name: None}
            return {name: head} if head else {}

        return {n: h for found in self._readers.map(read, self.folders()) for n, h in found.items()}

    def _read_all(self, keys: list[str], shape: type[D]) -> list[D]:
        with self._cache_lock:
            found = {key: cast(D, self._cache[key][0]) for key in keys if key in self._cache}
        wanted = [key for key in keys if key not in found]
        found |= zip(wanted, self._readers.map(lambda k: self._read(k, shape), wanted), strict=True)
        return [found[key] for key in keys]

    def _read(self, key: str, shape: type[D]) -> D:
        stored = self.store.get(key)
        if stored is None:
            raise Vanished(key)
        return self._remember(key, stored.data, shape)

    def _remember(self, key: str, data: bytes, shape: type[D]) -> D:
        document = documents.decode(shape, data, key)
        if (size := len(data) + ENTRY_BYTES) <= CACHE_BYTES:
            with self._cache_lock:
                self._cache[key] = document, size
        return document
