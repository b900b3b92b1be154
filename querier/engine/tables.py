"""Present rows to DataFusion: exact parts of an exact list of files, and unflushed rows."""

import os
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc
from datafusion import DataFrame, SessionContext

from common.catalog.schema import Type
from common.errors import Kind, ServiceError
from common.store.base import DirectAccess
from querier.catalog.contents import conform
from querier.engine import buckets
from querier.engine.errors import FilesMissing
from querier.engine.frames import Layout, arrow_layout, declare, union, within
from querier.hot import names
from querier.hot.columns import BATCH_ROWS, Maps, engine_type, rows_in
from querier.query.messages import Misses, Piece, Places, Source, StagedRows
from querier.query.time_range import Spans, TimeRange, common, joined

PARALLEL_CHECKS = 8
MAX_SPANS = 32  # In one filter. Each costs time for every page of every file.


class Tables:
    """Makes the frames of one attempt at a query, and keeps track of the files that they read."""

    def __init__(self, context: SessionContext) -> None:
        self._context = context
        self._places = Places(DirectAccess(""), None, None)
        self._nulls = cache(lambda kind: pa.nulls(BATCH_ROWS, engine_type(kind)))
        self._expected_sizes: dict[str, int] = {}
        self._expected_rows: list[tuple[DataFrame, int]] = []
        self._local_path = cache(self._find_locally)
        self._threads = ThreadPoolExecutor(PARALLEL_CHECKS)
        self.maps = Maps()
        self.misses: Misses = {}
        self.reads_copies = False

    def begin(self, places: Places) -> None:
        if places.bucket != self._places.bucket:
            buckets.register(self._context, places.bucket)
        self._places, self.misses, self.reads_copies = places, {}, False
        self._expected_sizes, self._expected_rows = {}, []
        self._local_path.cache_clear()

    def rows(self, source: Source, layout: Layout, time: str) -> DataFrame:
        frames = self.pieces(source.pieces, layout, time)
        if source.staged:
            schema = arrow_layout(layout)
            table = pa.concat_tables(_assemble(staged, schema) for staged in source.staged)
            unflushed = self._context.read_batches(table.to_batches(BATCH_ROWS))
            frames.append(unflushed.filter(within(source.spans, time, layout[time])))
        return union(frames) if frames else self.empty(layout)

    def empty(self, layout: Layout) -> DataFrame:
        return self._context.read_batches([pa.RecordBatch.from_pylist([], arrow_layout(layout))])

    def pieces(self, pieces: list[Piece], layout: Layout, order: str) -> list[DataFrame]:
        """Each piece is read from the quickest place that has it."""
        schema, batches = arrow_layout(layout), list[pa.RecordBatch]()
        files: defaultdict[tuple[bool, Spans | None], dict[str, Piece]] = defaultdict(dict)
        for piece in pieces:
            if decoded := self._decoded(piece, layout):
                batches += self._slices(piece, decoded, layout, schema, order)
            elif path := self._local_path(piece.key):
                self._expected_sizes[path] = piece.size
                files[True, piece.spans]["file://" + quote(path, safe="/=")] = piece
            else:
                url = self._places.bucket.root_url + quote(piece.key, safe="/=")
                files[False, piece.spans][url] = piece
        frames = [self._context.read_batches(batches)] if batches else []
        for (is_local, spans), by_url in files.items():
            frames.append(self._parquet(by_url, is_local, spans, layout, order))
        return frames

    def is_remote(self, piece: Piece) -> bool:
        return not self._local_path(piece.key)

    @contextmanager
    def checking_files(self) -> Iterator[None]:
        """DataFusion skips a listed file that is missing, without a word.

        Enter this once the query's physical plan is made. A file that it skipped is missing still.
        One that goes missing later fails the read. The bucket is asked while the block runs.
        """
        for path, size in self._expected_sizes.items():
            if not (file := Path(path)).is_file() or file.stat().st_size != size:
                raise FilesMissing(f"{path} is not the file that was committed")
        counts = [(self._threads.submit(files.count), rows) for files, rows in self._expected_rows]
        yield
        for count, expected in counts:
            if (found := count.result()) != expected:
                raise FilesMissing(f"the stream's files hold {found} rows, not {expected}")

    def _decoded(self, piece: Piece, layout: Layout) -> dict[str, list[pa.Array]] | None:
        folder = self._places.hot_tier
        if not folder:
            return None
        wanted = piece.columns & layout.keys() if piece.is_lasting else set()
        found = {n: c for n in wanted if (c := self.maps.column(folder, piece.key, n, layout[n]))}
        if found and len(found) == len(wanted):
            return found
        if wanted or not (self._places.folder or self._local_path(piece.key)):
            self.misses[piece.key] = frozenset((n, layout[n]) for n in wanted - found.keys())
        return None

    def _slices(
        self,
        piece: Piece,
        decoded: dict[str, list[pa.Array]],
        layout: Layout,
        schema: pa.Schema,
        order: str,
    ) -> Iterator[pa.RecordBatch]:
        spans = common(piece.spans or (TimeRange(),), piece.likely or (TimeRange(),))
        for number, start, end in rows_in(spans, decoded[order], layout[order]):
            rows = len(decoded[order][number])
            columns = [
                decoded[name][number] if name in decoded else self._nulls(kind).slice(0, rows)
                for name, kind in layout.items()
            ]
            yield pa.RecordBatch.from_arrays(columns, schema=schema).slice(start, end - start)

    def _find_locally(self, key: str) -> str | None:
        _, folder, hot_tier = self._places
        if folder or not hot_tier:
            return folder and f"{folder}/{key}"
        path = f"{hot_tier}/{names.copy_name(key)}"
        try:
            os.utime(path)
        except OSError:
            return None
        self.reads_copies = True
        return path

    def _parquet(
        self,
        files: dict[str, Piece],
        is_local: bool,
        spans: Spans | None,
        layout: Layout,
        order: str,
    ) -> DataFrame:
        declare(self._context, ":files", layout, files)
        rows = self._context.table('":files"')
        self._context.deregister_table('":files"')  # The SQL must not find it.
        if not is_local:
            self._expected_rows.append((rows, sum(piece.rows for piece in files.values())))
        if all(piece.likely for piece in files.values()):
            likely = joined((s for p in files.values() for s in p.likely or ()), MAX_SPANS)
            spans = common(spans, likely) if spans else likely
        return rows if spans is None else rows.filter(within(spans, order, layout[order]))


def is_finite(source: Source, layout: Layout) -> bool:
    """Whether the source's floats are sure to include no NaN and no infinity."""
    floats: Layout = {name: kind for name, kind in layout.items() if kind is Type.FLOAT}
    tables = (_assemble(staged, arrow_layout(floats)) for staged in source.staged if floats)
    return all(piece.unbounded.isdisjoint(floats) for piece in source.pieces) and not any(
        pc.is_finite(chunk).false_count
        for table in tables
        for values in table.columns
        for chunk in values.chunks
    )


def _assemble(staged: StagedRows, layout: pa.Schema) -> pa.Table:
    """A segment's rows with all of the table's columns. Those that were not fetched are null."""
    fetched: dict[str, pa.ChunkedArray] = {}
    for strand in staged.strands:
        chunks = [pa.ipc.open_stream(chunk).read_all() for chunk in strand.chunks]
        table = pa.concat_tables(chunks, promote_options="permissive")[: staged.count]
        if len(table) < staged.count:
            raise ServiceError(
                Kind.UNAVAILABLE, f"a log segment on ingestor {staged.writer} is damaged"
            )
        fetched |= {name: table[name] for name in strand.columns & set(table.column_names)}
    return conform(pa.table(fetched), layout)
