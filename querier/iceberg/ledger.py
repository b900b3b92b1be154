"""Which Iceberg objects have been written for a stream, and when each may go.

They only ever describe what the head lists, so any of them can be written again, and no backup has
them. Readers find them through the catalog alone, which holds them against the head each time.

An object's name has the revision of the ledger that it was written for. Once the ledger has moved
on without it, it can never come into use.
"""

import secrets
from collections.abc import Callable

import msgspec
import xxhash
from msgspec import Struct, field
from msgspec.structs import replace

from common.catalog.head import Head
from common.store.base import ObjectStore
from common.store.registers import Register, Registers


class Listing(Struct, frozen=True, array_like=True, gc=False):
    """An Iceberg manifest, which has the files of one of ours."""

    key: str
    size: int
    sequence: int  # Of the first snapshot that has it.
    data_bytes: int


class Current(Struct, frozen=True):
    contents: str  # As `contents_of` the head that it was made from.
    metadata: str
    manifest_list: str


class Ledger(Register, frozen=True):
    root: str = ""  # The store's address, which every object holds.
    sequence: int = 0  # Of the last snapshot, and its id.
    listings: dict[str, Listing] = field(default_factory=dict)  # By the key of our manifest.
    current: Current | None = None
    superseded: dict[str, int] = field(default_factory=dict)  # Each with the time when it may go.
    deletion: tuple[int, int | None] = (0, None)  # Changes when the stream loses rows on request.
    fences: int = 0  # Raised to end the writes that are under way.

    @property
    def in_use(self) -> set[str]:
        keys = {listing.key for listing in self.listings.values()}
        return keys | {self.current.metadata, self.current.manifest_list} if self.current else keys

    def emptied(self) -> "Ledger":
        return replace(self, listings={}, current=None, superseded={})

    def aligned(self, head: Head, root: str, now: int, grace: int) -> "Ledger":
        """Without what no longer describes the head. Readers get time to finish with that."""
        is_in_place = root == self.root
        wanted = {day.manifest for day in head.days.values() if is_in_place}
        is_current = is_in_place and self.current and self.current.contents == contents_of(head)
        kept = replace(
            self,
            root=root,
            listings={key: found for key, found in self.listings.items() if key in wanted},
            current=self.current if is_current else None,
            deletion=(head.erased_through, head.sweep_at),
        )
        dropped = self.in_use - kept.in_use
        expiries = self.superseded | dict.fromkeys(dropped, now + head.keep_for(grace))
        if kept.deletion != self.deletion:  # Their bounds may be deleted values.
            expiries = {key: min(expiry, now + grace) for key, expiry in expiries.items()}
        return replace(kept, superseded={key: t for key, t in expiries.items() if t > now})


def contents_of(head: Head) -> str:
    manifests = sorted(day.manifest for day in head.days.values())
    return xxhash.xxh3_128_hexdigest(msgspec.json.encode([head.numbering, head.schema, manifests]))


def table_folder(stream: str) -> str:
    return f"{stream}/.stream/iceberg"


def objects_prefix(stream: str) -> str:
    return f"{table_folder(stream)}/metadata/"


def new_key(stream: str, ledger: Ledger, suffix: str) -> str:
    return f"{objects_prefix(stream)}{ledger.revision:010}-{secrets.token_hex(8)}.{suffix}"


class Ledgers:
    def __init__(self, store: ObjectStore) -> None:
        self._store = store
        self._registers = Registers(store, Ledger)

    def update(self, stream: str, change: Callable[[Ledger], Ledger]) -> Ledger:
        """A change that reads the head sees one no older than the last change saw."""
        key = f"{table_folder(stream)}/ledger.json"
        return self._registers.update(key, lambda found: change(found or Ledger()))

    def clear_up(self, stream: str, change: Callable[[Ledger], Ledger]) -> Ledger | None:
        """Apply the change, and delete what is not needed after it. None if there is nothing."""
        prefix = objects_prefix(stream)
        numbers = ((k, k.removeprefix(prefix).partition("-")[0]) for k in self._store.keys(prefix))
        written_for = {key: int(number) for key, number in numbers if number.isdecimal()}
        if not written_for:
            return None

        def fenced(ledger: Ledger) -> Ledger:
            is_contested = ledger.revision in written_for.values()
            return replace(change(ledger), fences=ledger.fences + is_contested)

        ledger = self.update(stream, fenced)
        self._store.delete(sorted(written_for.keys() - ledger.in_use - ledger.superseded.keys()))
        return ledger

    def withdraw(self, stream: str) -> None:
        """The ledger itself stays, because some stores let `If-Match` pass on a missing key."""
        self.clear_up(stream, Ledger.emptied)
