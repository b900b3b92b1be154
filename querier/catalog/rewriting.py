"""Replace some of a stream's files with others, or with none.

Invariant: a row is listed once, and a file outlives every query that was told of it. So one write
of the head swaps the files, and only while all the old ones are still listed. It also names a list
of the old ones, which are deleted after a grace period. That name is how a rewrite whose reply was
lost knows that it went through.

A rewrite never deletes what it uploaded, as it cannot be sure that it failed. The sweeper can.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from common.catalog import layout
from common.catalog.files import DataFile, Manifest, Totals, pooled, total
from common.catalog.head import Head, Removed
from common.catalog.layout import RewriteId
from common.catalog.names import StreamName
from common.clock import Clock, date_of
from querier.catalog.folding import Folder
from querier.catalog.reader import Vanished


def objects_of(files: Iterable[DataFile]) -> Iterator[str]:
    return (key for file in files for key in file.objects)


@dataclass(frozen=True, slots=True)
class Rewriter:
    folder: Folder
    clock: Clock
    grace: int  # Longer than any query may run.

    def swap(
        self,
        name: StreamName,
        rewrite: RewriteId,
        old: list[DataFile],
        new: list[DataFile],
        also: Callable[[Head], Head] = lambda head: head,
    ) -> None:
        """Raises `Vanished` if another change came first. Rows that `new` lacks are deleted."""
        catalog, litter = self.folder.catalog, set[str]()
        retirement = layout.retirement_key(name, rewrite)
        catalog.write(retirement, Manifest([file.without_stats() for file in old]))
        removed = _difference(old, new)

        def swapped(head: Head) -> Head:
            if retirement in head.retired:
                return head
            if rewrite[:2] != (head.incarnation, head.generation):
                raise Vanished(f"a file of stream {name!r} that was being rewritten")
            self.check_listed(head, old)
            head = self.folder.with_files(head, new, litter, without=old)
            retired = head.retired | {retirement: self.clock() + head.keep_for(self.grace)}
            return also(replace(head, retired=retired, removed=head.removed + removed))

        head = catalog.heads.amend(name, swapped)
        self.folder.checkpoint("rewrite.published")
        self.folder.tidy(head, litter)

    def check_listed(self, head: Head, files: list[DataFile]) -> None:
        dates = sorted({date_of(file.first) for file in files} & head.days.keys())
        listed = {file.key for file in self.folder.catalog.files(head, dates)}
        if not listed.issuperset(file.key for file in files):
            raise Vanished(f"a file of stream {head.name!r} that was being rewritten")

    def due(self, head: Head) -> list[str]:
        return [key for key, expiry in head.retired.items() if expiry <= self.clock()]

    def purge(self, name: StreamName) -> list[str]:
        """Delete the retired files whose grace has run out, and return their keys."""
        catalog = self.folder.catalog
        due = self.due(catalog.head(name))
        keys = list(objects_of(catalog.listed_in(due)))
        catalog.remove(keys)
        self.folder.checkpoint("rewrite.purged")

        def forgotten(head: Head) -> Head:
            return replace(head, retired={k: t for k, t in head.retired.items() if k not in due})

        catalog.heads.amend(name, forgotten)
        catalog.remove(due)
        return keys


def _difference(old: list[DataFile], new: list[DataFile]) -> Removed:
    totals = total(file.totals for file in old) - total(file.totals for file in new)
    if not totals.events:
        return Removed()
    before, after = pooled(file.shares for file in old), pooled(file.shares for file in new)
    return Removed(totals, {w: share - after.get(w, Totals()) for w, share in before.items()})
