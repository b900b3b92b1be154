"""Columns of Parquet files, decoded once into the very form that queries work on.

Workers map them into memory. A scan then decodes nothing, and a few rows of a wide file cost a few
pages. A map outlives its file, so deleting one does not disturb the query that is reading it.
"""

import math
import os
import secrets
import time
from bisect import bisect_left
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from cachetools import LRUCache

from common import disk
from common.catalog.schema import Type
from common.clock import MILLISECOND
from querier.catalog.contents import open_parquet
from querier.hot import names
from querier.query.time_range import Spans

BATCH_ROWS = 65_536
MAX_MAPS = 4096
TOUCH_EVERY_S = 1  # That tells the tier that a file is in use, and us that it is gone.

_PADDING = bytes(8)


@cache
def engine_type(kind: Type) -> pa.DataType:
    if kind.item:
        return pa.list_(engine_type(kind.item))
    return pa.string_view() if kind is Type.TEXT else kind.arrow


def in_units(instant: int, kind: Type) -> int:
    """Both ends of a span round up to the column's unit, which keeps `start <= t < end` exact."""
    return -(-instant // MILLISECOND) if kind is Type.TIME_MS else instant


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A file appears whole or not at all, also after a power cut."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}.draft")
    try:
        yield draft
        disk.sync(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def decode(source: Path, key: str, columns: Collection[tuple[str, Type]], folder: Path) -> None:
    with open_parquet(source, {name for name, kind in columns if kind is Type.TEXT}) as file:
        for name, kind in columns:
            path = folder / names.column_name(key, name, kind)
            if path.exists():
                continue
            values = file.read([name], use_threads=False)[name]
            with drafting(path) as draft, draft.open("wb") as sink:
                for start in range(0, len(values), BATCH_ROWS):
                    part = pa.concat_arrays(values[start : start + BATCH_ROWS].chunks)
                    _write(_decoded(part, kind), sink)


def _write(values: pa.Array, sink: BinaryIO) -> None:
    """As one Arrow message. DataFusion would copy string views that are not aligned to 16 bytes."""
    batch = pa.record_batch({"values": values})
    message = batch.serialize()
    views = pa.ipc.read_record_batch(message, batch.schema)[0].buffers()[1]
    sink.write(_PADDING if (sink.tell() + views.address - message.address) % 16 else b"")
    sink.write(message)


def _read(file: pa.MemoryMappedFile, kind: Type) -> Iterator[pa.Array]:
    schema = pa.schema({"values": engine_type(kind)})
    while start := file.read(len(_PADDING)):
        file.seek(0 if start == _PADDING else -len(start), os.SEEK_CUR)
        yield pa.ipc.read_record_batch(pa.ipc.read_message(file), schema)[0]


def _decoded(values: pa.Array, kind: Type) -> pa.Array:
    if not pa.types.is_dictionary(values.type) or not len(values.dictionary):
        return values.cast(kind.arrow).cast(engine_type(kind))
    # Each row's view points into the dictionary, so a repeated text is still stored once.
    known = values.dictionary.cast(pa.string_view())
    _, views, *data = known.buffers()
    picked = np.frombuffer(views, "V16", len(known))[values.indices.fill_null(0).to_numpy()]
    buffers = [values.is_valid().buffers()[1], pa.py_buffer(picked), *data]
    return pa.Array.from_buffers(pa.string_view(), len(values), buffers)


@dataclass(slots=True)
class _Map:
    path: str
    batches: list[pa.Array]
    touched_at: float = -math.inf


class Maps:
    """The columns that one worker has open."""

    def __init__(self) -> None:
        self._open: LRUCache[tuple[str, str, str, Type], _Map] = LRUCache(MAX_MAPS)

    def column(self, folder: str, key: str, name: str, kind: Type) -> list[pa.Array] | None:
        wanted, now = (folder, key, name, kind), time.monotonic()
        try:
            if (found := self._open.get(wanted)) is None:
                path = f"{folder}/{names.column_name(key, name, kind)}"
                with pa.memory_map(path) as file:
                    found = self._open[wanted] = _Map(path, list(_read(file, kind)))
            if now - found.touched_at >= TOUCH_EVERY_S:
                os.utime(found.path)
                found.touched_at = now
        except (OSError, ValueError):
            self._open.pop(wanted, None)
            return None
        return found.batches

    def close(self) -> None:
        """The disk space of a deleted file is free only once nobody maps it."""
        self._open.clear()


def rows_in(spans: Spans, order: list[pa.Array], kind: Type) -> Iterator[tuple[int, int, int]]:
    """Where these spans of a sorted column lie: each as a batch's number, a start and an end."""

    def values(batch: pa.Array) -> np.ndarray:
        return np.frombuffer(batch.buffers()[1], np.int64, len(batch))

    for span in spans:
        edges = in_units(span.start, kind), in_units(span.end, kind)
        first = bisect_left(order, edges[0], key=lambda batch: values(batch)[-1])
        for number in range(first, len(order)):
            start, end = values(order[number]).searchsorted(edges).tolist()
            if start < end:
                yield number, start, end
            if end < len(order[number]):
                break
