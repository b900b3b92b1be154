"""Read and change heads.

A head changes only by compare-and-swap. A write can succeed and still be reported as lost, so every
change must do nothing when it finds its own work already done.
"""

from collections.abc import Callable

from common.catalog.head import Head
from common.catalog.layout import head_key, is_ours
from common.catalog.names import StreamName, no_such_stream
from common.store.base import ObjectStore, StoreError
from common.store.impatient import ImpatientStore
from common.store.registers import Registers


class Heads:
    def __init__(self, store: ObjectStore | ImpatientStore) -> None:
        self._store = store
        self._registers = Registers(store, Head)

    def read(self, name: StreamName) -> Head | None:
        """The stream's head as it is now, or None if there is no such stream."""
        return _alive(self.read_even_if_deleted(name))

    def read_even_if_deleted(self, name: StreamName) -> Head | None:
        return self._registers.read(head_key(name))

    def last_seen(self, name: StreamName) -> Head | None:
        return _alive(self._registers.last_seen(head_key(name)))

    def all_last_seen(self) -> list[Head]:
        """Tombstones are among them."""
        return self._registers.all_last_seen()

    def read_holder(self, name: StreamName, incarnation: str) -> Head | None:
        head = self.read_even_if_deleted(name)
        return head.holder_of(incarnation) if head else None

    def create(self, founded: Head) -> Head:
        """Found the stream unless it exists, and return the head that it has either way."""
        return self.update(founded.name, lambda head: head or founded)

    def amend(self, name: StreamName, change: Callable[[Head], Head]) -> Head:
        """`update`, for a stream that must exist."""

        def amended(head: Head) -> Head:
            if head.deleted:
                raise no_such_stream(name)
            return change(head)

        return self.amend_even_if_deleted(name, amended)

    def update(self, name: StreamName, change: Callable[[Head | None], Head]) -> Head:
        """Apply `change` to the current head until the result sticks, and return that result."""

        def updated(current: Head | None) -> Head:
            changed = change(_alive(current))
            if current is None:
                self._check_never_existed(name)
                return changed
            return changed.in_place_of(current) if current.deleted else changed

        return self._registers.update(head_key(name), updated)

    def amend_even_if_deleted(self, name: StreamName, change: Callable[[Head], Head]) -> Head:
        def amended(head: Head | None) -> Head:
            if head is None:
                raise no_such_stream(name)
            return change(head)

        return self._registers.update(head_key(name), amended)

    def _check_never_existed(self, name: StreamName) -> None:
        """A new head over a stream that lost its own would have the old files swept away."""
        keys = self._store.keys(f"{name}/")
        has_files = any(map(is_ours, keys))
        if has_files and not self._store.get(head_key(name)):
            raise StoreError(
                f"{head_key(name)} is missing, but the stream's files are there; "
                f"restore it, or remove everything under {name}/"
            )


def _alive(head: Head | None) -> Head | None:
    return None if head is None or head.deleted else head
