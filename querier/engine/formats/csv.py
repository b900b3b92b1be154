"""Results as CSV in which no log line can become a spreadsheet's formula."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from querier.engine.formats.json_values import as_text

# Spreadsheets run a cell that begins with one of these signs, in plain or full width. Some trim
# blanks first, or drop characters that do not print.
_FORMULA = r"^([\t\r]|[\pZ\p{Cc}\p{Cf}]*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}])"
_NO_HEADER = pyarrow.csv.WriteOptions(include_header=False)


def write(names: list[str], batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    yield _lines([pa.array([name], pa.string()) for name in names])
    for batch in batches:
        yield _lines(batch.columns)


def _lines(columns: list[pa.Array]) -> bytes:
    cells = list(map(_cells, columns))
    if len(cells) == 1 and cells[0].null_count:  # A reader would skip the empty line.
        cells = [cells[0].cast(pa.string()).fill_null("")]
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(pa.record_batch(cells, names=[""] * len(cells)), sink, _NO_HEADER)
    return bytes(sink.getvalue())


def _cells(column: pa.Array) -> pa.Array:
    kind, types = column.type, pa.types
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        return column
    if types.is_boolean(kind):
        return column
    is_text = types.is_string(kind) or types.is_string_view(kind)
    texts = column.cast(pa.string()) if is_text else as_text(column)
    is_formula = pc.match_substring_regex(texts, _FORMULA)
    if not is_formula.true_count:
        return texts
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", texts, ""), texts)
