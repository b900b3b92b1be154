"""Ask files' word indexes where a condition can hold."""

import logging
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from common import disk
from common.catalog import layout
from common.catalog.files import ColumnStats, DataFile
from common.store.base import ObjectStore
from querier.hot.tier import HotTier
from querier.index.word_index import Reader, Unreadable
from querier.query.shortcuts.pruning import Condition, blocks_that_may_match
from querier.query.time_range import Spans, TimeRange, joined

log = logging.getLogger(__name__)

PARALLEL_LOOKUPS = 32
MAX_SPANS = 16  # Of one file.


class Candidate(NamedTuple):
    file: DataFile
    stats: Mapping[str, ColumnStats]
    likely: Spans | None = None  # No row outside these meets the condition.


class WordLookup:
    def __init__(self, store: ObjectStore, hot_tier: HotTier) -> None:
        self._store = store
        self._hot_tier = hot_tier
        self._threads = ThreadPoolExecutor(PARALLEL_LOOKUPS, "lookup")

    def narrow(self, candidates: list[Candidate], condition: Condition) -> list[Candidate]:
        narrow = partial(self._narrow, condition)
        is_near = self._store.folder or all(
            self._hot_tier.has_copy(layout.words_key(c.file.key))
            for c in candidates
            if c.file.words
        )
        found = map(narrow, candidates) if is_near else self._threads.map(narrow, candidates)
        return [candidate for candidate in found if candidate.likely != ()]

    def _narrow(self, condition: Condition, candidate: Candidate) -> Candidate:
        file = candidate.file
        if not file.words:
            return candidate
        key = layout.words_key(file.key)
        index = Reader(file.words, partial(self._read, key))
        try:
            blocks = blocks_that_may_match(
                condition, candidate.stats, index.blocks_with, index.everywhere
            )
            if blocks == index.everywhere:
                return candidate
            times = index.times(blocks) if blocks else []
        except Unreadable:
            log.warning("%s is missing or damaged, so its file is searched without it", key)
            return candidate
        spans = (TimeRange(first, last + 1) for first, last in times)
        return candidate._replace(likely=joined(spans, MAX_SPANS))

    def _read(self, key: str, start: int, size: int) -> bytes | None:
        if not self._store.folder and (path := self._hot_tier.copy_path(key)):
            with suppress(OSError):
                os.utime(path)
                return disk.read_range(path, start, size)
        return self._store.get_range(key, start, size)
