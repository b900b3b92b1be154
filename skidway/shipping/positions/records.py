"""What is remembered of a file."""

import os
import secrets
from typing import NamedTuple, Self

import xxhash
from isal.isal_zlib import crc32
from msgspec import Struct

from common.clock import MILLISECOND
from common.store.documents import Document
from skidway.shipping.formats.layout import Layout, Origin
from skidway.shipping.inputs.content import EDGE_BYTES, PIECE_BYTES, Content
from skidway.shipping.inputs.files import File, Signature

OPENING_BYTES = 64
CLOCK_LAG = 50 * MILLISECOND  # A file's times come from a clock that only ticks now and then.


class Edges(NamedTuple):
    """The first and the last bytes before an offset."""

    head: bytes
    tail: bytes

    @classmethod
    def read(cls, content: Content, offset: int) -> Self:
        size = min(offset, EDGE_BYTES)
        return cls(content.read(0, size), content.read(offset - size, size))

    def after(self, data: bytes) -> "Edges":
        head = self.head + data[: EDGE_BYTES - len(self.head)]
        return Edges(head, (self.tail + data[-EDGE_BYTES:])[-EDGE_BYTES:])


class Position(Struct, frozen=True, array_like=True):
    """An offset, with enough about what lies before it to tell if that is still there."""

    offset: int
    checksum: int  # Of every byte from the record's start.
    head: str
    tail: str

    @classmethod
    def at(cls, offset: int, checksum: int, edges: Edges) -> Self:
        return cls(offset, checksum, digest(edges.head), digest(edges.tail))

    @classmethod
    def scan(cls, content: Content, start: int, end: int) -> Self:
        """The position at `end`, or wherever the content stops short of it."""
        offset, checksum = start, 0
        while piece := content.read(offset, min(PIECE_BYTES, end - offset)):
            offset, checksum = offset + len(piece), crc32(piece, checksum)
        return cls.at(offset, checksum, Edges.read(content, offset))

    def after(self, edges: Edges, data: bytes) -> "Position":
        return self.at(self.offset + len(data), crc32(data, self.checksum), edges.after(data))

    def fits(self, edges: Edges) -> bool:
        return (self.head, self.tail) == (digest(edges.head), digest(edges.tail))


class Pending(Struct, frozen=True):
    """A batch that may have been stored, with all that it takes to make the same request again."""

    end: Position
    layout: Layout
    origin: Origin
    since: int


class Record(Document, frozen=True, kw_only=True):
    id: str
    identity: str  # Empty once that file holds something else. A member's has a `/` in it.
    name: bytes  # As it was asked for. Empty for a pipe, whose record is never saved.
    path: bytes  # Where it really was.
    opening: str  # A copy has the same, however short it is.
    first_seen: int
    start: int  # Nothing before this is sent.
    position: Position  # All before this is stored.
    pending: Pending | None = None
    seen: Signature = (0, 0)  # When it was last read.
    is_finished: bool = False  # Whether all had been sent then.
    is_copy: bool = False  # Its lines count as sent because they are another file's.
    lost_at: int | None = None

    @property
    def reach(self) -> Position:
        return self.pending.end if self.pending else self.position

    def describes(self, content: Content) -> bool:
        """Until some of it is sent, a content is known by its opening alone."""
        if not self.reach.offset:
            return self.opening == opening(content.read(0, OPENING_BYTES))
        return self.reach.fits(Edges.read(content, self.reach.offset))


def new_record(content: Content, position: Position, file: File | None, member: str = "") -> Record:
    return Record(
        id=secrets.token_hex(12),
        identity=file.identity + member if file else "",
        name=os.fsencode(file.name) if file else b"",
        path=file.path() if file else b"",
        opening=opening(content.read(0, EDGE_BYTES)),
        first_seen=file.opened - CLOCK_LAG if file else 0,
        start=position.offset,
        position=position,
    )


def opening(head: bytes) -> str:
    return digest(head[:OPENING_BYTES].partition(b"\n")[0])


def digest(data: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(data)
