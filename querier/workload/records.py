"""What the history keeps of a query. A tree is a list in which each node follows its parent."""

from datetime import datetime
from typing import Generic, Literal, TypeVar

from msgspec import Struct

S = TypeVar("S")
R = TypeVar("R")

Outcome = Literal["ok", "invalid", "forbidden", "killed", "cancelled", "unavailable", "failed"]
Origin = Literal["files", "unflushed", "manifests", "summaries", "slices"]


class PlanColumn(Struct, frozen=True, gc=False):
    name: str
    type: str
    nullable: bool


class PlanNode(Struct, frozen=True, gc=False):
    depth: int
    type: str
    expression: str
    table: str | None
    columns: list[PlanColumn]


class Habits(Struct, frozen=True, rename="camel", omit_defaults=True):
    """How one scan of a stream is filtered. These name columns, and never values."""

    stream: str
    columns: tuple[str, ...] = ()  # All that it reads.
    filtered: tuple[str, ...] = ()  # By anything that statistics can speak to.
    equal: tuple[str, ...] = ()  # To one of a few values.
    unindexed: tuple[str, ...] = ()  # Searched for words in a way that the index cannot serve.
    has_start: bool = False
    wraps_time: bool = False  # It tests an expression of the time column.


class Outline(Struct, frozen=True, rename="camel"):
    sql: str | None
    plan: list[PlanNode] = []
    scans: list[Habits] = []
    reads_clock: bool = False  # Outside WHERE.
    filters_aggregates: bool = False


class Operator(Struct, frozen=True, rename="camel", gc=False):
    """A figure is None where DataFusion does not count it."""

    depth: int
    type: str
    attributes: str
    compute_ns: int | None
    input_bytes: int | None
    output_rows: int | None
    output_bytes: int | None
    spilled_bytes: int | None


class PastQuery(Struct, Generic[S, R], frozen=True, rename="camel", gc=False):
    """Its statement is an `Outline` or None, and each run a list of `Operator`, or their JSON."""

    id: str
    node: str
    owner: str
    user: str
    start_time: datetime
    end_time: datetime
    ended: datetime
    duration_ms: float
    waited_ms: float
    outcome: Outcome
    files_read: int
    files_skipped: int
    rows_scanned: dict[str, int]  # By stream.
    rows_matched: int | None
    answered_from: list[Origin]
    shape: str | None
    has_literals: bool
    statement: S
    runs: list[R]
