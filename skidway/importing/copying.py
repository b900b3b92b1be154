"""Copy one stream's rows, a day at a time. A commit holds whole source files, or nothing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from dataclasses import replace as changed
from itertools import chain

import pyarrow as pa
from msgspec.structs import replace

from common.catalog.files import DataFile
from common.catalog.head import Head
from common.catalog.parquet import ParquetUploader
from skidway.importing.columns import fit_pile
from skidway.importing.files import SourceFile, fetched
from skidway.importing.ledger import Ledger
from skidway.importing.pile import Pile
from skidway.importing.source import Parseable, Unreadable


@dataclass(slots=True)
class Tally:
    expected_rows: int = 0  # In the source, and in files that it has dropped since they were taken.
    new_files: int = 0
    new_rows: int = 0
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Copier:
    source: Parseable
    stream: str  # Its name in the source.
    ledger: Ledger
    uploader: ParquetUploader
    column_limit: int
    progress: Callable[[str], None]
    tally: Tally = field(default_factory=Tally)

    def copy(self) -> Tally:
        days = sorted({*self.source.days(self.stream), *self.ledger.days})
        for number, day in enumerate(days, 1):
            self._copy_day(day, f"day {number:,} of {len(days):,}")
        return self.tally

    def _copy_day(self, day: str, place: str) -> None:
        listed: dict[str, int] = {}
        keys = self.source.store.keys(day)
        for key in keys:
            if key.endswith("manifest.json"):
                try:
                    listed |= self.source.listed_rows(self.stream, key)
                except Unreadable as error:
                    self.tally.problems.append(str(error))
        listed = {key: rows for key, rows in listed.items() if key.startswith(day)}
        taken = self.ledger.taken(day)
        wanted = sorted({*listed, *(key for key in keys if key.endswith(".parquet"))} - set(taken))
        pile, sources = Pile(), dict[str, int]()
        for number, (key, path) in enumerate(fetched(self.source.store, wanted), 1):
            try:
                file = SourceFile(key, path)
                piles = file.piles()
                first = next(piles)
                if first.rows < file.rows:  # Too large to share a commit.
                    self._store(day, {key: file.rows}, chain([first], piles))
                else:
                    if not pile.has_room_for(first):
                        self._store(day, sources, [pile])
                        pile, sources = Pile(), {}
                    pile.add(first)
                    sources[key] = file.rows
                taken[key] = file.rows
            except Unreadable as error:
                self.tally.problems.append(str(error))
            self.progress(
                f"{place}, file {number:,} of {len(wanted):,}, {self.tally.new_rows:,} rows stored"
            )
        if sources:
            self._store(day, sources, [pile])
        self.tally.expected_rows += sum((taken | listed).values())

    def _store(self, day: str, sources: dict[str, int], piles: Iterable[Pile]) -> None:
        files: list[DataFile] = []
        for number, pile in enumerate(piles):
            if pile.rows:
                # Two piles may hold equal rows, which would otherwise get one name.
                uploader = changed(self.uploader, hostname=f"parseable{number}")
                head, rows = self._fit(pile)
                files += uploader.upload(head, self.ledger.next_segment, rows, pile.size)
        self.ledger.record(day, sources, files)
        self.tally.new_files += len(sources)
        self.tally.new_rows += sum(file.totals.events for file in files)

    def _fit(self, pile: Pile) -> tuple[Head, pa.Table]:
        """The stream's schema takes in the pile's columns, even while ingestors add their own."""
        rows = None

        def with_new_columns(head: Head) -> Head:
            nonlocal rows
            schema, rows = fit_pile(pile, head, self.column_limit)
            return replace(head, schema=schema)

        return self.ledger.amend(with_new_columns), rows
