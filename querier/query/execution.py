"""Run one planned query by the shortest way that its shape allows. All give the same answer."""

import asyncio
from dataclasses import dataclass
from functools import partial

from common.errors import Kind, ServiceError
from querier.catalog.reader import Catalog
from querier.catalog.snapshot import Snapshot
from querier.hot.warming import Footprint
from querier.index.lookup import Candidate, WordLookup
from querier.query.messages import (
    Accumulate,
    Accumulated,
    Grouping,
    Needs,
    Noted,
    Places,
    Plan,
    Run,
    Source,
    Started,
    Summed,
    TooFew,
    TopRows,
)
from querier.query.output import Output
from querier.query.shortcuts import slices, summing, windows
from querier.query.shortcuts.selection import Selector, estimated_rows
from querier.query.time_range import Spans, TimeRange, joined
from querier.query.trace import Trace
from querier.query.unflushed import Unflushed, as_staged
from querier.query.workers import Worker, WorkerFailure


@dataclass(frozen=True, slots=True)
class Means:
    """What all queries share."""

    catalog: Catalog
    lookup: WordLookup
    unflushed: Unflushed
    partials: slices.Memory
    use_summaries: bool


class Execution:
    def __init__(
        self,
        means: Means,
        worker: Worker,
        plan: Plan,
        places: Places,
        output: Output,
        use_cache: bool,
        trace: Trace,
    ) -> None:
        self._means = means
        self._worker = worker
        self._plan = plan
        self._places = places
        self._output = output
        self._use_cache = use_cache
        self._trace = trace
        self.footprint = trace.footprint = Footprint()

    async def start(
        self, snapshots: dict[str, Snapshot], needs: dict[str, Needs], span: TimeRange
    ) -> list[str]:
        """Return the result's fields, once the worker has begun to send its rows."""
        means, sources = self._means, {}
        for name, wanted in needs.items():
            selector = Selector(means.catalog, means.lookup, snapshots[name], wanted)
            if isinstance(wanted.shape, TopRows):
                return await self._top_rows(name, selector, span & wanted.span, wanted.shape)
            if isinstance(wanted.shape, Grouping):
                return await self._aggregate(name, selector, span & wanted.span, wanted.shape)
            sources[name] = await self._source_of(selector, span & wanted.span)
        return await self._run(sources)

    async def start_with(self, needs: dict[str, Needs], rows: bytes) -> list[str]:
        """`start`, over these rows alone."""
        return await self._run(
            dict.fromkeys(needs, Source([], as_staged(rows), (TimeRange(),), 0, 0))
        )

    async def _top_rows(
        self, name: str, selector: Selector, span: TimeRange, top: TopRows
    ) -> list[str]:
        rows = windows.first_guess(top, selector)
        while True:
            window = await selector.reading(
                span, partial(windows.window, selector, span, top, rows)
            )
            source = await self._source_of(selector, window)
            at_least = 0 if window == span else top.shown
            reply = await self._ask(
                Run(self._plan, {name: source}, self._places, self._output, at_least)
            )
            if isinstance(reply, Started):
                return reply.fields
            assert isinstance(reply, TooFew)
            rows = windows.next_guess(top, rows, reply.rows)

    async def _aggregate(
        self, name: str, selector: Selector, span: TimeRange, grouping: Grouping
    ) -> list[str]:
        def divide() -> tuple[list[Candidate], summing.Split]:
            found, time = selector.candidates(span), selector.time_column
            return found, summing.split(found, grouping, span, time, self._means.use_summaries)

        candidates, split = await selector.reading(span, divide)
        rows_left = sum(estimated_rows(candidate.file, spans) for candidate, spans in split.left)
        if self._use_cache and rows_left > split.rows_summed:
            partials = await self._accumulate(selector, candidates, span, grouping)
            if partials:
                self._trace.ends_with_merge = True
                return await self._run({}, partials=partials)
        source = await self._source(selector, split.left, (span,))
        self.footprint.summaries += [p for summed in split.summed.values() for p in summed.pieces]
        for summed in split.summed.values():
            self._trace.origins.update(["summaries"] if summed.pieces else [])
            self._trace.origins.update(["manifests"] if summed.rows else [])
        return await self._run({name: source}, tuple(split.summed.values()))

    async def _accumulate(
        self, selector: Selector, candidates: list[Candidate], span: TimeRange, grouping: Grouping
    ) -> bytes | None:
        files, staged = [c.file for c in candidates], selector.staged((span,))
        slicing = slices.slicing(files, staged, grouping, span)
        if not slicing:
            return None

        async def add(
            spans: Spans, earlier: bytes, keep: list[int], max_bytes: int
        ) -> bytes | None:
            source = await self._source(selector, [(c, spans) for c in candidates], spans)
            kept = joined(TimeRange(number, number + 1) for number in keep)
            request = Accumulate(
                self._plan, source, self._places, slicing.width, earlier, kept, max_bytes
            )
            reply = await self._ask(request)
            assert isinstance(reply, Accumulated)
            return reply.partials

        memory = self._means.partials
        key = selector.snapshot.head.incarnation, grouping.fingerprint, slicing.width
        known = earlier = memory.get(key)
        if known is None:  # One slice shows whether all of them would be too large.
            filled = [number for number, keys in slicing.files.items() if keys]
            sample, share = filled[len(filled) // 2], slices.MAX_PARTIALS_BYTES // len(filled)
            partials = await add((slicing.span_of(sample),), b"", [], share)
            known = slices.Remembered(partials, {sample: slicing.files[sample]})
        if known.partials:
            keep = [n for n, keys in slicing.files.items() if known.files.get(n) == keys]
            spans = slicing.without(keep)
            partials = await add(spans, known.partials, keep, slices.MAX_PARTIALS_BYTES)
            self._trace.origins.update(["slices"] if earlier and keep and partials else [])
            known = slices.Remembered(partials, slicing.files if partials else {})
        if known is not memory.get(key):
            memory[key] = known
        return known.partials

    async def _source_of(self, selector: Selector, span: TimeRange) -> Source:
        candidates = await selector.reading(span, partial(selector.candidates, span))
        return await self._source(selector, [(found, (span,)) for found in candidates], (span,))

    async def _source(
        self, selector: Selector, wanted: list[tuple[Candidate, Spans]], spans: Spans
    ) -> Source:
        snapshot, staged = selector.snapshot, selector.staged(spans)
        chosen = await selector.pieces(wanted, self.footprint)
        fetch = self._means.unflushed.fetch
        unflushed = await fetch(snapshot.head.name, staged, selector.columns) if staged else []
        rows = sum(estimated_rows(file, piece.spans, piece.likely) for file, piece in chosen)
        rows += sum(item.count for item in unflushed)
        self._trace.rows_scanned[snapshot.head.name] += rows
        self._trace.origins.update(["files"] if chosen else [], ["unflushed"] if staged else [])
        totals = [file.totals for file, _ in chosen] + [item.segment.totals for item in staged]
        return Source(
            [piece for _, piece in chosen],
            unflushed,
            spans,
            rows,
            max((part.ingested_bytes // max(part.events, 1) for part in totals), default=0),
        )

    async def _run(
        self, sources: dict[str, Source], summed: tuple[Summed, ...] = (), partials: bytes = b""
    ) -> list[str]:
        reply = await self._ask(
            Run(self._plan, sources, self._places, self._output, 0, summed, partials)
        )
        assert isinstance(reply, Started)
        return reply.fields

    async def _ask(self, request: Run | Accumulate) -> Started | TooFew | Accumulated:
        noting, ask = self._trace.noting, self._worker.ask
        try:
            reply: Started | TooFew | Accumulated = await (
                ask(Noted(request, noting), self._trace.runs.append) if noting else ask(request)
            )
        except WorkerFailure as failure:
            if failure.files_are_missing:
                keys = [*self.footprint.read, *(piece.key for piece in self.footprint.summaries)]
                await asyncio.to_thread(_name_missing_file, self._means.catalog, keys)
            raise
        self.footprint.misses |= reply.misses
        return reply


def _name_missing_file(catalog: Catalog, keys: list[str]) -> None:
    folders = {"/".join(key.split("/")[:2]) + "/" for key in keys}
    present = {key for folder in folders for key in catalog.store.keys(folder)}
    if missing := [key for key in keys if key not in present]:
        raise ServiceError(
            Kind.FAILED,
            f"{len(missing)} of the committed files are missing from the object store, "
            f"among them {missing[0]}; restore them, or query a range without them",
        )
