"""Bring a stream's table up to its head whenever a reader asks for it, and clear up afterwards.

Invariant: the snapshot that a reader is given lists exactly the files of a head that was read after
it asked. Nothing else says which snapshot is current, so no change to a stream has to know of its
table, and no crash can leave the two apart. Only the days that have changed are written again.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from msgspec.structs import replace

from common.catalog.head import Day, Head
from common.catalog.names import StreamName
from common.errors import Kind, ServiceError, needing_extra
from common.store.base import ObjectStore
from common.tasks import attempt, repeat
from querier.catalog.reader import PARALLEL_READS, Vanished, retried
from querier.catalog.rewriting import Rewriter
from querier.iceberg import columns
from querier.iceberg.ledger import Current, Ledger, Ledgers, Listing, contents_of, new_key

if TYPE_CHECKING:
    from querier.iceberg.writing import TableWriter

DAYS_AT_ONCE = 64  # In one write of the ledger, so a crash or a lost race costs no more than these.


class Loaded(NamedTuple):
    location: str
    metadata: bytes


class _Tended(NamedTuple):
    revision: int  # Of the head.
    due: int


def table_writer() -> "type[TableWriter]":
    with needing_extra("iceberg"):
        from querier.iceberg.writing import TableWriter
    return TableWriter


class Tables:
    def __init__(self, rewriter: Rewriter) -> None:
        self.folder = rewriter.folder
        self.catalog = rewriter.folder.catalog
        self.ledgers = Ledgers(self.catalog.store)
        self._clock, self._grace = rewriter.clock, rewriter.grace
        self._tended: dict[StreamName, _Tended] = {}

    def published_head(self, name: StreamName) -> Head:
        head = self.catalog.head(name)
        if not head.published:
            raise ServiceError(Kind.NOT_FOUND, f"stream {name!r} is not published as a table")
        return head

    def load(self, name: StreamName) -> Loaded:
        return retried(lambda: self._load(name))

    async def keep_clearing_up(self, interval_s: float) -> None:
        """It goes by the heads that were last read, and asks nothing about other streams."""

        async def clear_up() -> None:
            for head in self.catalog.heads.all_last_seen():
                if head.published:
                    what = f"expire the Iceberg metadata of {head.name!r}"
                    await attempt(what, asyncio.to_thread(self._tend, head))

        await repeat("expire Iceberg metadata", clear_up, interval_s)

    def _tend(self, seen: Head) -> None:
        name, now = seen.name, self._clock()
        last = self._tended.get(name, _Tended(0, now))

        def aligned(ledger: Ledger) -> Ledger:
            head = self.catalog.heads.read_even_if_deleted(name) or seen
            return ledger.aligned(head, ledger.root, now, self._grace)

        if last.due <= now:  # This lists the objects, and so finds what a crash has left.
            ledger, due = self.ledgers.clear_up(name, aligned), now + self._grace
        elif last.revision != seen.revision:
            ledger, due = self.ledgers.update(name, aligned), last.due
        else:
            return
        expiries = ledger.superseded.values() if ledger else ()
        self._tended[name] = _Tended(seen.revision, min([due, *expiries]))

    def _load(self, name: StreamName) -> Loaded:
        store, current = self.catalog.store, None
        root = _root(store)
        while not current:
            current = self.ledgers.update(name, partial(self._advanced, name, root)).current
        if stored := store.get(current.metadata):
            return Loaded(root + current.metadata, stored.data)
        self.ledgers.update(name, Ledger.emptied)  # Somebody has deleted it, and perhaps the rest.
        raise Vanished(current.metadata)

    def _advanced(self, name: StreamName, root: str, ledger: Ledger) -> Ledger:
        head, now = self.published_head(name), self._clock()
        if not columns.is_readable(head):
            raise ServiceError(
                Kind.UNAVAILABLE,
                f"the files of stream {name!r} are still being rewritten for other engines; "
                f"GET /api/v1/logstream/{name}/iceberg shows what is left",
            )
        ledger = ledger.aligned(head, root, now, self._grace)
        if ledger.current:
            return ledger
        sequence = ledger.sequence + 1
        writer, store = table_writer()(head, root, sequence), self.catalog.store

        def listed(day: Day) -> tuple[str, Listing]:
            files = self.catalog.listed_in([day.manifest])
            key, data = new_key(name, ledger, "avro"), writer.day_manifest(files)
            store.put(key, data)
            return day.manifest, Listing(key, len(data), sequence, sum(f.data_bytes for f in files))

        # The oldest come first, as they are the least likely to change meanwhile.
        days = [day for _, day in sorted(head.days.items())]
        lacking = [day for day in days if day.manifest not in ledger.listings]
        with ThreadPoolExecutor(PARALLEL_READS) as threads:
            listings = ledger.listings | dict(threads.map(listed, lacking[:DAYS_AT_ONCE]))
        if len(lacking) > DAYS_AT_ONCE:
            return replace(ledger, listings=listings)
        pairs = [(day, listings[day.manifest]) for day in days]
        keys = new_key(name, ledger, "metadata.json"), new_key(name, ledger, "list.avro")
        current = Current(contents_of(head), *keys)
        store.put(current.manifest_list, writer.manifest_list(pairs))
        store.put(current.metadata, writer.metadata(pairs, current.manifest_list, now))
        self.folder.checkpoint("iceberg.written")
        return replace(ledger, sequence=sequence, listings=listings, current=current)


def _root(store: ObjectStore) -> str:
    """The store's address as Iceberg's readers spell it. They undo no escapes."""
    access = store.direct_access()
    scheme, _, rest = access.root_url.partition("://")
    if scheme == "az":
        return f"abfss://{rest.rstrip('/')}@{access.options['account']}.dfs.core.windows.net/"
    return unquote(access.root_url)
