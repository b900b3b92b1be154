"""Copy one folder of a store into its backup."""

from functools import cache

from msgspec.structs import replace

from common.catalog import layout
from common.catalog.head import EpochState, Head
from common.catalog.names import PMETA
from common.store import documents
from common.store.base import ObjectStore
from querier.retention import ledgers
from skidway.backup import state
from skidway.backup.archive import (
    LOST,
    Archive,
    Digests,
    Inventory,
    digest_of,
    place_of,
    place_of_version,
)
from skidway.backup.crew import Crew, downloaded
from skidway.backup.report import Report
from skidway.backup.survey import Flaw, Part, decoded, files_in, missing, parts_of, read, survey
from skidway.importing.ledger import Entry


class FolderCopy:
    def __init__(
        self, store: ObjectStore, archive: Archive, crew: Crew, folder: str, earlier: Inventory
    ) -> None:
        self._store = store
        self._archive = archive
        self._backup = archive.store
        self._earlier_versions = earlier.versions
        self._crew = crew
        self._folder = folder
        self.places = archive.places(folder)  # All that the backup has of the folder.
        self.report = Report()
        self._digests: Digests = {
            key: digest
            for key, digest in earlier.objects.items()
            if digest != LOST and place_of(key) in self.places
        }
        self._listed = {
            key: list(listed)
            for key, listed in earlier.listings.items()
            if listed.keys() <= self._digests.keys()
        }
        self._whole = set(self._listed)

    def stream(self, *, was_there: bool) -> Inventory | None:
        found = survey(self._store, self._folder, self._crew, self._copy_listing, self._copy)
        self.report.flaws, head_key = found.flaws, layout.head_key(self._folder)
        if found.head is None:
            if was_there and not found.flaws:
                self.report.flaws = {head_key: str(missing())}
            return None
        listings = {
            listing: {k: self._digests.get(k, LOST) for k in self._listed.get(listing, [listing])}
            for listing in found.listings
        }
        head = found.head.with_holders(_at_rest)
        return Inventory({head_key: self.keep_version(documents.encode(head))}, listings)

    def state(self, streams: dict[str, str]) -> Inventory:
        """`streams` has the digest of each one's inventory in this snapshot."""
        moment_of = cache(lambda name: self._moment(name, streams[name]))

        def copy(key: str) -> str | None:
            if not (stored := self._store.get(key)):
                return None
            try:
                entry = state.checked(key, stored.data)
                if not isinstance(entry, Entry):
                    return self.keep_version(stored.data)
                # An import may have gone on since its stream was taken. Were its ledger ahead of
                # the rows, the restored store would never fetch those that it lacks.
                name, incarnation = ledgers.owner_of(key)
                if name not in streams:
                    return None
                head, committed = moment_of(name)
                if not (holder := head.holder_of(incarnation)):
                    return None
                entry = entry.as_of(holder, head.revision, committed)
                return self.keep_version(documents.encode(entry))
            except Flaw as flaw:
                self.report.flaws[key] = str(flaw)
                return self._earlier_versions.get(key)

        keys = state.lasting_keys(self._store)
        digests = zip(keys, self._crew.each_object(copy, keys), strict=True)
        return Inventory({key: digest for key, digest in digests if digest})

    def keep_version(self, data: bytes) -> str:
        digest = digest_of(data)
        self._put(place_of_version(self._folder, digest), data)
        return digest

    def _moment(self, name: str, digest: str) -> tuple[Head, dict[str, int]]:
        """The stream's head in the snapshot, and each epoch's last commit record there."""
        inventory = self._archive.inventory(name, digest)
        place = place_of_version(name, inventory.versions[layout.head_key(name)])
        segments = sorted(filter(None, map(layout.segment_of, inventory.listings)))
        return decoded(Head, read(self._backup, place)), dict(segments)

    def _put(self, place: str, data: bytes) -> None:
        if place not in self.places:
            self._backup.put(place, data)
            self._note(place, len(data))

    def _note(self, place: str, size: int) -> None:
        self.places.add(place)
        self.report.sizes.append(size)

    def _copy_listing(self, head: Head, key: str) -> list[Part]:
        if key in self._whole:
            return []
        data = read(self._store, key)
        parts = parts_of(files_in(key, data))
        self._put(place_of(key), data)
        self._digests[key], self._listed[key] = digest_of(data), [key, *(p.key for p in parts)]
        return parts

    def _copy(self, part: Part) -> None:
        if part.key in self._digests:
            return
        place = place_of(part.key)
        with downloaded(self._store, part.key) as path:
            if path is None:
                raise missing()
            part.check_size(path.stat().st_size)
            if place not in self.places:  # An interrupted run may have copied it.
                self._backup.put_file(place, path)
                self._note(place, part.size)
            self._digests[part.key] = digest_of(path)


def _at_rest(head: Head) -> Head:
    """As a restored store needs it: with no writer to wait for, and no query under way."""
    epochs = {key: replace(epoch, state=EpochState.CLOSED) for key, epoch in head.epochs.items()}
    return replace(head, retired={}, epochs=head.epochs if head.name == PMETA else epochs)
