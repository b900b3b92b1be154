"""What is learnt about a query as it runs, for the history."""

import time
from collections import Counter
from dataclasses import dataclass, field

from common.auth import Caller
from querier.hot.warming import Footprint
from querier.query.messages import Noting
from querier.query.time_range import TimeRange
from querier.query.workers import ComingNote
from querier.workload.records import Origin


@dataclass(slots=True)
class Trace:
    caller: Caller
    sql: str
    span: TimeRange
    noting: Noting | None  # None if the query is not recorded.
    began: float = field(default_factory=time.perf_counter)
    served: float | None = None  # When it got its worker.
    outline: ComingNote | None = None
    runs: list[ComingNote] = field(default_factory=list)
    ends_with_merge: bool = False  # Its last run reads slices alone.
    footprint: Footprint | None = None
    files: int = 0  # In all its streams.
    rows_scanned: Counter[str] = field(default_factory=Counter)
    origins: set[Origin] = field(default_factory=set)
