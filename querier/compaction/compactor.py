"""Carry out a compaction: fetch the inputs, merge them in a worker, upload the result, and swap.

The index and any summaries are uploaded before the swap, so a listed file always has them.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec
from cachetools import TTLCache
from msgspec.structs import replace

from common.catalog import layout
from common.catalog.files import DataFile, pooled, total
from common.catalog.head import Head
from common.catalog.layout import RewriteId
from common.catalog.names import StreamName
from common.catalog.parquet import ParquetUploader
from common.errors import Kind, ServiceError
from querier.catalog.reader import PARALLEL_READS, Vanished
from querier.catalog.rewriting import Rewriter
from querier.compaction import policy
from querier.compaction.merging import Merged, Recipe, merge
from querier.compaction.policy import Urge
from querier.compaction.settings import CompactionSettings
from querier.compaction.sorting import Input
from querier.hot.tier import HotTier
from querier.query.messages import Call
from querier.query.workers import Worker, WorkerPool

MAX_SETBACKS = 5
MAX_SET_ASIDE, SET_ASIDE_S = 10_000, 3600

Permit = Callable[[list[DataFile]], Awaitable[bool]]


class Bench(NamedTuple):
    worker: Worker
    folder: Path  # For scratch files.
    inputs: list[Input]


class Compactor:
    def __init__(
        self,
        rewriter: Rewriter,
        node: ParquetUploader,
        pool: WorkerPool,
        hot_tier: HotTier,
        settings: CompactionSettings,
    ) -> None:
        self.rewriter = rewriter
        self.catalog = rewriter.folder.catalog
        self._node = node
        self._pool = pool
        self._hot_tier = hot_tier
        self._summary_min_rows = settings.summary_min_rows
        self.turn = asyncio.Lock()
        self._set_aside: TTLCache[str, bool] = TTLCache(MAX_SET_ASIDE, SET_ASIDE_S)
        self.rows_written = Counter[str]()  # By stream.
        self.failures = Counter[str]()

    async def compact(self, name: StreamName) -> None:
        """Leave the files that the stream has now as few as they can be."""
        self._set_aside.clear()
        failures = []
        for date in (await asyncio.to_thread(self.catalog.head, name)).days:
            try:
                await self.compact_day(name, date, Urge.ASKED)
            except ServiceError as error:
                if error.kind is not Kind.FAILED:
                    raise
                failures.append(error)
        if failures:
            raise failures[0]

    async def compact_day(
        self, name: StreamName, date: str, urge: Urge, permit: Permit | None = None
    ) -> None:
        """Files that arrive meanwhile are left for the next call, so this one ends.

        It carries on after a lost race or a failed merge, and raises the latter at the end.
        """
        known: set[str] = set()
        setbacks: list[ServiceError] = []
        while len(setbacks) < MAX_SETBACKS:
            try:
                async with self.turn:
                    head, files = await asyncio.to_thread(self._read_day, name, date)
                    known = known or {file.key for file in files}
                    files = [f for f in files if f.key in known or f.is_compacted]
                    files = [file for file in files if file.key not in self._set_aside]
                    if not await self._rewrite_one(head, policy.batches(head, files, urge), permit):
                        setbacks = [error for error in setbacks if not isinstance(error, Vanished)]
                        break
            except ServiceError as error:
                if error.kind is not Kind.FAILED and not isinstance(error, Vanished):
                    raise
                setbacks.append(error)
        if setbacks:
            raise setbacks[0]

    async def _rewrite_one(
        self, head: Head, batches: Iterable[list[DataFile]], permit: Permit | None
    ) -> bool:
        for batch in batches:
            if not permit or await permit(batch):
                await self._rewrite(head, batch)
                return True
        return False

    def _read_day(self, name: StreamName, date: str) -> tuple[Head, list[DataFile]]:
        head = self.catalog.head(name)
        return head, self.catalog.files(head, [date]) if date in head.days else []

    async def _rewrite(self, head: Head, batch: list[DataFile]) -> None:
        rewrite = layout.new_rewrite_id(head.incarnation, head.generation)
        try:
            async with self.fetched(batch) as bench:
                file = await self.merged(head, rewrite, bench)
        except ServiceError as error:
            self.failures[head.name] += 1
            if error.kind is Kind.FAILED:
                # One bad file must not hold up its day. If none is named, suspect the largest.
                named = [file for file in batch if file.key in str(error)]
                suspect = max(named or batch, key=lambda file: file.totals.ingested_bytes)
                self._set_aside[suspect.key] = True
            raise
        self.rewriter.folder.checkpoint("rewrite.uploaded")
        await asyncio.to_thread(self.rewriter.swap, head.name, rewrite, batch, [file])
        self.rows_written[head.name] += file.totals.events

    @asynccontextmanager
    async def fetched(self, batch: list[DataFile]) -> AsyncIterator[Bench]:
        async with self._pool.worker() as worker:
            with TemporaryDirectory(dir=worker.scratch, ignore_cleanup_errors=True) as name:
                if root := self.catalog.store.folder:
                    inputs = [Input(file, root / file.key) for file in batch]
                else:
                    inputs = await asyncio.to_thread(self._download, batch, Path(name))
                yield Bench(worker, Path(name), inputs)

    async def merged(self, head: Head, rewrite: RewriteId, bench: Bench) -> DataFile:
        """Upload one file that has all the rows of the inputs."""
        batch = [source.file for source in bench.inputs]
        is_large = total(file.totals for file in batch).events >= self._summary_min_rows
        recipe = Recipe(head.schema, head.config.time_column, self._node.codec, head.form, is_large)
        merged = await bench.worker.ask(Call(partial(merge, bench.inputs, recipe, bench.folder)))
        file = self._describe(head, batch, rewrite, merged)
        await asyncio.to_thread(self._upload, file, merged)
        return file

    def _download(self, batch: list[DataFile], folder: Path) -> list[Input]:
        def download(number: int, file: DataFile) -> Input:
            path = folder / f"{number}.parquet"
            if not self.catalog.store.get_file(file.key, path):
                raise ServiceError(Kind.FAILED, f"{file.key} is missing from the object store")
            return Input(file, path)

        with ThreadPoolExecutor(PARALLEL_READS) as threads:
            return list(threads.map(download, range(len(batch)), batch))

    def _describe(
        self, head: Head, batch: list[DataFile], rewrite: RewriteId, merged: Merged
    ) -> DataFile:
        first, last = min(file.first for file in batch), max(file.last for file in batch)
        folder = layout.data_folder(head.name, first) + layout.partition_of(batch[0].key)
        data, words = merged.data.stat().st_size, merged.words.stat().st_size
        summaries = merged.summaries.stat().st_size if merged.summary_list else 0
        return DataFile(
            folder + layout.compacted_name(self._node.hostname, self._node.writer, rewrite),
            self._node.writer,
            replace(total(file.totals for file in batch), stored_bytes=data + words + summaries),
            first,
            last,
            msgspec.Raw(merged.stats),
            merged.word_index,
            merged.summary_list,
            words_bytes=words,
            summaries_bytes=summaries,
            merged_from=pooled(file.shares for file in batch),
            portable=merged.mark,
        )

    def _upload(self, file: DataFile, merged: Merged) -> None:
        store, tier = self.catalog.store, self._hot_tier
        paths = merged.data, merged.words, merged.summaries
        for (key, size), path in zip(file.objects.items(), paths, strict=False):
            store.put_file(key, path)
            with suppress(OSError):
                if not store.folder and tier.folder and tier.make_room(size):
                    tier.keep(key, path.read_bytes())
