"""Cut rows into the groups that become files. A group is sorted by time and never spans a day."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from common.catalog.schema import StreamConfig
from common.clock import DAY, MINUTE

# Live rows touch a few minutes, and get a file for each. More than this in one day is a backfill,
# which gets one large file instead of a small one per minute.
MAX_MINUTE_FILES = 5

# Past this many combinations of custom partition values, the rarer ones share one file directly
# under the minute. Otherwise a partition on an id would write a file per row.
MAX_PARTITION_FILES = 100

Partition = list[tuple[str, object]]


def nanoseconds(times: pa.ChunkedArray) -> NDArray[np.int64]:
    instants: NDArray[np.int64] = times.cast(pa.timestamp("ns")).cast(pa.int64()).to_numpy()
    return instants


def cut(table: pa.Table, config: StreamConfig) -> Iterator[tuple[pa.Table, Partition]]:
    times = nanoseconds(table[config.time_column])
    if np.any(times[1:] < times[:-1]):
        order = np.argsort(times, kind="stable")
        table, times = table.take(order), times[order]
    for day_start, day_end in _runs(times // DAY):
        minutes = _runs(times[day_start:day_end] // MINUTE)
        if len(minutes) > MAX_MINUTE_FILES:
            minutes = [(0, day_end - day_start)]
        for start, end in minutes:
            yield from _by_value(table[day_start + start : day_start + end], config)


def _runs(values: NDArray[np.int64]) -> list[tuple[int, int]]:
    """The start and end of each run of equal values."""
    return list(pairwise([0, *(np.flatnonzero(np.diff(values)) + 1).tolist(), len(values)]))


def _by_value(table: pa.Table, config: StreamConfig) -> Iterator[tuple[pa.Table, Partition]]:
    if not config.custom_partitions:
        yield table, []
        return
    keys = {
        str(index): _partition_values(table, name)
        for index, name in enumerate(config.custom_partitions)
    }
    groups = (
        pa.table(keys | {"row": np.arange(len(table))})
        .group_by(list(keys), use_threads=False)
        .aggregate([("row", "list"), ("row", "count")])
        .sort_by([("row_count", "descending")])
    )
    for index in range(min(len(groups), MAX_PARTITION_FILES)):
        values = [groups[key][index].as_py() for key in keys]
        rows = table.take(groups["row_list"][index].values)
        yield rows, list(zip(config.custom_partitions, values, strict=True))
    if len(groups) > MAX_PARTITION_FILES:
        yield table.take(pc.list_flatten(groups["row_list"][MAX_PARTITION_FILES:]).sort()), []


def _partition_values(table: pa.Table, name: str) -> pa.ChunkedArray:
    if name not in table.column_names or pa.types.is_list(table[name].type):
        return pa.nulls(len(table), pa.string())
    return table[name].cast(pa.string())
