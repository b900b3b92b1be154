"""What Azure Blob Storage and Google Cloud Storage have in common, through obstore.

Azure's conditions name an ETag, and Google's a generation, so an etag here holds both.
Both answer 404 for a missing bucket too, which must never pass for a missing object.
"""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError
from obstore.store import AzureStore, GCSStore

from common.store.base import DirectAccess, Stored, StoreError

if TYPE_CHECKING:
    from obstore import ObjectMeta, PutMode
    from obstore.store import ClientConfig, RetryConfig

CLIENT: "ClientConfig" = {
    "allow_http": True,
    "connect_timeout": timedelta(seconds=3),
    "read_timeout": timedelta(seconds=15),
    "timeout": timedelta(minutes=30),  # For the whole of a download.
}

# Google takes one write a second to a name, and refuses others with 429. The retries outlast that
# second. They end soon after, since callers must hear of an outage in seconds.
RETRIES: "RetryConfig" = {
    "max_retries": 5,
    "retry_timeout": timedelta(seconds=5),
    "backoff": {
        "init_backoff": timedelta(milliseconds=250),
        "max_backoff": timedelta(milliseconds=500),
        "base": 2,
    },
}

PARALLEL_PARTS = 4  # Of 5 MiB each, in one upload.
PARALLEL_DELETES = 16
DOWNLOAD_CHUNK_BYTES = 2**20

_NO_BUCKET = re.compile(r"<Code>(ContainerNotFound|NoSuchBucket)</Code>")


class BlobStore:
    folder: Path | None = None

    def __init__(
        self, kind: str, location: str, client: AzureStore | GCSStore, access: DirectAccess
    ) -> None:
        self.kind = kind
        self.location = location
        self._client = client
        self._access = access

    def get(self, key: str, *, cached: Stored | None = None) -> Stored | None:
        with self._faults("read", key):
            # If-None-Match would miss a new generation of the same bytes.
            with suppress(FileNotFoundError):
                if cached and _etag(self._client.head(key)) == cached.etag:
                    return cached
            with _unless_absent():
                reply = self._client.get(key)
                etag = _etag(reply.meta)
                return Stored(bytes(reply.bytes()), etag)
        return None

    def get_range(self, key: str, start: int, size: int) -> bytes | None:
        with self._faults("read", key), _unless_absent():
            return bytes(self._client.get_range(key, start=start, length=size))
        return None

    def get_file(self, key: str, target: Path) -> bool:
        with self._faults("read", key), _unless_absent():
            reply = self._client.get(key)
            with self._faults("copy", key), target.open("wb") as file:
                file.writelines(reply.stream(DOWNLOAD_CHUNK_BYTES))
            return True
        return False

    def put(self, key: str, data: bytes) -> None:
        with self._faults("write", key):
            self._client.put(key, data, max_concurrency=PARALLEL_PARTS)

    def put_file(self, key: str, source: Path) -> None:
        with self._faults("write", key):
            self._client.put(key, source, max_concurrency=PARALLEL_PARTS)

    def put_if(self, key: str, data: bytes, *, etag: str | None) -> bool:
        generation, _, tag = (etag or "").partition(" ")
        mode: PutMode = {"e_tag": tag, "version": generation} if etag else "create"
        with self._faults("write", key), _unless_absent():
            try:
                self._client.put(key, data, mode=mode, use_multipart=False)
                return True
            except BaseError as error:
                # To be refused for so long, it must have had rivals for this name.
                is_crowded_out = "429 Too Many Requests" in str(error)
                if not (
                    is_crowded_out or isinstance(error, AlreadyExistsError | PreconditionError)
                ):
                    raise
        return False

    def keys(self, prefix: str) -> list[str]:
        with self._faults("list", prefix):
            pages = self._client.list(prefix, chunk_size=1000)
            return sorted(entry["path"] for page in pages for entry in page)

    def top_folders(self, prefix: str = "") -> list[str]:
        with self._faults("list", prefix):
            folders = self._client.list_with_delimiter(prefix)["common_prefixes"]
        return sorted(folder.removeprefix(prefix) for folder in folders)

    def delete(self, keys: list[str]) -> None:
        """One at a time: obstore gives up on a batch at the first key that is already gone."""

        def remove(key: str) -> None:
            with self._faults("delete", key), _unless_absent():
                self._client.delete(key)

        with ThreadPoolExecutor(PARALLEL_DELETES) as threads:
            list(threads.map(remove, keys))

    def direct_access(self) -> DirectAccess:
        return self._access

    @contextmanager
    def _faults(self, verb: str, key: str) -> Iterator[None]:
        with faults(f"cannot {verb} {self._access.root_url}{key}"):
            yield


@contextmanager
def faults(what: str) -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        reason = " ".join(str(error).partition("Debug source:")[0].split())
        raise StoreError(f"{what}: {reason}") from error


@contextmanager
def _unless_absent() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        if _NO_BUCKET.search(str(error)):
            raise


def _etag(meta: "ObjectMeta") -> str:
    return f"{meta['version'] or ''} {meta['e_tag']}"
