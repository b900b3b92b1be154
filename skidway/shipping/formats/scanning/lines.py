"""A chunk as arrays of positions, so that each step of a parser treats all its lines at once."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from common.events.parcel import contents
from common.events.pieces import cut

Positions = NDArray[np.int64]
Mask = NDArray[np.bool_]
Bytes = NDArray[np.uint8]

BOM = b"\xef\xbb\xbf"
NEWLINE, RETURN, SPACE, QUOTE, BACKSLASH = b'\n\r "\\'

_PADDING = b"\n" * 16  # So that a parser may look a little past the end.


@dataclass(frozen=True, slots=True)
class Lines:
    raw: bytes  # Valid UTF-8, with a newline after each line.
    starts: Positions
    ends: Positions  # Without the line's CR and LF.
    offsets: Positions  # Where each starts in the chunk as it was read.

    @classmethod
    def split(cls, chunk: bytes) -> Self:
        """The lines that are not blank."""
        raw = chunk + _PADDING
        offsets, ends = starts, _ = _bounds(raw)
        if not chunk.isascii() and not _is_utf8(chunk):
            raw = raw.decode(errors="replace").encode()
            starts, ends = _bounds(raw)
        data = np.frombuffer(raw, np.uint8)
        ends = ends - (data[ends - 1] == RETURN)
        marked = np.flatnonzero(data[starts] == BOM[0])
        if len(marked):  # Files that were joined together have one in the middle.
            starts = starts.copy()
            is_mark = (data[starts[marked] + 1] == BOM[1]) & (data[starts[marked] + 2] == BOM[2])
            starts[marked[is_mark]] += len(BOM)
        return cls(raw, starts, ends, offsets).not_blank()

    @classmethod
    def of(cls, texts: pa.Array) -> Self:
        """One line for each text, whatever it holds."""
        bounds, raw = contents(pc.binary_join_element_wise(texts.fill_null(""), "", "\n"))
        starts = bounds[:-1].astype(np.int64)
        return cls(raw + _PADDING, starts, bounds[1:].astype(np.int64) - 1, starts)

    def not_blank(self) -> Self:
        data, starts, ends = self.data, self.starts, self.ends
        is_kept = ends > starts
        doubtful = np.flatnonzero(is_kept & (data[starts] <= SPACE) & (data[ends - 1] <= SPACE))
        if len(doubtful):
            is_kept[doubtful] = ~mask(pc.ascii_is_space(self.take(doubtful).whole()))
        return self.take(np.flatnonzero(is_kept))

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def data(self) -> Bytes:
        return np.frombuffer(self.raw, np.uint8)

    def take(self, rows: NDArray[np.intp]) -> Self:
        return replace(
            self, starts=self.starts[rows], ends=self.ends[rows], offsets=self.offsets[rows]
        )

    def at(self, positions: Positions) -> Bytes:
        return self.data.take(positions, mode="clip")

    def quotes(self) -> Mask:
        """For each byte, whether it is a quote that no backslash escapes."""
        is_quote: Mask = self.data == QUOTE
        if b"\\" in self.raw:
            escapes = np.frombuffer(self.raw.replace(b"\\\\", b"__"), np.uint8) == BACKSLASH
            is_quote[1:] &= ~escapes[:-1]
        return is_quote

    def whole(self) -> pa.Array:
        return self.text(self.starts, self.ends)

    def field(self, starts: Positions, ends: Positions, where: Mask) -> pa.Array:
        """The same as `text`, but a lone dash stands for no value."""
        is_dash = (ends == starts + 1) & (self.at(starts) == ord("-"))
        return self.text(starts, ends, where & ~is_dash)

    def text(self, starts: Positions, ends: Positions, where: Mask | None = None) -> pa.Array:
        """A copy of each span, or null."""
        if where is not None and not where.any():
            return pa.nulls(len(starts), pa.string())
        size, picks = len(self.raw), nullable(np.arange(len(starts), dtype=np.int32), where)
        return cut(self.raw, np.minimum(starts, size), np.minimum(ends, size), picks)


class Marks:
    """The places of one kind of byte. Past the last of them lies the end of the chunk."""

    def __init__(self, is_mark: Mask) -> None:
        """It takes over `is_mark`, which has a flag for each byte."""
        is_mark[-1] = True
        self._places = np.flatnonzero(is_mark)

    def following(self, positions: Positions, count: int) -> list[Positions]:
        """The first few at or after each position."""
        first = np.searchsorted(self._places, positions)
        return [self._places.take(first + step, mode="clip") for step in range(count)]

    def next(self, positions: Positions) -> Positions:
        return self.following(positions, 1)[0]


@dataclass(slots=True)
class Parsed:
    """What a syntax makes of each line. Where it does not parse, the columns mean nothing."""

    ok: Mask
    columns: dict[str, pa.Array] = field(default_factory=dict)


def mask(flags: pa.BooleanArray) -> Mask:
    found: Mask = flags.fill_null(False).to_numpy(zero_copy_only=False)
    return found


def nullable(values: NDArray[np.integer], where: Mask | None) -> pa.Array:
    bits = None if where is None else pa.py_buffer(np.packbits(where, bitorder="little"))
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [bits, pa.py_buffer(values)])


def _bounds(raw: bytes) -> tuple[Positions, Positions]:
    ends = np.flatnonzero(np.frombuffer(raw, np.uint8) == NEWLINE)
    return np.concatenate([[0], ends[:-1] + 1]), ends


def _is_utf8(chunk: bytes) -> bool:
    try:
        pa.array([chunk], pa.binary()).cast(pa.string())
    except pa.ArrowInvalid:
        return False
    return True
