"""What Skidway needs from a bucket.

A write is atomic, and durable when it returns. A read or a listing sees every write that has
returned. All calls block, so callers make them off the event loop.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from common.errors import Kind, ServiceError


class StoreError(ServiceError):
    """The store did not answer properly. A write may or may not have happened."""

    def __init__(self, message: str) -> None:
        super().__init__(Kind.UNAVAILABLE, message)


@dataclass(frozen=True, slots=True)
class Stored:
    data: bytes
    etag: str


@dataclass(frozen=True, slots=True)
class DirectAccess:
    """What the query engine needs in order to read the store's objects by itself."""

    root_url: str
    options: dict[str, str] = field(default_factory=dict, repr=False)


class ObjectStore(Protocol):
    kind: str
    location: str
    folder: Path | None  # Where its objects are files, if they are on this machine.

    def get(self, key: str, *, cached: Stored | None = None) -> Stored | None:
        """Read an object, or None if there is none. Returns `cached` itself while it is current."""

    def get_range(self, key: str, start: int, size: int) -> bytes | None:
        """Read a part of an object, or None if there is no such object."""

    def get_file(self, key: str, target: Path) -> bool:
        """Copy an object into a file, in bounded memory. False if there is no such object.

        The target's folder must exist. After a fault the target may hold a part of the object.
        """

    def put(self, key: str, data: bytes) -> None: ...

    def put_file(self, key: str, source: Path) -> None: ...

    def put_if(self, key: str, data: bytes, *, etag: str | None) -> bool:
        """Write only if the object still has this etag or, given None, does not exist.

        False usually means a lost race, but a write whose reply was lost looks the same.
        """

    def keys(self, prefix: str) -> list[str]:
        """All keys under a prefix that ends in a slash, in order."""

    def top_folders(self, prefix: str = "") -> list[str]:
        """The names of the folders at the top, or right under a prefix that ends in a slash."""

    def delete(self, keys: list[str]) -> None:
        """Remove the objects. Those that are already gone count as removed."""

    def direct_access(self) -> DirectAccess: ...
