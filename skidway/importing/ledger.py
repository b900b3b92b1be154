"""Record which source files a stream has taken, so that none is taken twice.

Invariant: a source file is in at most one entry, and every entry becomes one commit record. So we
upload, then write the entry, then commit. Committing again is a no-op, so the next run repeats
the last commit of a run that died.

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
from common.store import deployment, documents
from querier.catalog.reader import PARALLEL_READS, Catalog, Vanished

WRITER = "import"


class Entry(documents.Document, frozen=True):
    segment: SegmentId
    day: str = ""  # The source's prefix.
    sources: dict[str, int] = field(default_factory=dict)  # Rows by key.
    files: list[DataFile] = field(default_factory=list)
    settled: bool = False  # From here on, the stream's settings are left alone.


class Ledger:
    def __init__(self, catalog: Catalog, head: Head, checkpoint: Checkpoint) -> None:
        self.head = head
        self._catalog = catalog
        self._checkpoint = checkpoint
        self._prefix = f"{deployment.PREFIX}imports/{head.name}/{head.incarnation}/"
        self._segment = SegmentId(layout.new_epoch_id(), 0)
        self._by_day: defaultdict[str, list[int]] = defaultdict(list)
        self._last_of_epoch: dict[str, int] = {}
        self.is_settled = False
        self.length = len(catalog.store.keys(self._prefix))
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
        self._append(Entry(self._segment, settled=settled))
        self._checkpoint("import.begun")
        for epoch_id in self._last_of_epoch.keys() & self._current().epochs.keys():
            last = self._read(self._last_of_epoch[epoch_id])
            if last.sources:
                self._commit(last)
            self._close(epoch_id)
        # No query waits for this epoch, and the sweeper spares its files.
        epoch = Epoch(WRITER, EpochState.FORGOTTEN, 0)
        self.amend(lambda head: head.with_epoch(self._segment.epoch, epoch))

    def record(self, day: str, sources: dict[str, int], files: list[DataFile]) -> None:
        """The files were uploaded as `next_segment`, and hold all the rows of these sources."""
        self._checkpoint("import.uploaded")
        self._segment = self.next_segment
        entry = Entry(self._segment, day, sources, files)
        self._append(entry)
        self._checkpoint("import.recorded")
        self._commit(entry)
        self._checkpoint("import.committed")

    def end(self) -> None:
        self._close(self._segment.epoch)
        self._checkpoint("import.closed")

    def settle(self) -> None:
        self._append(Entry(self._segment, settled=True))

    def amend(self, change: Callable[[Head], Head]) -> Head:
        def amended(head: Head | None) -> Head:
            if head is None or head.incarnation != self.head.incarnation:
                raise CommandError("it was deleted while it was being imported")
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

    def _commit(self, entry: Entry) -> None:
        record = CommitRecord(entry.files, 0)
        commits.commit(self._catalog.store, self.head.name, entry.segment, record)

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
        return replace(self._read(number), sources={}, files=[])

    def _read(self, number: int) -> Entry:
        if entry := documents.read(self._catalog.store, self._key(number), Entry):
            return entry
        raise Vanished(self._key(number))

    def _key(self, number: int) -> str:
        return f"{self._prefix}{number:010d}.json"
