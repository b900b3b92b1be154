"""Find what is missing or damaged in a store or a backup. Nothing is written to either."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from common.catalog import layout
from common.catalog.files import WordIndex, total
from common.catalog.head import Head
from common.catalog.names import is_stream_name
from common.disk import read_range
from common.store import deployment
from common.store.base import ObjectStore
from common.store.deployment import Deployment
from querier.catalog.contents import open_parquet
from querier.index.word_index import Reader, Unreadable
from skidway.backup import state
from skidway.backup.archive import LOST, WAS_LOST, Archive, Index, check_copy, place_of_version
from skidway.backup.crew import Crew, downloaded
from skidway.backup.report import Report
from skidway.backup.survey import (
    STATE,
    Flaw,
    Part,
    decoded,
    files_in,
    missing,
    parts_of,
    read,
    survey,
)

BATCH_ROWS = 8192


@dataclass(frozen=True, slots=True)
class Check:
    store: ObjectStore
    crew: Crew
    is_quick: bool  # Only the catalog is read. Other objects need only be there.

    def of_store(self) -> Iterator[tuple[str, Report]]:
        names = list(filter(is_stream_name, self.store.top_folders()))
        yield STATE, self._state()
        yield from zip(names, self.crew.each_folder(self._stream, names), strict=True)

    def of_backup(self, archive: Archive, index: Index) -> Iterator[tuple[str, Report]]:
        folders = sorted({folder for s in index.snapshots for folder in s.inventories})
        reports = self.crew.each_folder(lambda name: self._copies(archive, index, name), folders)
        yield from zip(folders, reports, strict=True)

    def _state(self) -> Report:
        report = Report()

        def check(key: str) -> None:
            try:
                if key == deployment.KEY:
                    if decoded(Deployment, read(self.store, key)).restoring:
                        raise Flaw("says that a restore has not finished")
                elif stored := self.store.get(key):
                    state.checked(key, stored.data)
                    report.sizes.append(len(stored.data))
            except Flaw as flaw:
                report.flaws[key] = str(flaw)

        self.crew.each_object(check, [deployment.KEY, *state.all_keys(self.store)])
        return report

    def _stream(self, name: str) -> Report:
        report = Report()
        listed = set(self.store.keys(f"{name}/") if self.is_quick else ())

        def read_listing(head: Head, key: str) -> list[Part]:
            data = read(self.store, key)
            files, date = files_in(key, data), key.split("/")[1].removeprefix("date=")
            for holder in head.holders:
                day = holder.days.get(date)
                if day and day.manifest == key and day.totals != total(f.totals for f in files):
                    raise Flaw("is damaged: its files do not add up to what the head says")
            report.sizes.append(len(data))
            return parts_of(files)

        def visit(part: Part) -> None:
            if not self.is_quick:
                with downloaded(self.store, part.key) as path:
                    _check_part(part, path)
            elif part.key not in listed and self.store.get_range(part.key, 0, 1) is None:
                raise missing()
            report.sizes.append(part.size)

        report.flaws = survey(self.store, name, self.crew, read_listing, visit).flaws
        return report

    def _copies(self, archive: Archive, index: Index, folder: str) -> Report:
        report, digests = Report(), dict[str, str]()
        for digest in dict.fromkeys(s.inventories.get(folder) for s in index.snapshots):
            try:
                for _, place, wanted in (
                    archive.inventory(folder, digest).copies() if digest else ()
                ):
                    if wanted == LOST:
                        report.flaws[place] = WAS_LOST
                    else:
                        digests[place] = wanted
            except Flaw as flaw:
                report.flaws[place_of_version(folder, digest or "")] = str(flaw)

        def check(place: str) -> None:
            try:
                with downloaded(self.store, place) as path:
                    report.sizes.append(check_copy(path, digests[place]).stat().st_size)
            except Flaw as flaw:
                report.flaws[place] = str(flaw)

        unsure = digests.keys() - archive.places(folder) if self.is_quick else digests
        self.crew.each_object(check, unsure)
        return report


def _check_part(part: Part, path: Path | None) -> None:
    if path is None:
        raise missing()
    part.check_size(path.stat().st_size)
    file = part.file
    try:
        if part.key == file.key:
            _check_parquet(path, file.totals.events)
        elif file.words and part.key == layout.words_key(file.key):
            _check_words(path, file.words)
        else:
            _check_parquet(path, sum(summary.rows for summary in file.summaries))
    except Unreadable as error:
        raise Flaw("is damaged: a page does not match its checksum") from error
    except (OSError, ValueError, pa.ArrowException) as error:
        raise Flaw(f"is damaged: {' '.join(str(error).split())}") from error


def _check_parquet(path: Path, rows: int) -> None:
    with open_parquet(path) as reader:
        found = sum(map(len, reader.iter_batches(BATCH_ROWS, use_threads=False)))
    if found != rows:
        raise ValueError(f"it holds {found} rows, not {rows}")


def _check_words(path: Path, index: WordIndex) -> None:
    reader = Reader(index, lambda start, size: read_range(str(path), start, size))
    reader.times(reader.everywhere)
    for page in range(index.pages):  # Pages divide the 32-bit hashes evenly.
        reader.blocks_with("", (2 * page + 1 << 31) // index.pages)
