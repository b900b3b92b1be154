"""Fill an empty store from a snapshot.

The first write claims the store, and keeps servers from starting on it. The last lifts that. The
deployment gets a new id, so no idempotency key or staging directory of the old one applies to it.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from common.catalog import layout
from common.catalog.head import Head
from common.catalog.names import is_stream_name
from common.checkpoints import Checkpoint
from common.errors import CommandError
from common.store import deployment, documents
from common.store.base import ObjectStore
from common.store.deployment import Deployment
from skidway.backup.archive import (
    INDEX,
    LOST,
    WAS_LOST,
    Archive,
    Index,
    Snapshot,
    check_copy,
    place_of_version,
)
from skidway.backup.crew import Crew, downloaded
from skidway.backup.report import Report
from skidway.backup.survey import STATE, Flaw, decoded


@dataclass(frozen=True, slots=True)
class Restore:
    store: ObjectStore
    archive: Archive
    crew: Crew
    checkpoint: Checkpoint
    progress: Callable[[str, Report], None]
    adapt_head: Callable[[Head], Head]
    adapt_state: Callable[[], None]  # Called as soon as the state is there, before any stream.

    def run(self, index: Index, snapshot: Snapshot) -> Report:
        claim = self._claim(f"{snapshot.number} of {index.deployment}", snapshot)
        streams = dict(snapshot.inventories)
        whole = self._restore_folder((STATE, streams.pop(STATE)))
        self.progress(STATE, whole)
        self.adapt_state()
        reports = self.crew.each_folder(self._restore_folder, streams.items())
        for folder, report in zip(streams, reports, strict=True):
            whole += report
            self.progress(folder, report)
            self.checkpoint("restore.copied")
        latest = self.archive.index()
        if whole.flaws and not (latest and snapshot in latest.snapshots):
            raise CommandError(f"a backup has removed {snapshot} meanwhile; empty the store")
        self.store.put(deployment.KEY, documents.encode(replace(claim, restoring=None)))
        return whole

    def _claim(self, source: str, snapshot: Snapshot) -> Deployment:
        store = self.store
        if not store.get(deployment.KEY):
            for folder in store.top_folders():
                is_needed = folder in snapshot.inventories
                if store.keys(f"{folder}/") if is_needed else store.get(layout.head_key(folder)):
                    raise CommandError(f"{store.location} has {folder}/; restore to an empty place")
            claim = Deployment(secrets.token_hex(16), store.kind, restoring=source)
            store.put_if(deployment.KEY, documents.encode(claim), etag=None)
        found = documents.read(store, deployment.KEY, Deployment)
        if found and found.restoring == source:
            return found
        if found and found.restoring:
            raise CommandError(
                f"{store.location} is half restored from snapshot {found.restoring}; "
                "choose that one with --snapshot, or empty the store"
            )
        raise CommandError(f"{store.location} is a live store; restore to an empty place")

    def _restore_folder(self, item: tuple[str, str]) -> Report:
        (folder, inventory_digest), report = item, Report()
        try:
            if folder != STATE and not is_stream_name(folder):
                raise Flaw("is of no stream")
            inventory = self.archive.inventory(folder, inventory_digest)
        except Flaw as flaw:
            return Report(flaws={place_of_version(folder, inventory_digest): str(flaw)})
        present = set(self.store.keys(f"{folder}/"))

        def restore(copy: tuple[str, str, str]) -> None:
            key, place, digest = copy
            try:
                if digest == LOST:
                    raise Flaw(WAS_LOST)
                with downloaded(self.archive.store, place) as found:
                    path = check_copy(found, digest)
                    if key == layout.head_key(folder):
                        head = self.adapt_head(decoded(Head, path.read_bytes()))
                        path.write_bytes(documents.encode(head))
                    self.store.put_file(key, path)
                    report.sizes.append(path.stat().st_size)
            except Flaw as flaw:
                report.flaws[place] = str(flaw)

        self.crew.each_object(restore, [c for c in inventory.copies() if c[0] not in present])
        return report


def resumed(head: Head, pause: int, *, clear_retention: bool) -> Head:
    """The trash keeps the time that it had left, or an old snapshot's would be purged at once."""
    head = replace(head, trash=tuple(replace(t, expires=t.expires + pause) for t in head.trash))
    return head.with_holders(lambda h: replace(h, retention=None)) if clear_retention else head


def choose(archive: Archive, number: int | None) -> tuple[Index, Snapshot]:
    """The snapshot of that number, or the latest."""
    index, where = archive.index(), archive.store.location
    if index is None:
        raise CommandError(f"{where} is no backup: it has no {INDEX}")
    if not index.snapshots:
        raise CommandError(f"no backup to {where} has been finished")
    for snapshot in reversed(index.snapshots):
        if number in (None, snapshot.number):
            return index, snapshot
    raise CommandError(f"--snapshot: {where} has only {'; '.join(map(str, index.snapshots))}")
