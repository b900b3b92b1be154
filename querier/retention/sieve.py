"""Take the rows that match a filter out of some files. This runs in a worker.

What is left of a file becomes small files with statistics of their own, so that no bound, word or
summary of a deleted row reaches the file that they are merged into.
"""

import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from common.catalog import parquet
from common.catalog.files import DataFile, Shares, Totals, total
from common.catalog.partitions import nanoseconds
from common.catalog.schema import Schema
from common.errors import Kind, ServiceError
from querier.catalog.contents import conform
from querier.compaction.sorting import Input
from querier.query.quoting import quoted
from querier.query.time_range import TimeRange

Mask = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Sieve:
    sql: str  # Selects the column `position` of the rows that are to go.
    position: str
    stream: str
    schema: Schema
    time: str
    span: TimeRange

    def check(self) -> None:
        from querier.engine.sql.statement import Statement  # The server does without the engine.

        if not Statement(self.sql).is_repeatable:
            raise ServiceError(
                Kind.INVALID, "the filter must not depend on chance, or on any clock but now()"
            )

    def sift(self, inputs: list[Input], folder: Path) -> dict[str, list[Input]]:
        """What is left of each input that loses rows, by its key."""
        columns, matches = self._matcher()
        left = {}
        for source in inputs:
            with source.open() as reader:
                stored = [name for name in columns if name in reader.schema_arrow.names]
            masks = [matches(rows) for rows in _row_groups(source, stored)]
            if any(mask.any() for mask in masks):
                left[source.file.key] = list(self._remains(source, masks, folder))
        return left

    def _matcher(self) -> tuple[list[str], Callable[[pa.Table], Mask]]:
        """The columns that the filter reads, and the filter as a query would apply it."""
        from datafusion import SessionConfig, SessionContext

        from querier.engine.frames import arrow_layout
        from querier.engine.functions import all_functions
        from querier.engine.planning.planner import read_only
        from querier.engine.sql.names import columns_of_stream
        from querier.engine.sql.statement import Statement

        statement = Statement(self.sql)
        named = [c for c in self.schema if statement.may_mean(c.name) or c.name == self.time]
        layout = arrow_layout({column.name: column.type for column in named})
        sql, _ = statement.adapted_to({self.stream: columns_of_stream(self.schema)})
        context = SessionContext(SessionConfig().with_target_partitions(1))
        for function in all_functions():
            context.register_udf(function)

        def matches(rows: pa.Table) -> Mask:
            mask, times = np.zeros(len(rows), bool), nanoseconds(rows[self.time])
            start, end = times.searchsorted([self.span.start, self.span.end]).tolist()
            if start < end:
                table = conform(rows[start:end], layout)
                table = table.append_column(self.position, pa.array(np.arange(start, end)))
                context.register_view(quoted(self.stream), context.read_batches(table.to_batches()))
                for batch in read_only(context, sql).collect():
                    mask[batch[0].to_numpy()] = True
                context.deregister_table(quoted(self.stream))
            return mask

        return layout.names, matches

    def _remains(self, source: Input, masks: list[Mask], folder: Path) -> Iterator[Input]:
        file, unclaimed = source.file, source.file.shares
        if all(mask.all() for mask in masks):
            return
        kinds = {column.name: column.type.arrow for column in self.schema}
        for rows, mask in zip(_row_groups(source, None), masks, strict=True):
            if mask.all():
                continue
            own = pa.schema((name, kinds[name]) for name in rows.column_names if name in kinds)
            rows = conform(rows.filter(~mask), own)
            data, stats = parquet.encode(rows, "lz4", len(rows))
            path = folder / f"{secrets.token_hex(8)}.parquet"
            path.write_bytes(data)
            first, last = nanoseconds(rows[self.time])[[0, -1]].tolist()
            shares = _portion(unclaimed, len(rows))
            unclaimed = {w: share - shares.get(w, Totals()) for w, share in unclaimed.items()}
            totals = total(shares.values())
            part = DataFile(file.key, file.writer, totals, first, last, stats, merged_from=shares)
            yield Input(part, path)


def _row_groups(source: Input, columns: list[str] | None) -> Iterator[pa.Table]:
    with source.open() as reader:
        for number in range(reader.num_row_groups):
            yield reader.read_row_group(number, columns, use_threads=False)


def _portion(shares: Shares, rows: int) -> Shares:
    """So many of the rows, taken evenly: a merged file does not say whose each one was."""
    portion, rows_left = {}, total(shares.values()).events
    for writer, share in shares.items():
        if taken := rows and rows * share.events // rows_left:
            sizes = share.ingested_bytes, share.stored_bytes
            portion[writer] = Totals(taken, *(size * taken // share.events for size in sizes))
        rows, rows_left = rows - taken, rows_left - share.events
    return portion
