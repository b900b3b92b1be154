"""Documents that many nodes change, and the one compare-and-swap loop that changes them.

A write can succeed and still be reported as lost. So each carries a random id, which a writer looks
for before it applies its change again.
"""

import random
import secrets
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from msgspec.structs import replace

from common.store import documents
from common.store.base import ObjectStore, Stored, StoreError
from common.store.impatient import ImpatientStore

MAX_UPDATE_ATTEMPTS = 30
WRITES_REMEMBERED = 16  # Past this many rival writes, a change whose reply was lost runs twice.


class Register(documents.Document, frozen=True, kw_only=True):
    revision: int = 0  # Counts writes, so no etag ever comes back.
    writes: tuple[str, ...] = ()  # The ids of the latest.

    def check_place(self, key: str) -> None:
        """Raises `Unreadable` if it does not belong under the key where it was found."""


R = TypeVar("R", bound=Register)


class Registers(Generic[R]):
    """Registers of one shape. It keeps the last copy of each, so most reads transfer nothing."""

    def __init__(self, store: ObjectStore | ImpatientStore, shape: type[R]) -> None:
        self._store = store
        self._shape = shape
        self._seen: dict[str, tuple[Stored, R]] = {}

    def read(self, key: str) -> R | None:
        """The register as it is now. While it is unchanged, this is the very same object."""
        return self._fetch(key)[1]

    def last_seen(self, key: str) -> R | None:
        seen = self._seen.get(key)
        return seen[1] if seen else None

    def all_last_seen(self) -> list[R]:
        return [register for _, register in list(self._seen.values())]

    def update(self, key: str, change: Callable[[R | None], R]) -> R:
        """Apply `change` to the current value until the result sticks, and return that result."""
        write_id = secrets.token_hex(4)
        etag, current = self._fetch(key)
        for attempt in range(MAX_UPDATE_ATTEMPTS):
            changed = change(current)
            if changed == current:
                return changed
            revision, writes = (current.revision, current.writes) if current else (0, ())
            writes = (*writes, write_id)[-WRITES_REMEMBERED:]
            changed = replace(changed, revision=revision + 1, writes=writes)
            if self._store.put_if(key, documents.encode(changed), etag=etag):
                return changed
            time.sleep(random.uniform(0, 0.005 * attempt))
            etag, current = self._fetch(key)
            if current and write_id in current.writes:
                return changed
        raise StoreError(f"too many nodes are changing {key} at once; try again")

    def _fetch(self, key: str) -> tuple[str | None, R | None]:
        cached, register = self._seen.get(key, (None, None))
        stored = self._store.get(key, cached=cached)
        if stored is None:
            self._seen.pop(key, None)
            return None, None
        if register is None or stored is not cached:
            register = documents.decode(self._shape, stored.data, key)
            register.check_place(key)
            self._seen[key] = stored, register
        return stored.etag, register
