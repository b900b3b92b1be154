"""Add the history up by shape: the statements that differ only in their values."""

import heapq
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import msgspec
from msgspec.structs import replace

from common.clock import EPOCH
from common.settings import MIB
from querier.workload.archive import Stored
from querier.workload.records import Outline

MAX_BYTES = 32 * MIB  # Of the shapes in memory at once. Past that, the cheaper half are forgotten.
SHAPE_BYTES = 2048  # What even the smallest takes.


@dataclass(slots=True)
class Shape:
    id: str
    outline: bytes  # Without its plan, which is most of it and which no advice needs.
    runs: int = 0
    failures: int = 0
    cost_ms: float = 0  # For how long its queries held a worker.
    slowest_ms: float = 0
    files_read: int = 0
    files_skipped: int = 0
    rows_scanned: Counter[str] = field(default_factory=Counter)
    # Of the runs that say how many rows passed their filters.
    rows_tested: int = 0
    rows_matched: int = 0
    users: set[str] = field(default_factory=set)
    # The range of its slowest query.
    start: datetime = EPOCH
    length: timedelta = timedelta()

    def add(self, query: Stored) -> None:
        cost_ms = query.duration_ms - query.waited_ms
        self.runs += 1
        self.failures += query.outcome != "ok"
        self.cost_ms += cost_ms
        self.files_read += query.files_read
        self.files_skipped += query.files_skipped
        self.rows_scanned.update(query.rows_scanned)
        self.users.add(query.owner)
        if query.rows_matched is not None:
            self.rows_tested += sum(query.rows_scanned.values())
            self.rows_matched += query.rows_matched
        if cost_ms >= self.slowest_ms:
            self.slowest_ms = cost_ms
            self.start, self.length = query.start_time, query.end_time - query.start_time

    @property
    def share_matched(self) -> float | None:
        return self.rows_matched / self.rows_tested if self.rows_tested else None


def costliest(queries: Iterable[Stored], count: int) -> tuple[list[Shape], float]:
    """With the cost of all shapes. A query that was never planned has none."""
    shapes: dict[str, Shape] = {}
    total_ms, held = 0.0, 0
    for query in queries:
        if query.shape is None:
            continue
        if query.shape not in shapes:
            if held >= MAX_BYTES:
                shapes = {shape.id: shape for shape in _top(shapes, len(shapes) // 2)}
                held = sum(SHAPE_BYTES + len(shape.outline) for shape in shapes.values())
            whole = msgspec.json.decode(query.statement, type=Outline)
            outline = msgspec.json.encode(replace(whole, plan=[]))
            shapes[query.shape] = Shape(query.shape, outline)
            held += SHAPE_BYTES + len(outline)
        shapes[query.shape].add(query)
        total_ms += query.duration_ms - query.waited_ms
    return _top(shapes, count), total_ms


def _top(shapes: dict[str, Shape], count: int) -> list[Shape]:
    return heapq.nlargest(count, shapes.values(), key=lambda shape: shape.cost_ms)
