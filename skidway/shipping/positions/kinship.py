"""Whether a file that has not been seen before is a copy of one that has.

Rotation makes copies: `copytruncate` and compression both do. But logs also begin alike, so equal
bytes alone prove nothing. A copy is named as rotation names things, unless it is a long file that
was moved or packed. Unless it is just `X.gz` of `X`, it was also made after the original was first
opened. In doubt, a file is new.
"""

import os
import re
from dataclasses import dataclass

from common.clock import MINUTE
from skidway.shipping.inputs.content import EDGE_BYTES, PIECE_BYTES, Content
from skidway.shipping.inputs.files import File, neighbours, unpacked_name
from skidway.shipping.positions.records import (
    CLOCK_LAG,
    OPENING_BYTES,
    Position,
    Record,
    digest,
    opening,
)

_NUMBER_OR_DATE = rb"(\.\d+|[._-]\d[\d._T-]{7,})"


@dataclass(frozen=True, slots=True)
class Newcomer:
    file: File
    content: Content

    def is_named_after(self, record: Record) -> bool:
        """The original may have been renamed since the copy was made."""
        return any(self._is_named_after(each, record) for each in (record.path, record.name))

    def _is_named_after(self, original: bytes, record: Record) -> bool:
        folder, name = os.path.split(self.file.path())
        its_folder, its_name = os.path.split(original)
        if name == its_name or not (folder == its_folder or self._starts_like(record)):
            return False
        stem = _stem(its_name)
        if self.content is not self.file:
            return _begins_with(name, stem)
        numbered = re.escape(stem) + _NUMBER_OR_DATE + re.escape(its_name.removeprefix(stem))
        is_unpacked = unpacked_name(its_name) == name
        return is_unpacked or _begins_with(name, its_name) or bool(re.fullmatch(numbered, name))

    def may_succeed(self, record: Record) -> bool:
        """What takes the place of a deleted file is a new file, however like it."""
        path = self.file.path()
        if path == record.path or "/" in record.identity:
            return False
        has_moved = path.rpartition(b"/")[2] == record.path.rpartition(b"/")[2]
        is_packed = self.content is not self.file
        return self.is_named_after(record) or (
            (has_moved or is_packed) and self._starts_like(record)
        )

    def scan(self, record: Record) -> Position:
        return Position.scan(self.content, record.start, record.reach.offset)

    def missed_the_last_lines(self, record: Record, end: Position) -> bool:
        """Lines that are written between a copy and the emptying reach us, but not the copy."""
        return (
            record.start < end.offset < record.reach.offset
            and self.is_named_after(record)
            and 0 <= record.seen[1] - self.file.modified() <= MINUTE
            and (end.offset < EDGE_BYTES or self._starts_like(record))
        )

    def length_within(self, original: Content, record: Record) -> int | None:
        """Its length, if it is named after the original, and is the same or the start of it."""
        if not self.is_named_after(record):
            return None
        offset = 0
        while piece := self.content.read(offset, PIECE_BYTES):
            if piece != original.read(offset, len(piece)):
                return None
            offset += len(piece)
        return offset

    def _starts_like(self, record: Record) -> bool:
        is_long = record.reach.offset - record.start >= EDGE_BYTES
        return is_long and digest(self.content.read(0, EDGE_BYTES)) == record.reach.head


def may_be_copy(file: File, original: File) -> bool:
    """By a first look, which needs no record of the original."""
    return (
        file.born >= original.opened - CLOCK_LAG
        and _is_namesake(os.fsencode(file.name), os.fsencode(original.name))
        and opening(file.read(0, OPENING_BYTES)) == opening(original.read(0, OPENING_BYTES))
    )


def namesakes(path: bytes) -> list[str]:
    """The files that rotation may have made of this one."""
    return [os.fsdecode(each) for each in neighbours(path) if _is_namesake(each, path)]


def _is_namesake(path: bytes, original: bytes) -> bool:
    folder, _, name = original.rpartition(b"/")
    return _begins_with(path, folder + b"/" + _stem(name))


def _stem(name: bytes) -> bytes:
    return name[:1] + name[1:].partition(b".")[0]


def _begins_with(name: bytes, start: bytes) -> bool:
    return name.startswith(start) and name[len(start) : len(start) + 1] in b".-_"
