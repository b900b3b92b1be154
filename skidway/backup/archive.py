"""What a backup holds.

    index.json                              the snapshots, each with an inventory for every folder
    objects/{key}                           an object that never changes, under its own key
    objects/{folder}/.versions/{digest}     a head, a piece of state, or an inventory

Only the index is ever replaced, and a snapshot enters it last. So whatever interrupts a backup,
every snapshot in the index is whole.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import xxhash
from msgspec import Struct, field

from common.clock import to_datetime
from common.store import documents
from common.store.base import ObjectStore
from common.store.registers import Register, Registers
from skidway.backup.survey import Flaw, decoded, missing, read

INDEX = "index.json"
OBJECTS = "objects"
LOST = ""  # In place of a digest: the store lacked the object, or had it damaged.
WAS_LOST = "was missing or damaged in the store when it was backed up"

Digests = dict[str, str]  # By key.


class Inventory(documents.Document, frozen=True):
    """One folder of the store at one moment: a stream, or the deployment's state."""

    versions: Digests = field(default_factory=dict)
    # Each manifest or commit record, with itself and the objects that it lists.
    listings: dict[str, Digests] = field(default_factory=dict)

    @property
    def objects(self) -> Digests:
        return {key: digest for listed in self.listings.values() for key, digest in listed.items()}

    def copies(self) -> Iterator[tuple[str, str, str]]:
        """The key, place in the backup and digest of each."""
        for key, digest in self.objects.items():
            yield key, place_of(key), digest
        for key, digest in self.versions.items():
            yield key, place_of_version(key.partition("/")[0], digest), digest


class Snapshot(Struct, frozen=True):
    number: int
    began: int
    inventories: dict[str, str]  # The digest of each folder's.
    flaws: int = 0

    def __str__(self) -> str:
        gaps = f", incomplete in {self.flaws} places" if self.flaws else ""
        return f"snapshot {self.number} of {to_datetime(self.began):%Y-%m-%d %H:%M:%S} UTC{gaps}"


class Index(Register, frozen=True):
    deployment: str
    run: str  # Only the backup that began last may add a snapshot, or remove anything.
    snapshots: tuple[Snapshot, ...] = ()


@dataclass(frozen=True, slots=True)
class Archive:
    store: ObjectStore
    registers: Registers[Index]

    @classmethod
    def on(cls, store: ObjectStore) -> "Archive":
        return cls(store, Registers(store, Index))

    def index(self) -> Index | None:
        return self.registers.read(INDEX)

    def places(self, folder: str) -> set[str]:
        return set(self.store.keys(place_of(f"{folder}/")))

    def inventory(self, folder: str, digest: str) -> Inventory:
        data = read(self.store, place_of_version(folder, digest))
        check_digest(digest_of(data), digest)
        inventory = decoded(Inventory, data)
        for key in (*inventory.objects, *inventory.versions):
            if not key.startswith(f"{folder}/") or {"", ".."} & set(key.split("/")):
                raise Flaw(f"is damaged: it lists {key!r}")
        return inventory


def place_of(key: str) -> str:
    return f"{OBJECTS}/{key}"


def place_of_version(folder: str, digest: str) -> str:
    return place_of(f"{folder}/.versions/{digest}")


def digest_of(content: bytes | Path) -> str:
    if isinstance(content, bytes):
        return xxhash.xxh3_128_hexdigest(content)
    with content.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def check_digest(found: str, wanted: str) -> None:
    if found != wanted:
        raise Flaw("is damaged: it does not match its checksum")


def check_copy(path: Path | None, digest: str) -> Path:
    if path is None:
        raise missing()
    check_digest(digest_of(path), digest)
    return path
