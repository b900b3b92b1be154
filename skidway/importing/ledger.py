"""Record which source files a stream has taken, so that none is taken twice.

Invariant: a source file is in at most one entry, and every entry becomes one commit record. So we
upload, set the record aside, write the entry, and then commit. Committing again is a no-op, so the
next run repeats the last commit of a run that died. A record has values from its rows, which may be
deleted later, so the ledger keeps it no longer than that.

Entries are numbered, and written only if absent. A run begins with an empty one, which takes the
number that any other run would write next, and so stops it. Only then does it close the epochs of
earlier runs, and open its own.
"""

from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from msgspec import field
from msgspec.structs import replace

from common.catalog import commits, layout
from common.catalog.files import CommitRecord, DataFile
from common.catalog.head import Epoch, EpochState, Head
from common.catalog.layout import SegmentId
from common.checkpoints import Checkpoint
from common.errors import CommandError
from common.store import documents
from querier.catalog.reader import PARALLEL_READS, Catalog, Vanished
from querier.retention import ledgers

WRITER = "import"
ASIDE = ".commit"  # Ends the key of a record that may not be committed yet.


class Entry(documents.Document, frozen=True):
    segment: SegmentId
    revision: int  # The head's, as the run had last seen it.
    day: str = ""  # The source's prefix.
    sources: dict[str, int] = field(default_factory=dict)  # Rows by key.
    settled: bool = False  # From here on, the stream's settings are left alone.

    def as_of(self, holder: Head, revision: int, committed: dict[str, int]) -> "Entry":
        """What held of it at an earlier moment: a revision of the head, and its commit records."""
        epoch_id, sequence = self.segment
        epoch = holder.epochs.get(epoch_id)  # Once it has been opened, only folding removes it.
        is_ahead = epoch and sequence > max(epoch.folded, committed.get(epoch_id, 0))
        return Entry(self.segment, 0) if self.revision > revision or is_ahead else self


class Ledger:
    def __init__(self, catalog: Catalog, head: Head, checkpoint: Checkpoint) -> None:
        self.head = head
        self._catalog = catalog
        self._checkpoint = checkpoint
        incarnation = ledgers.importer_among(catalog.store, head) or head.incarnation
        self._prefix = ledgers.prefix_of(head.name, incarnation)
        self._segment = SegmentId(layout.new_epoch_id(), 0)
        self._by_day: defaultdict[str, list[int]] = defaultdict(list)
        self._last_of_epoch: dict[str, int] = {}
        self.is_settled = False
        self.length = sum(not key.endswith(ASIDE) for key in catalog.store.keys(self._prefix))
        with ThreadPoolExecutor(PARALLEL_READS) as threads:
            outlines = threads.map(self._outline, range(self.length))
            for number, entry in enumerate(outlines):
                self._by_day[entry.day].append(number)
                self._last_of_epoch[entry.segment.epoch] = number
                self.is_settled |= entry.settled

    @property
    def days(self) -> set[str]:
        """Those that earlier runs took files from."""
        return set(filter(None, self._by_day))

    @property
    def next_segment(self) -> SegmentId:
        return SegmentId(self._segment.epoch, self._segment.sequence + 1)

    def taken(self, day: str) -> dict[str, int]:
        """The rows of each of the day's files that earlier runs took."""
        entries = map(self._read, self._by_day.get(day, []))
        return {key: rows for entry in entries for key, rows in entry.sources.items()}

    def begin(self, *, settled: bool) -> None:
        store = self._catalog.store
        self._append(Entry(self._segment, self.head.revision, settled=settled))
        self._checkpoint("import.begun")
        for epoch_id in self._last_of_epoch.keys() & self._current().epochs.keys():
            last = self._read(self._last_of_epoch[epoch_id]).segment
            if record := documents.read(store, self._aside(last), CommitRecord):
                commits.commit(store, self.head.name, last, record)
            self._close(epoch_id)
        earlier = tuple(self._prefix + epoch_id for epoch_id in self._last_of_epoch)
        aside = (key for key in store.keys(self._prefix) if key.endswith(ASIDE))
        store.delete([key for key in aside if key.startswith(earlier)])
        # No query waits for this epoch, and the sweeper spares its files.
        epoch = Epoch(WRITER, EpochState.FORGOTTEN, 0)
        self.amend(lambda head: head.with_epoch(self._segment.epoch, epoch))

    def record(self, day: str, sources: dict[str, int], files: list[DataFile]) -> None:
        """The files were uploaded as `next_segment`, and hold all the rows of these sources."""
        store, record = self._catalog.store, CommitRecord(files, 0)
        segment = self._segment = self.next_segment
        store.put(self._aside(segment), documents.encode(record))
        self._checkpoint("import.uploaded")
        try:
            self._append(Entry(segment, self.head.revision, day, sources))
        except CommandError:
            store.delete([self._aside(segment)])
            raise
        self._checkpoint("import.recorded")
        commits.commit(store, self.head.name, segment, record)
        self._checkpoint("import.committed")
        store.delete([self._aside(segment)])

    def end(self) -> None:
        self._close(self._segment.epoch)
        self._checkpoint("import.closed")

    def settle(self) -> None:
        self._append(Entry(self._segment, self.head.revision, settled=True))

    def amend(self, change: Callable[[Head], Head]) -> Head:
        def amended(head: Head | None) -> Head:
            if head is None or head.incarnations != self.head.incarnations:
                raise CommandError("it was deleted or restored while it was being imported")
            return change(head)

        self.head = self._catalog.heads.update(self.head.name, amended)
        return self.head

    def _current(self) -> Head:
        return self.amend(lambda head: head)

    def _close(self, epoch_id: str) -> None:
        def closed(head: Head) -> Head:
            if epoch := head.epochs.get(epoch_id):
                return head.with_epoch(epoch_id, replace(epoch, state=EpochState.CLOSED))
            return head

        self.amend(closed)

    def _append(self, entry: Entry) -> None:
        key, store = self._key(self.length), self._catalog.store
        data = documents.encode(entry)
        if not store.put_if(key, data, etag=None) and not (
            (s := store.get(key)) and s.data == data
        ):
            raise CommandError("another import has taken it over")
        self.length += 1
        self.is_settled |= entry.settled

    def _outline(self, number: int) -> Entry:
        return replace(self._read(number), sources={})

    def _read(self, number: int) -> Entry:
        if entry := documents.read(self._catalog.store, self._key(number), Entry):
            return entry
        raise Vanished(self._key(number))

    def _key(self, number: int) -> str:
        return f"{self._prefix}{number:010d}.json"

    def _aside(self, segment: SegmentId) -> str:
        return f"{self._prefix}{segment}{ASIDE}"
