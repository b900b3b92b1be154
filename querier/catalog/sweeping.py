"""Remove the objects that a crash, a lost race or a deleted stream left behind.

Age proves nothing, since an ingestor may return after a week. We list first and read the head
second, so every object that we judge was written for a change that the head already knows of.
Objects whose names are not ours are never touched.
"""

from msgspec.structs import replace

from common.catalog import layout
from common.catalog.head import Head
from common.catalog.names import StreamName
from querier.catalog.reader import PARALLEL_READS, Catalog
from querier.catalog.rewriting import objects_of
from querier.iceberg.ledger import Ledgers, objects_prefix


def sweep(catalog: Catalog, name: StreamName) -> None:
    keys = catalog.store.keys(f"{name}/")
    head = catalog.heads.read_even_if_deleted(name)
    if head is None:
        return
    if not head.published and any(key.startswith(objects_prefix(name)) for key in keys):
        Ledgers(catalog.store).withdraw(name)
    unused = _unlisted(catalog, head, set(keys))
    if any(layout.rewrite_of(key) and not is_settled(key, head) for key in unused):
        # That rewrite has died, or is about to commit. After this it can never commit.
        ended = head.generation
        head = catalog.heads.amend(
            name, lambda head: replace(head, generation=max(head.generation, ended + 1))
        )
        unused = _unlisted(catalog, head, set(keys))
    catalog.remove(sorted(key for key in unused if is_settled(key, head)))


def _unlisted(catalog: Catalog, head: Head, keys: set[str]) -> set[str]:
    manifests = sorted([*head.manifests, *head.retired], reverse=True)  # Before today's changes.
    for start in range(0, len(manifests), PARALLEL_READS):
        some = manifests[start : start + PARALLEL_READS]
        keys.difference_update(some, objects_of(catalog.listed_in(some)))
    return keys


def is_settled(key: str, head: Head) -> bool:
    """True only if no later change to the head can bring this object into use."""
    if segment := layout.segment_of(key):
        epochs = (holder.epochs.get(segment.epoch) for holder in head.holders)
        return all(epoch is None or segment.sequence <= epoch.folded for epoch in epochs)
    if rewrite := layout.rewrite_of(key):
        # A stream that is restored begins a new generation.
        is_current = not head.deleted and rewrite.incarnation == head.incarnation
        return not is_current or rewrite.generation < head.generation
    built_on = layout.revision_of(key)
    return built_on is not None and built_on < head.revision
