"""Call a store on behalf of a waiting request, which must hear of an outage in seconds."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from common.store.base import ObjectStore, Stored, StoreError

T = TypeVar("T")

PATIENCE_S = 3

# After a call times out, others fail at once for this long, or until it gets through after all.
# Otherwise the requests that need the bucket would hold up those that do not.
REST_S = 10

THREADS = 32


class ImpatientStore:
    def __init__(self, store: ObjectStore) -> None:
        self._store = store
        self._threads = ThreadPoolExecutor(THREADS, "impatient")
        self._resting_until = 0.0

    def get(self, key: str, *, cached: Stored | None = None) -> Stored | None:
        return self._call(lambda: self._store.get(key, cached=cached))

    def put_if(self, key: str, data: bytes, *, etag: str | None) -> bool:
        return self._call(lambda: self._store.put_if(key, data, etag=etag))

    def keys(self, prefix: str) -> list[str]:
        return self._call(lambda: self._store.keys(prefix))

    def _call(self, job: Callable[[], T]) -> T:
        if time.monotonic() >= self._resting_until:
            call = self._threads.submit(job)
            try:
                return call.result(PATIENCE_S)
            except TimeoutError:
                self._resting_until = time.monotonic() + REST_S
                if not call.cancel():
                    call.add_done_callback(self._wake)
        raise StoreError(f"{self._store.location} does not answer")

    def _wake(self, late: Future[T]) -> None:
        if late.exception() is None:
            self._resting_until = 0.0
