"""A stream's columns and settings.

Columns are only ever added. The one change of type is Int64 to Float64, and only while every
integer stored is exact as a float. So any file, however old, can be read with the newest schema.
"""

from enum import Enum

import pyarrow as pa
from msgspec import Struct

RECEIVED = "p_timestamp"
TAGS = "p_tags"
METADATA = "p_metadata"
OVERFLOW = "p_overflow"
RESERVED = frozenset({RECEIVED, TAGS, METADATA, OVERFLOW})

KeyPath = tuple[str, ...]


class Type(Enum):
    TEXT = "utf8"
    INT = "int64"
    FLOAT = "float64"
    BOOL = "bool"
    DATE = "date"
    TIME_MS = "timestamp_ms"
    TIME = "timestamp_ns"
    TEXT_LIST = "utf8_list"
    INT_LIST = "int64_list"
    FLOAT_LIST = "float64_list"
    BOOL_LIST = "bool_list"

    @classmethod
    def of(cls, arrow: pa.DataType) -> "Type":
        return _BY_ARROW[arrow]

    @property
    def arrow(self) -> pa.DataType:
        return _ARROW[self]

    @property
    def item(self) -> "Type | None":
        """The type of the items, if this is a list."""
        return Type(self.value.removesuffix("_list")) if self.value.endswith("_list") else None


_ARROW = {
    Type.TEXT: pa.string(),
    Type.INT: pa.int64(),
    Type.FLOAT: pa.float64(),
    Type.BOOL: pa.bool_(),
    Type.DATE: pa.date32(),
    Type.TIME_MS: pa.timestamp("ms"),
    Type.TIME: pa.timestamp("ns"),
    Type.TEXT_LIST: pa.list_(pa.string()),
    Type.INT_LIST: pa.list_(pa.int64()),
    Type.FLOAT_LIST: pa.list_(pa.float64()),
    Type.BOOL_LIST: pa.list_(pa.bool_()),
}
_BY_ARROW = {arrow: kind for kind, arrow in _ARROW.items()}


class Column(Struct, frozen=True, omit_defaults=True):
    name: str
    type: Type
    # The keys that lead to its values in an event. Declared columns have none: they take
    # whichever keys flatten to their name.
    path: KeyPath | None = None
    # Set on a column that takes the values which do not fit the column of this name.
    sibling_of: str | None = None
    # An Int64 column that holds an integer beyond ±2^53 can never widen to Float64.
    pinned: bool = False

    @property
    def may_widen(self) -> bool:
        is_own = self.path is not None and self.sibling_of is None
        return self.type is Type.INT and is_own and not self.pinned


Schema = tuple[Column, ...]

SERVER_COLUMNS: Schema = (
    Column(RECEIVED, Type.TIME_MS),
    Column(TAGS, Type.TEXT),
    Column(METADATA, Type.TEXT),
)


class StreamConfig(Struct, frozen=True, omit_defaults=True):
    static: bool = False
    time_partition: str | None = None
    max_age_days: int | None = None
    custom_partitions: tuple[str, ...] = ()
    telemetry_type: str = "logs"

    @property
    def time_column(self) -> str:
        """The column that places a row in time: it picks the prefix, and ranges filter on it."""
        return self.time_partition or RECEIVED


def arrow_schema(schema: Schema) -> pa.Schema:
    return pa.schema((column.name, column.type.arrow) for column in schema)
