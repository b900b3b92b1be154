"""A part of a store as a store of its own. Nothing is written through a view that only reads."""

from pathlib import Path
from urllib.parse import quote

from common.store.base import DirectAccess, ObjectStore, Stored, StoreError


class StoreView:
    def __init__(self, store: ObjectStore, prefix: str, *, writable: bool) -> None:
        """The prefix is empty, or ends in a slash."""
        self._store = store
        self._prefix = prefix
        self._writable = writable
        self.kind = store.kind
        self.location = f"{store.location}/{prefix}".removesuffix("/")
        self.folder = store.folder and store.folder / prefix

    def get(self, key: str, *, cached: Stored | None = None) -> Stored | None:
        return self._store.get(self._prefix + key, cached=cached)

    def get_range(self, key: str, start: int, size: int) -> bytes | None:
        return self._store.get_range(self._prefix + key, start, size)

    def get_file(self, key: str, target: Path) -> bool:
        return self._store.get_file(self._prefix + key, target)

    def put(self, key: str, data: bytes) -> None:
        self._store.put(self._to_change(key), data)

    def put_file(self, key: str, source: Path) -> None:
        self._store.put_file(self._to_change(key), source)

    def put_if(self, key: str, data: bytes, *, etag: str | None) -> bool:
        return self._store.put_if(self._to_change(key), data, etag=etag)

    def keys(self, prefix: str) -> list[str]:
        return [key.removeprefix(self._prefix) for key in self._store.keys(self._prefix + prefix)]

    def top_folders(self, prefix: str = "") -> list[str]:
        return self._store.top_folders(self._prefix + prefix)

    def delete(self, keys: list[str]) -> None:
        self._store.delete([self._to_change(key) for key in keys])

    def direct_access(self) -> DirectAccess:
        whole = self._store.direct_access()
        return DirectAccess(whole.root_url + quote(self._prefix, safe="/="), whole.options)

    def _to_change(self, key: str) -> str:
        if not self._writable:
            raise StoreError(f"cannot change {key}: {self.location} was opened for reading")
        return self._prefix + key
