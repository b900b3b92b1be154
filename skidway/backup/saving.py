"""Add a snapshot of a store to its backup, copying only what the backup lacks.

Old snapshots go only once the new one is in the index, and only if the new one is whole. What goes
is chosen before that write, which succeeds only for the backup that began last. So it never removes
what a later run has copied.
"""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from msgspec.structs import replace

from common.catalog.names import is_stream_name
from common.checkpoints import Checkpoint
from common.errors import CommandError
from common.store import deployment, documents
from common.store.base import ObjectStore
from common.store.deployment import Deployment
from skidway.backup.archive import (
    INDEX,
    OBJECTS,
    Archive,
    Index,
    Inventory,
    Snapshot,
    place_of_version,
)
from skidway.backup.copying import FolderCopy
from skidway.backup.crew import Crew
from skidway.backup.report import Report
from skidway.backup.survey import STATE, Flaw


def deployment_of(store: ObjectStore) -> Deployment:
    found = documents.read(store, deployment.KEY, Deployment)
    if found is None:
        raise CommandError(f"{store.location} is no Skidway store: it has no {deployment.KEY}")
    if found.restoring:
        raise CommandError(f"{store.location} is half restored; run skidway restore again")
    return found


@dataclass(frozen=True, slots=True)
class Backup:
    store: ObjectStore
    archive: Archive
    crew: Crew
    checkpoint: Checkpoint
    progress: Callable[[str, Report], None]

    def save(self, now: int, keep: int) -> tuple[Snapshot, Report]:
        index = self._begin()
        latest = index.snapshots[-1] if index.snapshots else Snapshot(0, 0, {})
        kept = index.snapshots[max(len(index.snapshots) + 1 - keep, 0) :]
        streams = set(filter(is_stream_name, self.store.top_folders()))

        inventories: dict[str, str] = {}

        def save_folder(folder: str) -> tuple[str | None, Report, set[str]]:
            self._check_turn(self.archive.index(), index)
            return self._save_folder(folder, latest, kept, inventories)

        # State comes last, so that it is no older than any stream that it speaks of.
        folders = sorted(streams | latest.inventories.keys() - {STATE})
        saved = chain(self.crew.each_folder(save_folder, folders), map(save_folder, [STATE]))
        whole, unused = Report(), list[str]()
        for folder, (digest, report, places) in zip([*folders, STATE], saved, strict=True):
            if digest:
                inventories[folder] = digest
            whole += report
            unused += places
            self.progress(folder, report)
            self.checkpoint("backup.copied")

        snapshot = Snapshot(latest.number + 1, now, inventories, len(whole.flaws))
        snapshots = (*(index.snapshots if whole.flaws else kept), snapshot)
        self.archive.registers.update(
            INDEX, lambda found: replace(self._check_turn(found, index), snapshots=snapshots)
        )
        self.checkpoint("backup.listed")
        if not whole.flaws:
            self.archive.store.delete(unused)
        return snapshot, whole

    def _begin(self) -> Index:
        place = self.archive.store
        source, run = deployment_of(self.store).id, secrets.token_hex(8)

        def begun(index: Index | None) -> Index:
            if index is None and {STATE, OBJECTS} & set(place.top_folders()):
                raise CommandError(f"{place.location} is in use, and is no backup; choose another")
            if index and index.deployment != source:
                raise CommandError(
                    f"{place.location} is the backup of another deployment; choose another place"
                )
            return replace(index, run=run) if index else Index(source, run)

        return self.archive.registers.update(INDEX, begun)

    def _check_turn(self, found: Index | None, begun: Index) -> Index:
        if found is None or found.run != begun.run:
            raise CommandError(f"another backup to {self.archive.store.location} has taken over")
        return found

    def _save_folder(
        self, folder: str, latest: Snapshot, kept: tuple[Snapshot, ...], saved: dict[str, str]
    ) -> tuple[str | None, Report, set[str]]:
        """The digest of its inventory, and the places that neither it nor those in `kept` use."""
        earlier = latest.inventories.get(folder)
        inventories: dict[str, Inventory] = {}
        wanted = set(filter(None, (s.inventories.get(folder) for s in (*kept, latest))))
        for digest in wanted:
            with suppress(Flaw):  # `check` names it. The new snapshot does not depend on it.
                inventories[digest] = self.archive.inventory(folder, digest)
        is_readable = inventories.keys() == wanted
        copy = FolderCopy(
            self.store, self.archive, self.crew, folder, inventories.get(earlier or "", Inventory())
        )
        inventory = copy.state(saved) if folder == STATE else copy.stream(was_there=bool(earlier))
        if inventory is None:  # A stream that has lost its head stays as it last was.
            return earlier, copy.report, set()
        newest = copy.keep_version(documents.encode(inventory))
        inventories[newest] = inventory
        unused = copy.places if is_readable else set()
        for digest in inventories.keys() & {newest, *(s.inventories.get(folder) for s in kept)}:
            unused.discard(place_of_version(folder, digest))
            unused.difference_update(place for _, place, _ in inventories[digest].copies())
        return newest, copy.report, unused
