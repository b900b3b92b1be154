"""A file's summaries: its rows counted, and its numbers added up, by columns with few values.

All of a file's summaries are one Parquet file, sorted by `ORDER`. So a summary, or some minutes of
it, is a span of that column, and is read just as a span of time in a data file is.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from common.catalog.files import Summary
from common.catalog.partitions import nanoseconds
from common.clock import MINUTE
from querier.index.codes import Codes, joint
from querier.index.dimensions import Dimension, by_minute, choose, survey

ORDER = "order"
COUNT = "count"


def key_name(column: str) -> str:
    return f"key:{column}"


def measure_name(function: str, column: str) -> str:
    return f"{function}:{column}"


def order_of(summary: int, minute: int = 0) -> int:
    return summary << 32 | minute


def write(file: pq.ParquetFile, by_fill: list[str], time: str, path: Path) -> tuple[Summary, ...]:
    """`by_fill` lists the file's columns that are worth a look, those with fewest nulls first."""
    times = file.read([time], use_threads=False)[time]
    dimensions, measured = survey(file, by_fill)
    chosen = list(choose(dimensions, by_minute(time, times), len(times)))
    # The rows are grouped once by all labels. A summary's groups are then unions of those.
    labels = {key.name: key for keys, _ in chosen if len(keys) > 1 for key in keys}
    labels.pop(time, None)
    finest = joint([label.codes for label in labels.values()], len(times))
    examples = finest.one_row_each()

    tables, summaries = [], []
    for number, (keys, has_measures) in enumerate(chosen):
        own = [key.codes for key in keys if key.name not in labels]
        if coarse := [key.codes.at(examples) for key in keys if key.name in labels]:
            own.append(joint(coarse, finest.size).at(finest.numbers))
        is_timed = keys[0].name == time
        numbers = measured | ({} if is_timed else {time: times}) if has_measures else {}
        columns, measures = _group(keys, joint(own, len(times)), numbers)
        minutes = nanoseconds(columns[key_name(time)]) // MINUTE if is_timed else 0
        order = np.full(len(columns[COUNT]), order_of(number)) + minutes
        tables.append(pa.table({ORDER: order, **columns, **measures}))
        summaries.append(Summary(len(order), frozenset(k.name for k in keys), frozenset(measures)))
    whole = pa.concat_tables(tables, promote_options="default") if tables else pa.table({ORDER: []})
    pq.write_table(
        whole,
        path,
        compression="zstd",
        use_dictionary=False,
        max_rows_per_page=4096,
        write_statistics=[ORDER],
        write_page_index=True,
        write_page_checksum=True,
        store_schema=False,
    )
    return tuple(summaries)


def _group(
    keys: list[Dimension], groups: Codes, measured: dict[str, pa.ChunkedArray]
) -> tuple[dict[str, pa.Array], dict[str, pa.Array]]:
    one_row = groups.one_row_each()
    columns = {key_name(key.name): key.values.take(key.codes.numbers[one_row]) for key in keys}
    columns[COUNT] = pa.array(np.bincount(groups.numbers))
    return columns, {
        measure_name(function, name): result
        for name, values in measured.items()
        for function, result in _measure(values, groups, columns[COUNT].to_numpy())
    }


def _measure(
    column: pa.ChunkedArray, groups: Codes, counts: NDArray[np.int64]
) -> Iterator[tuple[str, pa.Array]]:
    numbers, is_time = groups.numbers, pa.types.is_timestamp(column.type)
    if column.null_count:
        numbers = numbers[column.is_valid().to_numpy()]
        counts = np.bincount(numbers, minlength=groups.size)
    values = (column.cast(pa.int64()) if is_time else column).drop_null().to_numpy()
    yield "count", pa.array(counts)
    folds = [("min", np.minimum, values.max()), ("max", np.maximum, values.min())]
    for function, fold, start in folds + [("sum", np.add, 0)] * (not is_time):
        result = np.full(groups.size, start, values.dtype)
        fold.at(result, numbers, values)
        yield function, pa.array(result, mask=counts == 0).cast(column.type)
