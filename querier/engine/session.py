"""A warm DataFusion context, which takes a query through its steps.

Between steps it has no tables. In a step it has only the streams that the server granted, as
views, so nothing else can show up in a result, a plan or an error.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
from datafusion import DataFrame, SessionContext

from common.catalog.schema import Type
from querier.engine.formats import encoding
from querier.engine.formats.json_values import distinct_names
from querier.engine.frames import Layout, arrow_layout, union, within
from querier.engine.history.operators import operators
from querier.engine.history.outline import outline
from querier.engine.planning.aggregation import SLICE
from querier.engine.planning.extremes import Doubt
from querier.engine.planning.planner import Planner, Prepared, read_only
from querier.engine.sql.extremes import by_sorting
from querier.engine.tables import Tables, is_finite
from querier.engine.tuning import Tuning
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

T = TypeVar("T")
Batches = Iterator[pa.RecordBatch]


class Session:
    def __init__(self, memory_bytes: int, scratch: Path) -> None:
        self._tuning = Tuning(memory_bytes, scratch)
        self._context = self._tuning.context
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
                    if sink.tell() > request.max_bytes:
                        return None
            return bytes(sink.getvalue())

        return Accumulated(self._attempt(request.places, partials), self._tables.misses)

    def run(self, request: Run) -> Iterator[TooFew | Started | bytes | None]:
        self._prepared = self.planner.recall(request.plan)

        def begin() -> tuple[list[pa.DataType], list[pa.RecordBatch], Batches]:
            self._size_up(list(request.sources.values()), request.summed)
            aggregation = self._prepared.aggregation
            in_sets = bool(
                aggregation and aggregation.counts_integers and self._tuning.fits(request)
            )
            in_parts = in_sets or request.summed or request.partials
            frame = self._merged(request, in_sets) if in_parts else self._whole(request)
            batches = self._start(frame)
            return frame.schema().types, list(batches) if request.at_least else [], batches

        types, first, rest = self._attempt(request.places, begin)
        if (rows := sum(map(len, first))) < request.at_least:
            yield TooFew(rows, self._tables.misses)
            return
        names = distinct_names(list(self._prepared.fields))  # A rewrite may have changed them.
        yield Started(names, self._tables.misses)
        yield from encoding.encode(names, types, chain(first, rest), request.output)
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
        layouts, views, doubt = self._prepared.layouts, self._prepared.views, self._prepared.doubt
        is_sure = doubt is Doubt.NONE or (
            doubt is Doubt.IN_COLUMNS
            and all(is_finite(source, layouts[name]) for name, source in request.sources.items())
        )
        read_view = read_only if is_sure else _with_exact_extremes
        try:
            for name, layout in layouts.items():
                source = request.sources.get(name)
                rows = self._rows(name, source) if source else self._tables.empty(layout)
                self._context.register_view(quoted(name), rows)
            for name, sql in views.items():
                self._context.register_view(quoted(name), read_view(self._context, sql))
            return (read_only if is_sure else _sorting)(self._context, self._prepared.sql)
        finally:
            for name in [*layouts, *views]:
                self._context.deregister_table(quoted(name))

    def _merged(self, request: Run, in_sets: bool) -> DataFrame:
        aggregation, parts = self._prepared.aggregation, []
        assert aggregation
        for name, source in request.sources.items():
            if source.pieces or source.staged or not request.summed:
                rows = self._rows(name, source)
                parts.append(aggregation.keys_of(rows) if in_sets else aggregation.of_rows(rows))
        for summed in request.summed:
            layout = aggregation.summary_layout(summed.dimensions) | {ORDER: Type.INT}
            frames = self._tables.pieces(summed.pieces, layout, ORDER)
            if summed.rows or not frames:
                frames.append(self._context.read_batches([_from_manifests(summed, layout)]))
            parts.append(aggregation.of_summaries(union(frames), summed.dimensions))
        if request.partials:
            parts.append(aggregation.of_partials(self._read(request.partials)))
        return aggregation.finish(parts, in_sets=in_sets)

    def _rows(self, name: str, source: Source) -> DataFrame:
        prepared = self._prepared
        return self._tables.rows(source, prepared.layouts[name], prepared.streams[name].time_column)

    def _read(self, partials: bytes) -> DataFrame:
        return self._context.read_batches(pa.ipc.open_stream(partials))

    def _size_up(self, sources: list[Source], summed: tuple[Summed, ...] = ()) -> None:
        self._tuning.size_up(self._prepared, sources, summed, self._tables.is_remote)


def _sorting(context: SessionContext, sql: str) -> DataFrame:
    """The statement has been planned as it stands, so a failure here is the rewrite's own."""
    with suppress(Exception):
        return read_only(context, by_sorting(sql))
    return read_only(context, sql)


def _with_exact_extremes(context: SessionContext, sql: str) -> DataFrame:
    """Its columns keep the names that they would have had."""
    names, frame = read_only(context, sql).schema().names, _sorting(context, sql)
    for changed, name in zip(frame.schema().names, names, strict=True):
        if changed != name:
            frame = frame.with_column_renamed(quoted(changed), name)
    return frame


def _from_manifests(summed: Summed, layout: Layout) -> pa.RecordBatch:
    """The catalog holds all times as nanoseconds."""
    exact: Layout = {
        name: Type.TIME if kind is Type.TIME_MS else kind for name, kind in layout.items()
    }
    rows = pa.RecordBatch.from_pylist(summed.rows, arrow_layout(exact))
    return rows if exact == layout else rows.cast(arrow_layout(layout))
