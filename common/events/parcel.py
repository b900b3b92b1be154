"""A parcel: the events of one stretch of one log file, by column, as MessagePack.

The same events always give the same bytes, since a resent body must equal the first. So a column
holds its values and nothing else: no padding, and nothing in the place of a null.
"""

from enum import Enum

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

CONTENT_TYPE = "application/vnd.skidway.parcel"
FORMAT = 1
WINDOW_HEADER = "X-P-Idempotency-Window"  # In the reply: the seconds for which keys are kept.

# The columns that the server reads rather than stores as they are.
DOCUMENT = "p_document"  # A JSON object, whose members are the event's own.
TIME = "p_time"  # Nanoseconds since 1970.
OFFSET = "p_offset"  # Where the event starts in its file.
LEVEL = "p_level"

MESSAGE = "message"
TIME_COLUMN = "timestamp"  # Of a stream that a parcel founds.

# Where events keep their time and their level, by flat name and the likeliest first.
TIME_KEYS = (
    *("timestamp", "@timestamp", "time", "ts", "datetime", "date", "t", "@t", "asctime"),
    *("time_iso8601", "time_local", "eventtime", "event_time", "created_at", "t_$date"),
    *("__realtime_timestamp", "p_timestamp_raw"),
)
LEVEL_KEYS = ("level", "severity", "lvl", "levelname", "loglevel", "log_level", "log.level", "@l")

# Numbers in the one spelling that they print as: 01234 is not one.
INTEGER = r"^(?:0|-?[1-9]\d{0,17})$"
FRACTION = r"^-?(?:0|[1-9]\d*)\.\d+$"


class Holds(Enum):
    TEXT = "text"
    INTEGERS = "integers"
    NUMERALS = "numerals"  # Text, of which each value that is plainly a number is stored as one.


class Packed(msgspec.Struct, frozen=True):
    holds: Holds
    present: bytes  # A bit for each event, lowest first.
    values: bytes  # Little-endian int64, or UTF-8.
    bounds: bytes = b""  # For text, little-endian int32: where each value starts, then the end.


class Parcel(msgspec.Struct, frozen=True):
    format: int
    count: int
    modified: int  # The time of the events, if none has its own.
    origin: dict[str, str]  # Added to every event.
    columns: dict[str, Packed]


def pack(column: pa.Array, *, numerals: bool = False) -> Packed:
    is_valid = column.is_valid().to_numpy(zero_copy_only=False)
    present = np.packbits(is_valid, bitorder="little").tobytes()
    values = column.drop_null() if column.null_count else column
    if values.type == pa.int64():
        return Packed(Holds.INTEGERS, present, values.to_numpy().tobytes())
    bounds, text = contents(values)
    return Packed(Holds.NUMERALS if numerals else Holds.TEXT, present, text, bounds.tobytes())


def unpack(packed: Packed, count: int) -> tuple[pa.Array, NDArray[np.intp]]:
    """The values and their rows. Raises ValueError unless every byte is as it should be."""
    if len(packed.present) != (count + 7) // 8:
        raise ValueError("`present` needs one bit for each event")
    bits = np.unpackbits(np.frombuffer(packed.present, np.uint8), count=count, bitorder="little")
    rows = np.flatnonzero(bits.view(bool))
    if packed.holds is Holds.INTEGERS:
        values = pa.array(np.frombuffer(packed.values, "<i8"))
    else:
        bounds = np.frombuffer(packed.bounds, "<i4")
        if not len(bounds) or bounds.min() < 0 or bounds.max() > len(packed.values):
            raise ValueError("`bounds` must lie within `values`")
        buffers = [None, pa.py_buffer(packed.bounds), pa.py_buffer(packed.values)]
        values = pa.Array.from_buffers(pa.string(), len(bounds) - 1, buffers)
        values.validate(full=True)
    if len(values) != len(rows):
        raise ValueError(f"{len(values)} values for {len(rows)} events")
    return values, rows


def contents(texts: pa.Array) -> tuple[NDArray[np.int32], bytes]:
    """The bounds of the texts, and the texts back to back."""
    if not len(texts):
        return np.zeros(1, np.int32), b""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    return bounds - bounds[0], data[bounds[0] : bounds[-1]].to_pybytes()
