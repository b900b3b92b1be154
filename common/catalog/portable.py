"""The form of a published stream's files, in which other engines read them rightly.

- Each column has an Iceberg field id, which follows from its place in the stream's schema.
- Each time has a twin in microseconds, and the twin has the id. Iceberg's Java reader would take
  nanoseconds for microseconds, and skip row groups by holding microseconds against milliseconds.
- Names that differ only in case have twins too. Trino would read the first column for them all.
- Only encodings and codecs that all of them have are used.

The columns themselves are as in any other file, so our own readers never look at a twin.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from common.catalog.schema import Schema, Type
from common.settings import Codec

IDS_PER_COLUMN = 4  # Its own and its items', and two that no table has, for one with a twin.
MICROSECONDS = pa.timestamp("us", "UTC")

_TWIN = "\x1ficeberg_"  # No column's name has a control character.
_CODECS = ("uncompressed", "snappy", "gzip", "zstd")


class Portable(Struct, frozen=True, array_like=True, gc=False):
    """Marks a file in this form, or a day that has only such files."""

    numbering: str  # As `Head.numbering`.
    integers: str  # The places of the columns that it holds as Int64, as bits in hexadecimal.

    def holds_integers(self, places: int) -> int:
        return int(self.integers, 16) & places


class Form(NamedTuple):
    numbering: str
    schema: Schema

    def mark(self, stored: pa.Schema) -> Portable:
        names = {field.name for field in stored if field.type == pa.int64()}
        return Portable(self.numbering, f"{_bits(c.name in names for c in self.schema):x}")

    def given_to(self, rows: pa.Table) -> pa.Table:
        """The same columns with their ids, and then the twins."""
        places = {column.name: place for place, column in enumerate(self.schema)}
        spellings = Counter(name.lower() for name in rows.column_names)
        own, twins = [], []
        for field, values in zip(rows.schema, rows.columns, strict=True):
            number, is_time = field_id(places[field.name]), pa.types.is_timestamp(field.type)
            if is_time or spellings[field.name.lower()] > 1:
                twin = _microseconds(values) if is_time else values
                twins.append((_field(f"{_TWIN}{number}", twin.type, number), twin))
                number += 2
            own.append((_field(field.name, field.type, number), values))
        fields, columns = zip(*own, *twins, strict=True)
        return pa.Table.from_arrays(list(columns), schema=pa.schema(fields))


def field_id(place: int) -> int:
    """The items of a list have the next one."""
    return place * IDS_PER_COLUMN + 1


def codec_for(form: Form | None, wanted: Codec) -> Codec:
    return "zstd" if form and wanted not in _CODECS else wanted


def floats_in(schema: Schema) -> int:
    """Their places, as bits."""
    return _bits(column.type is Type.FLOAT for column in schema)


def fits(mark: Portable | None, numbering: str, floats: int) -> bool:
    """Whether other engines can read every column. They cannot read integers as floats."""
    return mark is not None and mark.numbering == numbering and not mark.holds_integers(floats)


def common_mark(marks: Iterable[Portable | None]) -> Portable | None:
    numberings, integers = set(), 0
    for mark in marks:
        if mark is None:
            return None
        numberings.add(mark.numbering)
        integers |= int(mark.integers, 16)
    return Portable(numberings.pop(), f"{integers:x}") if len(numberings) == 1 else None


def _bits(flags: Iterable[bool]) -> int:
    return sum(1 << place for place, flag in enumerate(flags) if flag)


def _field(name: str, kind: pa.DataType, number: int) -> pa.Field:
    if pa.types.is_list(kind):
        kind = pa.list_(_field("element", kind.value_type, number + 1))
    return pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})


def _microseconds(times: pa.ChunkedArray) -> pa.ChunkedArray:
    """Rounded down, also before 1970, so that a row stays in its day."""
    nanoseconds = times.cast(pa.timestamp("ns")).cast(pa.int64())
    rounded = pc.divide(nanoseconds, 1000)
    went_up = pc.greater(pc.multiply(rounded, 1000), nanoseconds)
    return pc.subtract(rounded, went_up.cast(pa.int64())).cast(MICROSECONDS)
