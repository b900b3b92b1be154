"""Pick the columns that a file's summaries group by, and those that they add up.

The data alone picks the columns. Those with the fewest values are packed together for as long as
the groups stay few, first by the minute and then for the file as a whole. Counts alone are cheap:
one summary has them by as many columns as it can, and a column with thousands of values gets one.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from common.catalog.partitions import nanoseconds
from common.clock import MINUTE
from querier.index.codes import SAMPLE_ROWS, Codes

# Between them, these bound what summaries cost in time and in bytes.
ROWS_PER_GROUP = 256  # On average, in a summary with measures or by the minute.
ROWS_PER_COUNT = 12  # In any summary. With fewer, it would save too little.
FEW_GROUPS = 1000  # A small file may have this many all the same.
MAX_DIMENSIONS = 24
MAX_MEASURED = 4
MAX_BY_MINUTE, MAX_WHOLE, MAX_SINGLE = 3, 2, 4
MAX_COLUMN_BYTES = 2**25  # As encoded. A larger one is not even read.
MAX_VALUE_BYTES = 256  # On average. Longer text is no label.


class Dimension(NamedTuple):
    name: str
    values: pa.Array  # By code.
    codes: Codes


def survey(
    file: pq.ParquetFile, names: list[str]
) -> tuple[list[Dimension], dict[str, pa.ChunkedArray]]:
    dimensions: list[Dimension] = []
    measured: dict[str, pa.ChunkedArray] = {}
    sizes = Counter[str]()
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            sizes[chunk.path_in_schema] += chunk.total_uncompressed_size
    for name in [name for name in names if sizes[name] <= MAX_COLUMN_BYTES][: 2 * MAX_DIMENSIONS]:
        values = file.read([name], use_threads=False)[name]
        dimension = _dimension(name, values) if len(dimensions) < MAX_DIMENSIONS else None
        dimensions += [dimension] if dimension else []
        is_label = dimension and dimension.codes.size <= 32
        if not is_label and len(measured) < MAX_MEASURED and _adds_up_exactly(values):
            measured[name] = values
    return sorted(dimensions, key=lambda dimension: dimension.codes.size), measured


def _dimension(name: str, values: pa.ChunkedArray) -> Dimension | None:
    if values.type in (pa.int64(), pa.bool_()):
        if pc.count_distinct(values[:SAMPLE_ROWS]).as_py() > SAMPLE_ROWS // 2:
            return None
        values = values.dictionary_encode()
    if not pa.types.is_dictionary(values.type):
        return None
    encoded = values.unify_dictionaries().combine_chunks()
    known = encoded.dictionary
    if len(known) > len(values) // ROWS_PER_COUNT:
        return None
    if known.nbytes > len(known) * MAX_VALUE_BYTES:
        return None
    codes = encoded.indices.fill_null(len(known)).to_numpy().astype(np.min_scalar_type(len(known)))
    known = pa.concat_arrays([known, pa.nulls(min(encoded.null_count, 1), known.type)])
    return Dimension(name, known, Codes(codes, len(known)))


def _adds_up_exactly(values: pa.ChunkedArray) -> bool:
    """Or for floats, at least without meeting NaN or infinity."""
    if values.type == pa.float64():
        return bool(pc.all(pc.less(pc.abs(values), 1e300)).as_py())
    if values.type != pa.int64():
        return False
    largest = max(abs(bound) for bound in pc.min_max(values).as_py().values())
    return bool(largest * len(values) < 2**53)


def by_minute(name: str, times: pa.ChunkedArray) -> Dimension | None:
    minutes = nanoseconds(times) // MINUTE
    if minutes[0] < 0:  # They would not fit in a summary's order.
        return None
    starts = pa.array(np.arange(minutes[0], minutes[-1] + 1) * MINUTE, pa.timestamp("ns"))
    return Dimension(name, starts.cast(times.type), Codes(minutes - minutes[0], len(starts)))


def choose(
    dimensions: list[Dimension], minutes: Dimension | None, rows: int
) -> Iterator[tuple[list[Dimension], bool]]:
    """The dimensions of each summary, and whether it has measures."""
    many = rows // ROWS_PER_COUNT
    few = max(rows // ROWS_PER_GROUP, min(many, FEW_GROUPS))
    labels = [dimension for dimension in dimensions if dimension.codes.size <= few]
    if minutes and (filled := minutes.codes.sampled().dense().size) <= many:
        covers = _cover([minutes], labels, max(few, min(8 * filled, many)))
        for number, keys in enumerate(islice(covers, MAX_BY_MINUTE)):
            yield keys, number == 0
    whole = list(islice(_cover([], labels, few), MAX_WHOLE))
    yield from ((keys, True) for keys in whole)
    together = _pack([], labels, many)
    if whole and len(together) > len(whole[0]):
        yield together, False
    packed = {key.name for keys in [*whole, together] for key in keys}
    alone = [dimension for dimension in dimensions if dimension.name not in packed]
    yield from (([dimension], False) for dimension in alone[:MAX_SINGLE])


def _cover(
    first: list[Dimension], labels: list[Dimension], limit: int
) -> Iterator[list[Dimension]]:
    """Sets of dimensions, each of which favours the labels that the earlier ones left out."""
    covered: set[str] = set()
    while True:
        keys = _pack(first, sorted(labels, key=lambda label: label.name in covered), limit)
        if covered >= {key.name for key in keys}:
            return
        covered |= {key.name for key in keys}
        yield keys


def _pack(keys: list[Dimension], candidates: list[Dimension], limit: int) -> list[Dimension]:
    """Add each candidate with which, to judge by a sample, the groups stay within the limit."""
    groups = keys[0].codes.sampled().dense() if keys else None
    for candidate in candidates:
        sample = candidate.codes.sampled()
        finer = (groups.refined_by(sample) if groups else sample).dense()
        # A group that the sample met only once stands for others that it missed.
        unseen = np.sqrt(len(candidate.codes.numbers) / len(sample.numbers)) - 1
        if finer.size + np.count_nonzero(np.bincount(finer.numbers) == 1) * unseen <= limit:
            keys, groups = [*keys, candidate], finer
    return keys
