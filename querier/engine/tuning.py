"""DataFusion's options: the lasting ones, and those that follow the size of each query."""

import os
from collections.abc import Callable
from itertools import chain
from pathlib import Path

from datafusion import RuntimeEnvBuilder, SessionConfig, SessionContext

from common.settings import MIB
from querier.engine.functions import all_functions
from querier.engine.planning.planner import Prepared
from querier.query.messages import Piece, Run, Source, Summed

# DataFusion spills or fails at this share of the limit. The rest is for what it does not count.
POOL_SHARE = 0.4

# Left unlimited, merging the spilled runs of a sort takes the whole pool, and the sort fails.
MERGE_FAN_IN = 4

# Sharing out fewer rows than this among threads takes longer than the work.
PARALLEL_ROWS = 100_000
SUMMARY_DISCOUNT = 4  # A summary's rows count for less: each thread would meet every group.
REMOTE_PARTITIONS = 8  # These mostly wait for the bucket.

# Large batches cost less per row: a regular expression, for one, is compiled for each. They are not
# for sorts and joins of many rows, which must be able to spill.
USUAL_BATCH_ROWS, LARGE_BATCH_ROWS = 8192, 65_536
LARGE_BATCH_BYTES = 48 * MIB

SET_ENTRY_BYTES = 64  # Of a group and an integer in a hash set that is growing.

USUAL_PASSES = 3  # Of the optimiser. A plan of a shape that we know needs only one.

CONFIG = {
    "datafusion.execution.parquet.reorder_filters": "true",
    # The key=value folders are for people. Every column is in the files.
    "datafusion.execution.listing_table_factory_infer_partitions": "false",
    # It would carry a footer's bounds through a cast, and call 99 the largest of '99' and '503'.
    "datafusion.execution.collect_statistics": "false",
}


class Tuning:
    def __init__(self, memory_bytes: int, scratch: Path) -> None:
        self._pool_bytes = int(memory_bytes * POOL_SHARE)
        runtime = (
            RuntimeEnvBuilder()
            .with_fair_spill_pool(self._pool_bytes)
            .with_disk_manager_specified(scratch)
        )
        self.context = SessionContext(SessionConfig(CONFIG), runtime)
        self._options: dict[str, int | str] = {}
        self._set("runtime.max_spill_merge_fan_in", MERGE_FAN_IN)
        self._set("runtime.metadata_cache_limit", f"'{memory_bytes // 16 // 1024}K'")
        for function in all_functions():
            self.context.register_udf(function)

    def size_up(
        self,
        prepared: Prepared,
        sources: list[Source],
        summed: tuple[Summed, ...],
        is_remote: Callable[[Piece], bool],
    ) -> None:
        rows = sum(source.rows for source in sources)
        rows += sum(part.rows_read for part in summed) // SUMMARY_DISCOUNT
        is_small = bool(prepared.needs) and rows < PARALLEL_ROWS
        has_shape = any(wanted.shape for wanted in prepared.needs.values())
        row_bytes = max((source.row_bytes for source in sources), default=0)
        is_large = (has_shape or is_small) and row_bytes * LARGE_BATCH_ROWS <= LARGE_BATCH_BYTES
        pieces = chain(*(source.pieces for source in sources), *(part.pieces for part in summed))
        if (has_shape or is_small) and any(map(is_remote, pieces)):
            self._set("execution.target_partitions", max(REMOTE_PARTITIONS, os.cpu_count() or 1))
        else:
            self._set("execution.target_partitions", 1 if is_small else 0)
        self._set("optimizer.max_passes", 1 if has_shape else USUAL_PASSES)
        self._set("execution.batch_size", LARGE_BATCH_ROWS if is_large else USUAL_BATCH_ROWS)
        # Rows that the Parquet reader picks out are counted as a whole page of text each.
        self._set("execution.parquet.pushdown_filters", has_shape or not prepared.holds_rows)

    def fits(self, request: Run) -> bool:
        """Whether a set could hold an integer for every row that the request may read."""
        sources = request.sources.values()
        rows = len(request.partials) // 8  # Each has its slice's number.
        rows += sum(piece.rows for source in sources for piece in source.pieces)
        rows += sum(staged.count for source in sources for staged in source.staged)
        rows += sum(part.rows_read + len(part.rows) for part in request.summed)
        return rows * SET_ENTRY_BYTES <= self._pool_bytes

    def _set(self, option: str, value: int | str) -> None:
        if self._options.get(option) != value:
            self.context.sql(f"SET datafusion.{option} = {value}")
            self._options[option] = value
