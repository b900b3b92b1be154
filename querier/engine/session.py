"""A warm DataFusion context, which takes a query through its steps.

Between steps it has no tables. In a step it has only the streams that the server granted, as
views, so nothing else can show up in a result, a plan or an error.
"""

import os
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc
from datafusion import DataFrame, RuntimeEnvBuilder, SessionConfig, SessionContext

from common.catalog.schema import Type
from common.settings import MIB
from querier.engine.formats import encoding
from querier.engine.formats.json_values import distinct_names
from querier.engine.functions import all_functions
from querier.engine.history.operators import operators
from querier.engine.history.outline import outline
from querier.engine.planning.aggregation import NOT_FINITE, SLICE
from querier.engine.planning.planner import Planner, Prepared, read_only
from querier.engine.tables import Layout, Tables, arrow_layout, union, within
from querier.index.summaries import ORDER
from querier.query.messages import (
    Accumulate,
    Accumulated,
    Needs,
    Note,
    Noting,
    Places,
    Plan,
    Run,
    Source,
    Started,
    Summed,
    TooFew,
)
from querier.query.quoting import quoted

# DataFusion spills or fails at this share of the limit. The rest is for what it does not count.
POOL_SHARE = 0.4

# Left unlimited, merging the spilled runs of a sort takes the whole pool, and the sort fails.
MERGE_FAN_IN = 4

# Sharing out fewer rows than this among threads takes longer than the work.
PARALLEL_ROWS = 100_000
REMOTE_PARTITIONS = 8  # These mostly wait for the bucket.

# Large batches cost less per row: a regular expression, for one, is compiled for each. They are not
# for sorts and joins of many rows, which must be able to spill.
USUAL_BATCH_ROWS, LARGE_BATCH_ROWS = 8192, 65_536
LARGE_BATCH_BYTES = 48 * MIB

USUAL_PASSES = 3  # Of the optimiser. A plan of a shape that we know needs only one.

CONFIG = {
    "datafusion.execution.parquet.pushdown_filters": "true",
    "datafusion.execution.parquet.reorder_filters": "true",
    # The key=value folders are for people. Every column is in the files.
    "datafusion.execution.listing_table_factory_infer_partitions": "false",
    # It would carry a footer's bounds through a cast, and call 99 the largest of '99' and '503'.
    "datafusion.execution.collect_statistics": "false",
}

T = TypeVar("T")
Batches = Iterator[pa.RecordBatch]


