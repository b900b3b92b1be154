"""Visit every object that a stream needs at one moment, while servers keep changing it.

One head names that moment, with the commit records that were listed before it was read. An object
that is gone when we come to it has usually been replaced, so we start again from a newer head and
skip what is done. It is really missing only if that head needs it too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from common.catalog import commits, layout
from common.catalog.files import CommitRecord, DataFile, Manifest
from common.catalog.head import Head
from common.errors import CommandError
from common.store import deployment, documents
from common.store.base import ObjectStore
from common.store.documents import D, Unreadable
from skidway.backup.crew import Crew

STATE = deployment.PREFIX.removesuffix("/")
MAX_PASSES = 50

Flaws = dict[str, str]  # What is wrong, by key.


class Flaw(Exception):
    """Ends a sentence that begins with the object's key."""


def missing() -> Flaw:
    return Flaw("is missing")


class Part(NamedTuple):
    """A data file, or its word index or summaries."""

    key: str
    size: int
    file: DataFile

    def check_size(self, found: int) -> None:
        if found != self.size:
            raise Flaw(f"is damaged: it has {found} bytes, not {self.size}")


@dataclass(frozen=True, slots=True)
class Survey:
    head: Head | None  # None if there is no such stream, or its head is among the flaws.
    listings: list[str]  # Its manifests and unfolded commit records.
    flaws: Flaws


def survey(
    store: ObjectStore,
    name: str,
    crew: Crew,
    read_listing: Callable[[Head, str], list[Part]],
    visit: Callable[[Part], None],
) -> Survey:
    """Both functions raise `Flaw`, and neither is called again for a key once it has succeeded."""
    parts: dict[str, list[Part]] = {}
    visited, suspected = set[str](), set[str]()
    flaws: Flaws = {}

    def read_once(head: Head, key: str) -> None:
        try:
            parts[key] = read_listing(head, key)
        except Flaw as flaw:
            flaws[key] = str(flaw)

    def visit_once(part: Part) -> None:
        try:
            visit(part)
            visited.add(part.key)
        except Flaw as flaw:
            flaws[part.key] = str(flaw)

    for _ in range(MAX_PASSES):
        flaws.clear()
        listed = commits.last_listed(store, name)
        try:
            head = _read_head(store, name)
        except Flaw as flaw:
            return Survey(None, [], {layout.head_key(name): str(flaw)})
        if head is None:
            return Survey(None, [], {})
        # Those that are replaced most often come first, and all before any file.
        segments = [s for holder in head.holders for s in commits.unfolded(holder, listed)]
        listings = [layout.commit_key(name, segment) for segment in segments]
        listings += sorted(head.manifests, reverse=True)
        crew.each_object(partial(read_once, head), [key for key in listings if key not in parts])
        wanted = (part for key in listings for part in parts.get(key, ()))
        crew.each_object(visit_once, [part for part in wanted if part.key not in visited])
        if flaws.keys() <= suspected:
            return Survey(head, listings, flaws)
        suspected |= flaws.keys()
    raise CommandError(f"stream {name!r} changes faster than it can be read; try again")


def decoded(shape: type[D], data: bytes) -> D:
    try:
        return documents.decode(shape, data, "")
    except Unreadable as error:
        raise Flaw(str(error).strip()) from error


def read(store: ObjectStore, key: str) -> bytes:
    if stored := store.get(key):
        return stored.data
    raise missing()


def files_in(key: str, listing: bytes) -> list[DataFile]:
    if layout.segment_of(key):
        return decoded(CommitRecord, listing).files
    return decoded(Manifest, listing).files


def parts_of(files: list[DataFile]) -> list[Part]:
    bare = map(DataFile.without_stats, files)  # Statistics would keep the listing in memory.
    return [Part(key, size, file) for file in bare for key, size in file.objects.items()]


def _read_head(store: ObjectStore, name: str) -> Head | None:
    key = layout.head_key(name)
    # A stream has its head before its first file, so look for the head again after the files.
    if not (stored := store.get(key)) and not any(map(layout.is_ours, store.keys(f"{name}/"))):
        return None
    head = decoded(Head, stored.data if stored else read(store, key))
    if head.name != name:
        raise Flaw(f"is the head of {head.name!r}")
    return head
