"""Read many protobuf messages of one kind at once: the first field of each, then the second...

It takes only what a well-behaved sender writes. At anything else it raises, and protobuf's own
parser decides.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from common.events.pieces import cut

Numbers = NDArray[np.int64]

VARINT, FIXED64, SIZED, FIXED32 = 0, 1, 2, 5

MAX_FIELDS = 256  # In one message. Each takes a step, however few messages have that many.
MAX_FIELDS_IN_ALL = 2_000_000  # Each takes 64 bytes while it is read.
_MAX_VARINT_BYTES = 10
_FIXED_BYTES = np.array([0, 8, 0, 0, 0, 4, 0, 0])  # By wire type.


class Irregular(Exception):
    """The request must be read row by row."""


def tag(number: int, wire_type: int = SIZED) -> int:
    return number << 3 | wire_type


@dataclass(frozen=True, slots=True)
class Spans:
    """Pieces of one buffer, which is padded so that no read can run off its end."""

    data: NDArray[np.uint8]
    starts: Numbers
    ends: Numbers

    @classmethod
    def of(cls, pieces: list[bytes]) -> Self:
        sizes = np.fromiter(map(len, pieces), np.int64, len(pieces))
        data = np.frombuffer(b"".join([*pieces, bytes(2 * _MAX_VARINT_BYTES)]), np.uint8)
        ends = np.cumsum(sizes)
        return cls(data, ends - sizes, ends)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, places: Numbers) -> "Spans":
        return Spans(self.data, self.starts[places], self.ends[places])

    def binary(self) -> pa.Array:
        return cut(self.data, self.starts, self.ends).view(pa.binary())

    def text(self) -> pa.Array:
        try:
            return self.binary().cast(pa.string())
        except pa.ArrowInvalid as error:
            raise Irregular from error

    def hex(self) -> pa.Array:
        offsets = np.concatenate([[0], np.cumsum(2 * (self.ends - self.starts))]).astype(np.int32)
        digits = memoryview(self.binary().buffers()[2]).hex().encode()
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(digits)]
        return pa.Array.from_buffers(pa.string(), len(self), buffers)

    def fixed64(self) -> Numbers:
        """The eight bytes at the start of each."""
        at_every_byte = np.ndarray(len(self.data) - 7, "<i8", self.data, strides=1)
        return np.where(self.ends > self.starts, at_every_byte[self.starts], 0)

    def fixed32(self) -> Numbers:
        return self.fixed64() & 0xFFFFFFFF

    def varint(self) -> Numbers:
        """Each as one varint, or 0 if it is empty."""
        return _varints(self.data, self.starts, self.ends > self.starts)[0]

    def int32(self) -> Numbers:
        return self.varint().astype(np.int32).astype(np.int64)

    def uint32(self) -> Numbers:
        return self.varint() & 0xFFFFFFFF


class Fields:
    """Every field of some messages: whose it is, its tag, and where its value lies."""

    def __init__(self, messages: Spans, known: Collection[int]) -> None:
        data, self._count = messages.data, len(messages)
        owners, at, stop = np.arange(len(messages)), messages.starts, messages.ends
        steps = [(owners[:0], at[:0], at[:0], at[:0])]
        room = MAX_FIELDS_IN_ALL
        while len(going := np.flatnonzero(at < stop)):
            if len(going) < len(at):
                owners, at, stop = owners[going], at[going], stop[going]
            tags, start = _varints(data, at, True)
            wire_types = tags & 7
            is_sized = wire_types == SIZED
            number, after = _varints(data, start, wire_types & 5 == 0)  # Also for VARINT.
            start = np.where(is_sized, after, start)
            at = after + np.where(is_sized, number, _FIXED_BYTES[wire_types])
            room -= len(at)
            if len(steps) > MAX_FIELDS or room < 0 or np.any((at > stop) | (at < start)):
                raise Irregular
            steps.append((owners, tags, start, at))
        self.owners, self.tags, starts, ends = map(np.concatenate, zip(*steps, strict=True))
        self.values = Spans(data, starts, ends)
        is_known = np.zeros(max(known) + 2, bool)
        is_known[list(known)] = True
        if not is_known.take(self.tags, mode="clip").all():
            raise Irregular

    def every(self, wanted: int) -> tuple[Numbers, Spans]:
        """The values of a repeated field, and whose each is."""
        places = np.flatnonzero(self.tags == wanted)
        return self.owners[places], self.values[places]

    def one(self, wanted: int) -> Spans:
        """A value for each message, which is empty where the message lacks the field."""
        owners, values = self.every(wanted)
        starts, ends = np.zeros((2, self._count), np.int64)
        starts[owners], ends[owners] = values.starts, values.ends
        if np.count_nonzero(ends) < len(owners):  # Some message has it twice.
            raise Irregular
        return Spans(values.data, starts, ends)


def _varints(
    data: NDArray[np.uint8], at: Numbers, where: NDArray[np.bool_] | bool
) -> tuple[Numbers, Numbers]:
    """The numbers, and where each ends. Outside `where` there is a 0 that takes no room."""
    first = data[at] * where
    numbers, ends = first.astype(np.int64), at + where
    longer = np.flatnonzero(first > 0x7F)
    numbers[longer] &= 0x7F
    for place in range(1, _MAX_VARINT_BYTES):
        if not len(longer):
            return numbers, ends
        byte = data[ends[longer]].astype(np.int64)
        numbers[longer] |= (byte & 0x7F) << 7 * place
        ends[longer] += 1
        longer = longer[byte > 0x7F]
    if len(longer):
        raise Irregular
    return numbers, ends
