"""Commit records: immutable, written if absent, in sequence and without gaps."""

from common.catalog import layout
from common.catalog.files import CommitRecord
from common.catalog.head import Head
from common.store import documents
from common.store.base import ObjectStore, StoreError


def commit(
    store: ObjectStore, stream: str, segment: layout.SegmentId, record: CommitRecord
) -> None:
    """Once this returns the segment is committed, by this call or by an earlier attempt."""
    key = layout.commit_key(stream, segment)
    if not store.put_if(key, documents.encode(record), etag=None) and not store.get(key):
        raise StoreError(f"cannot write {key}: another write of it is under way")


def listed_segments(store: ObjectStore, stream: str) -> list[layout.SegmentId]:
    """The segments that have a commit record, in order.

    Folded records get deleted, so read the head after this to learn of those.
    """
    segments = map(layout.segment_of, store.keys(layout.commits_prefix(stream)))
    return [segment for segment in segments if segment]


def last_listed(store: ObjectStore, stream: str) -> dict[str, int]:
    """The highest sequence number among each epoch's commit records."""
    return dict(listed_segments(store, stream))


def unfolded(head: Head, listed: dict[str, int]) -> list[layout.SegmentId]:
    """The segments that are committed but in no manifest, given `last_listed`."""
    return [
        layout.SegmentId(epoch_id, sequence)
        for epoch_id, epoch in head.epochs.items()
        for sequence in range(epoch.folded + 1, listed.get(epoch_id, 0) + 1)
    ]
