"""Make one file, its word index and its summaries out of many files. This runs in a worker."""

from bisect import bisect_right
from collections import Counter
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from common.catalog import statistics
from common.catalog.files import Summary, WordIndex
from common.catalog.portable import Form, Portable, codec_for
from common.catalog.schema import Schema, arrow_schema
from common.settings import Codec
from querier.catalog.contents import conform, open_parquet
from querier.compaction import encodings, sorting
from querier.compaction.sorting import Input
from querier.index import summaries, word_index

LEAST_SAMPLE_ROWS, SAMPLE_ROWS = 512, 16_384
SAMPLE_SHARE = 16  # Between those, one row in so many is tried in each encoding.
SAMPLE_FILES = 4
SAMPLE_BYTES = 2**24


class Recipe(NamedTuple):
    columns: Schema
    time: str
    codec: Codec
    form: Form | None
    has_summaries: bool


class Merged(NamedTuple):
    data: Path
    words: Path
    summaries: Path  # Of no use unless there are any.
    word_index: WordIndex
    summary_list: tuple[Summary, ...]
    stats: bytes
    mark: Portable | None


def merge(inputs: list[Input], recipe: Recipe, folder: Path) -> Merged:
    columns, time, codec, form, has_summaries = recipe

    def stored(rows: pa.Table) -> pa.Table:
        return form.given_to(rows) if form else rows

    stats = statistics.combine([source.file for source in inputs])
    schema = arrow_schema(tuple(column for column in columns if column.name in stats))
    data, words, summed = folder / "data", folder / "words", folder / "summaries"
    sample, codec = stored(_sample(inputs, schema)), codec_for(form, codec)
    chosen = encodings.choose(sample, codec, is_portable=form is not None)
    options = encodings.writer_options(sample.schema, chosen, codec)
    del sample
    repetitive = encodings.repetitive_texts(schema, chosen)
    as_read = pa.schema(
        f.with_type(pa.dictionary(pa.int32(), f.type)) if f.name in repetitive else f
        for f in schema
    )
    index = word_index.Builder(time)
    with pq.ParquetWriter(data, stored(as_read.empty_table()).schema, **options) as out:
        for rows in sorting.row_groups(inputs, as_read, time, folder):
            out.write_table(stored(rows))
            index.add(rows)
            del rows  # Or it would be held while the next is made.
    encoded, description = index.finish()
    words.write_bytes(encoded)

    written: tuple[Summary, ...] = ()
    if has_summaries:
        kinds = (pa.int64(), pa.float64(), pa.bool_())
        candidates = repetitive + [field.name for field in schema if field.type in kinds]
        candidates.sort(key=lambda name: stats[name].nulls)
        with open_parquet(data, repetitive) as file:
            written = summaries.write(file, candidates, time, summed)
    mark = form.mark(schema) if form else None
    return Merged(data, words, summed, description, written, msgspec.json.encode(stats), mark)


def _sample(inputs: list[Input], schema: pa.Schema) -> pa.Table:
    """The first rows of a few files, spread over all the rows."""
    ends = list(accumulate(source.file.totals.events for source in inputs))
    wanted = min(max(ends[-1] // SAMPLE_SHARE, LEAST_SAMPLE_ROWS), SAMPLE_ROWS)
    marks = (ends[-1] * (2 * number + 1) // (2 * SAMPLE_FILES) for number in range(SAMPLE_FILES))
    parts = []
    for position, shares in Counter(bisect_right(ends, mark) for mark in marks).items():
        row_bytes = inputs[position].row_bytes(len(schema))
        rows = min(wanted, SAMPLE_BYTES // row_bytes) * shares // SAMPLE_FILES + 1
        with inputs[position].open() as reader:
            batch = next(reader.iter_batches(rows, use_threads=False))
        parts.append(conform(pa.table(batch), schema))
    return pa.concat_tables(parts)