class Session:
    def __init__(self, memory_bytes: int, scratch: Path) -> None:
        runtime = (
            RuntimeEnvBuilder()
            .with_fair_spill_pool(int(memory_bytes * POOL_SHARE))
            .with_disk_manager_specified(scratch)
        )
        self._context = SessionContext(SessionConfig(CONFIG), runtime)
        self._options: dict[str, int] = {}
        self._set("runtime.max_spill_merge_fan_in", MERGE_FAN_IN)
        self._set("runtime.metadata_cache_limit", memory_bytes // 16)
        for function in all_functions():
            self._context.register_udf(function)
        self.planner = Planner(scratch)
        self._tables = Tables(self._context)
        self._prepared = Prepared("", {}, {}, {}, {}, None, {})
        self._to_note: Prepared | DataFrame | None = None

    def plan(self, plan: Plan) -> dict[str, Needs]:
        self._to_note = prepared = self.planner.plan(plan)
        return prepared.needs

    def accumulate(self, request: Accumulate) -> Accumulated:
        self._prepared = self.planner.recall(request.plan)
        (name,), aggregation = self._prepared.needs, self._prepared.aggregation
        assert aggregation

        def partials() -> bytes | None:
            self._size_up([request.source])
            frame = aggregation.of_rows(self._rows(name, request.source), request.slice_width)
            if request.keep:
                is_kept = within(request.keep, SLICE, Type.INT)
                frame = frame.union(self._read(request.earlier).filter(is_kept))
            sink = pa.BufferOutputStream()
            schema = pa.schema(field.with_nullable(True) for field in frame.schema())
            with pa.ipc.new_stream(sink, schema) as writer:
                writer.write_batch(pa.RecordBatch.from_pylist([], schema))
                for batch in self._start(frame):
                    writer.write_batch(pa.record_batch(batch.columns, schema))
                    is_inexact = NOT_FINITE in schema.names and pc.any(batch[NOT_FINITE]).as_py()
                    if is_inexact or sink.tell() > request.max_bytes:
                        return None
            return bytes(sink.getvalue())

        return Accumulated(self._attempt(request.places, partials), self._tables.misses)

    def run(self, request: Run) -> Iterator[TooFew | Started | bytes | None]:
        self._prepared = self.planner.recall(request.plan)

        def begin() -> tuple[pa.Schema, list[pa.RecordBatch], Batches]:
            self._size_up(list(request.sources.values()), request.summed)
            frame = (
                self._merged(request)
                if request.summed or request.partials
                else self._whole(request)
            )
            batches = self._start(frame)
            return frame.schema(), list(batches) if request.at_least else [], batches

        schema, first, rest = self._attempt(request.places, begin)
        if (rows := sum(map(len, first))) < request.at_least:
            yield TooFew(rows, self._tables.misses)
            return
        yield Started(distinct_names(schema.names), self._tables.misses)
        yield from encoding.encode(schema, chain(first, rest), request.output)
        yield None

    def conclude(self, noting: Noting | None) -> Note | None:
        """Call this after each request, since a plan that has run holds on to its memory."""
        subject, self._to_note = self._to_note, None
        if noting is None or subject is None:
            return None
        if isinstance(subject, Prepared):
            return outline(subject, self._context, noting)
        return operators(subject.execution_plan(), noting.with_literals)

    def rest(self) -> None:
        """Give back what only helps while queries keep coming."""
        self._tables.maps.close()
        pa.default_memory_pool().release_unused()

    def _attempt(self, places: Places, job: Callable[[], T]) -> T:
        """A copy in the hot tier may be deleted under us, and the bucket has the original."""
        self._tables.begin(places)
        try:
            return job()
        except Exception:
            if not self._tables.reads_copies:
                raise
        self._to_note = None
        self._tables.begin(places._replace(hot_tier=None))
        return job()

    def _start(self, frame: DataFrame) -> Batches:
        stream = frame.execute_stream()
        self._to_note = frame
        batches = (batch.to_pyarrow() for batch in stream)
        with self._tables.checking_files():
            first = list(islice(batches, 1))
        return chain(first, batches)

    def _whole(self, request: Run) -> DataFrame:
        layouts, views = self._prepared.layouts, self._prepared.views
        try:
            for name, layout in layouts.items():
                source = request.sources.get(name)
                rows = self._rows(name, source) if source else self._tables.empty(layout)
                self._context.register_view(quoted(name), rows)
            for name, sql in views.items():
                self._context.register_view(quoted(name), read_only(self._context, sql))
            return read_only(self._context, self._prepared.sql)
        finally:
            for name in [*layouts, *views]:
                self._context.deregister_table(quoted(name))

    def _merged(self, request: Run) -> DataFrame:
        aggregation, parts = self._prepared.aggregation, []
        assert aggregation
        for name, source in request.sources.items():
            if source.pieces or source.staged:
                parts.append(aggregation.of_rows(self._rows(name, source)))
        for summed in request.summed:
            layout = aggregation.summary_layout(summed.dimensions) | {ORDER: Type.INT}
            frames = self._tables.pieces(summed.pieces, layout, ORDER)
            if summed.rows or not frames:
                frames.append(self._context.read_batches([_from_manifests(summed, layout)]))
            parts.append(aggregation.of_summaries(union(frames), summed.dimensions))
        if request.partials:
            parts.append(aggregation.of_partials(self._read(request.partials)))
        return aggregation.finish(parts)

    def _rows(self, name: str, source: Source) -> DataFrame:
        prepared = self._prepared
        return self._tables.rows(source, prepared.layouts[name], prepared.streams[name].time_column)

    def _read(self, partials: bytes) -> DataFrame:
        return self._context.read_batches(pa.ipc.open_stream(partials))

    def _size_up(self, sources: list[Source], summed: tuple[Summed, ...] = ()) -> None:
        rows = sum(source.rows for source in sources) + sum(part.rows_read for part in summed)
        is_small = bool(self._prepared.needs) and rows < PARALLEL_ROWS
        row_bytes = max((source.row_bytes for source in sources), default=0)
        has_shape = any(needs.shape for needs in self._prepared.needs.values())
        is_large = (has_shape or is_small) and row_bytes * LARGE_BATCH_ROWS <= LARGE_BATCH_BYTES
        pieces = chain(*(source.pieces for source in sources), *(part.pieces for part in summed))
        if (has_shape or is_small) and any(map(self._tables.is_remote, pieces)):
            self._set("execution.target_partitions", max(REMOTE_PARTITIONS, os.cpu_count() or 1))
        else:
            self._set("execution.target_partitions", 1 if is_small else 0)
        self._set("optimizer.max_passes", 1 if has_shape else USUAL_PASSES)
        self._set("execution.batch_size", LARGE_BATCH_ROWS if is_large else USUAL_BATCH_ROWS)

    def _set(self, option: str, value: int) -> None:
        if self._options.get(option) != value:
            text = f"'{value // 1024}K'" if option.endswith("limit") else value
            self._context.sql(f"SET datafusion.{option} = {text}")
            self._options[option] = value


def _from_manifests(summed: Summed, layout: Layout) -> pa.RecordBatch:
    """The catalog holds all times as nanoseconds."""
    exact: Layout = {
        name: Type.TIME if kind is Type.TIME_MS else kind for name, kind in layout.items()
    }
    rows = pa.RecordBatch.from_pylist(summed.rows, arrow_layout(exact))
    return rows if exact == layout else rows.cast(arrow_layout(layout))
