"""Make one file, its word index and its summaries out of many files. This runs in a worker."""

from bisect import bisect_right
from collections import Counter
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from common.catalog.files import Summary, WordIndex
from common.catalog.portable import Form, codec_for
from common.settings import Codec
from querier.catalog.contents import conform, open_parquet
from querier.compaction import encodings, sorting
from querier.compaction.sorting import Input
from querier.index import summaries, word_index

LEAST_SAMPLE_ROWS, SAMPLE_ROWS = 512, 16_384
SAMPLE_SHARE = 16  # Between those, one row in so many is tried in each encoding.
SAMPLE_FILES = 4
SAMPLE_BYTES = 2**24


class Merged(NamedTuple):
    data: Path
    words: Path
    summaries: Path
    word_index: WordIndex
    summary_list: tuple[Summary, ...]


def merge(
    inputs: list[Input], schema: pa.Schema, time: str, codec: Codec, form: Form | None, folder: Path
) -> Merged:
    def stored(rows: pa.Table) -> pa.Table:
        return form.given_to(rows) if form else rows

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
    index, nulls = word_index.Builder(time), dict.fromkeys(schema.names, 0)
    with pq.ParquetWriter(data, stored(as_read.empty_table()).schema, **options) as out:
        for rows in sorting.row_groups(inputs, as_read, time, folder):
            out.write_table(stored(rows))
            index.add(rows)
            for name in nulls:
                nulls[name] += rows[name].null_count
            del rows  # Or it would be held while the next is made.
    encoded, description = index.finish()
    words.write_bytes(encoded)

    kinds = (pa.int64(), pa.float64(), pa.bool_())
    candidates = repetitive + [field.name for field in schema if field.type in kinds]
    with open_parquet(data, repetitive) as file:
        written = summaries.write(file, sorted(candidates, key=nulls.__getitem__), time, summed)
    return Merged(data, words, summed, description, written)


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
