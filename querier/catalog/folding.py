"""Fold commit records into daily manifests.

New manifests are written first, under names of their own. One write of the head then switches to
them and advances each epoch's watermark. Only after that are the records and the old manifests
deleted. A crash at any point leaves litter for the sweeper, and never a missing or doubled row.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from msgspec.structs import replace

from common.catalog import commits, layout, portable
from common.catalog.files import DataFile, Manifest, total
from common.catalog.head import Day, EpochState, Head
from common.catalog.layout import SegmentId
from common.catalog.names import StreamName
from common.checkpoints import Checkpoint
from common.clock import date_of
from querier.catalog.reader import Catalog, retried
from querier.compaction import policy

MAX_RECORDS_PER_EPOCH = 2000  # In one fold. A longer backlog takes several.


@dataclass(frozen=True, slots=True)
class Folder:
    catalog: Catalog
    checkpoint: Checkpoint

    def fold(self, name: StreamName) -> None:
        """Fold every record that is there now."""
        while retried(lambda: self._fold_some(name)):
            pass

    def with_files(
        self, head: Head, files: list[DataFile], litter: set[str], without: Sequence[DataFile] = ()
    ) -> Head:
        """Write manifests that also list these files, and return the head that names them.

        Both the new manifests and the ones they replace go into `litter`: see `tidy`.
        """
        by_date: dict[str, list[DataFile]] = {date_of(file.first): [] for file in without}
        for file in files:
            by_date.setdefault(date_of(file.first), []).append(file)
        days, dropped = dict(head.days), {file.key for file in without}
        for date, listed in by_date.items():
            if date in days:
                listed[:0] = [f for f in self.catalog.files(head, [date]) if f.key not in dropped]
                litter.add(days.pop(date).manifest)
            if not listed:
                continue
            key = layout.manifest_key(head.name, date, head.incarnation, head.revision)
            litter.add(key)
            self.catalog.write(key, Manifest(listed))
            first, last = min(f.first for f in listed), max(f.last for f in listed)
            totals, is_compact = total(f.totals for f in listed), policy.is_compact(head, listed)
            mark = portable.common_mark(f.portable for f in listed)
            days[date] = Day(key, len(listed), totals, first, last, is_compact, mark)
            self.checkpoint("fold.written")
        return replace(head, days=days)

    def tidy(self, head: Head, litter: set[str]) -> None:
        """Once a change has stuck, delete what the resulting head does not name.

        A query reads manifests only as it starts, and starts again if one is gone. So they need
        no grace period.
        """
        self.catalog.remove(sorted(litter.difference(head.manifests)))

    def _fold_some(self, name: StreamName) -> bool:
        """Return whether records were left for another round."""
        litter: set[str] = set()
        spent: list[SegmentId] = []
        is_backlog = False

        def folded(head: Head) -> Head:
            nonlocal is_backlog
            # Listed after the head is read, so an epoch that is closed shows all of its records.
            listed = commits.listed_segments(self.catalog.store, name) if head.epochs else []
            by_epoch = {key: list(group) for key, group in groupby(listed, lambda s: s.epoch)}
            epochs, files = {}, []
            spent.clear()
            is_backlog = False
            for epoch_id, epoch in head.epochs.items():
                segments = by_epoch.get(epoch_id, [])
                last = max(epoch.folded, segments[-1].sequence if segments else 0)
                through = min(last, epoch.folded + MAX_RECORDS_PER_EPOCH)
                wanted = [SegmentId(epoch_id, n) for n in range(epoch.folded + 1, through + 1)]
                records = self.catalog.records(name, wanted)
                files += [file for record in records for file in record.files]
                spent.extend(segment for segment in segments if segment.sequence <= through)
                is_backlog |= through < last
                if through < last or epoch.state is not EpochState.CLOSED:
                    received = max([epoch.received_through, *(r.received_through for r in records)])
                    epochs[epoch_id] = replace(epoch, folded=through, received_through=received)
            return replace(self.with_files(head, files, litter), epochs=epochs)

        head = self.catalog.heads.amend(name, folded)
        if spent:
            self.checkpoint("fold.published")
        self.tidy(head, litter | {layout.commit_key(name, segment) for segment in spent})
        return is_backlog
