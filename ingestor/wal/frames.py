"""A frame is one table and its summary, checksummed. A segment file is frames back to back.

    magic | two lengths | XXH3 of the rest | CRC-32 of the lengths | summary | Arrow stream

The checksum is seeded with the segment's name, so bytes that only look like a frame, in a user's
text or in a block left over from another file, never pass for one.
"""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import pyarrow as pa
import xxhash

from common.catalog.files import Totals
from common.catalog.partitions import nanoseconds
from ingestor.submission import Receipt

MAGIC = b"SKW1"  # The digit is the format version.
_HEADER = struct.Struct("<4sIQQI")


class Extent(msgspec.Struct, frozen=True, array_like=True):
    """What a frame, or a run of frames, holds."""

    totals: Totals
    first: int  # Bounds of the stream's time column.
    last: int
    received: int  # When the latest row arrived.
    memory_bytes: int
    columns: frozenset[str]

    def __add__(self, other: "Extent") -> "Extent":
        return Extent(
            self.totals + other.totals,
            min(self.first, other.first),
            max(self.last, other.last),
            max(self.received, other.received),
            self.memory_bytes + other.memory_bytes,
            self.columns | other.columns,
        )

    @property
    def weight_bytes(self) -> int:
        """About what the rows take as one table, in which each row has every column."""
        return max(self.memory_bytes, self.totals.events * len(self.columns) * 8)


class Summary(msgspec.Struct, frozen=True, array_like=True):
    extent: Extent
    receipts: list[Receipt]


@dataclass(frozen=True, slots=True)
class Frame:
    summary: Summary
    rows: pa.Buffer

    @classmethod
    def of(
        cls,
        table: pa.Table,
        time_column: str,
        ingested_bytes: int,
        received: int,
        receipts: list[Receipt],
    ) -> "Frame":
        times = nanoseconds(table[time_column])
        extent = Extent(
            Totals(len(table), ingested_bytes),
            int(times.min()),
            int(times.max()),
            received,
            table.get_total_buffer_size(),
            frozenset(table.column_names),
        )
        return cls(Summary(extent, receipts), to_stream(table))

    def table(self, columns: frozenset[str] | None = None) -> pa.Table:
        table = pa.ipc.open_stream(self.rows, options=pa.ipc.IpcReadOptions(use_threads=False))
        whole = table.read_all()
        if columns is None:
            return whole
        return whole.select([name for name in whole.column_names if name in columns])

    def encode(self, seed: int) -> list[bytes | pa.Buffer]:
        summary = msgspec.msgpack.encode(self.summary)
        checksum = _checksum(seed, summary, self.rows)
        sizes = len(summary), len(self.rows)
        return [_HEADER.pack(MAGIC, *sizes, checksum, _crc(*sizes)) + summary, self.rows]


@dataclass(frozen=True, slots=True)
class Gap:
    """Bytes that are not a frame."""

    start: int
    end: int
    is_torn_tail: bool  # The file ends in mid-frame: a crash cut short an unacknowledged write.


def to_stream(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as stream:
        stream.write_table(table)
    return sink.getvalue()


def scan(data: bytes, seed: int) -> Iterator[Frame | Gap]:
    at = 0
    while at < len(data):
        frame, end = _frame_at(data, at, seed)
        if frame is None:
            resume = data.find(MAGIC, at + 1)
            while resume >= 0 and _frame_at(data, resume, seed)[0] is None:
                resume = data.find(MAGIC, resume + 1)
            is_torn = resume < 0 and (end > len(data) or data.count(0, at) == len(data) - at)
            end = len(data) if resume < 0 else resume
            yield Gap(at, end, is_torn)
        else:
            yield frame
        at = end


def _frame_at(data: bytes, at: int, seed: int) -> tuple[Frame | None, int]:
    """The frame that starts here, if there is one, and where its header says that it ends."""
    summary_at = at + _HEADER.size
    if summary_at > len(data):
        return None, summary_at
    magic, summary_size, rows_size, checksum, crc = _HEADER.unpack_from(data, at)
    if magic != MAGIC or crc != _crc(summary_size, rows_size):
        return None, at
    rows_at = summary_at + summary_size
    end = rows_at + rows_size
    summary, rows = memoryview(data)[summary_at:rows_at], memoryview(data)[rows_at:end]
    if end > len(data) or _checksum(seed, summary, rows) != checksum:
        return None, end
    return Frame(msgspec.msgpack.decode(summary, type=Summary), pa.py_buffer(rows)), end


def _crc(summary_size: int, rows_size: int) -> int:
    """Without it, a damaged length would look like a frame that a crash cut short."""
    return zlib.crc32(b"%d %d" % (summary_size, rows_size))


def _checksum(seed: int, summary: bytes | memoryview, rows: pa.Buffer) -> int:
    digest = xxhash.xxh3_64(summary, seed)
    digest.update(rows)
    return digest.intdigest()
