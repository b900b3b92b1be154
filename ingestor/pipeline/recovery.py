"""Pick up an epoch that an earlier run left in the staging directory."""

from contextlib import suppress

from common.catalog import commits
from common.catalog.head import Head
from common.catalog.heads import Heads
from common.store.base import ObjectStore
from common.store.documents import Unreadable
from ingestor.submission import Receipt
from ingestor.wal.epoch import EpochLog
from ingestor.wal.staging import EpochFolder, Staging


def recover(
    folder: EpochFolder, staging: Staging, store: ObjectStore, heads: Heads
) -> tuple[EpochLog, list[Receipt], Head | None]:
    """The epoch's log, retired and ready to flush; the receipts in its segments; and the head.

    The bucket says what is committed. A segment that is committed already, but was not deleted,
    is read only for its receipts.
    """
    listed = commits.last_listed(store, folder.stream).get(folder.epoch, 0)
    holder = None
    with suppress(Unreadable):  # As with a missing head, the rows wait and the flusher says why.
        holder = heads.read_holder(folder.stream, folder.incarnation)
    known = holder.epochs.get(folder.epoch) if holder else None
    committed = max(listed, known.folded if known else 0)

    receipts = []
    found = {}
    for segment in folder.segments():
        frames = staging.sift(segment, segment.recover())
        receipts += [receipt for frame in frames for receipt in frame.summary.receipts]
        segment.count_in(frames, 0)
        found[segment.id.sequence] = segment

    pending = []
    for sequence in range(committed + 1, max(found, default=0) + 1):
        pending.append(found.get(sequence) or folder.segment(sequence))
        if sequence not in found and known:
            staging.report_missing(pending[-1])
    epoch = EpochLog(folder, committed, pending)
    epoch.retired = True
    return epoch, receipts, heads.last_seen(folder.stream)
