"""What a protocol's decoder makes of a request: a JSON object for each event, or a refusal."""

from base64 import b64encode
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec

from common.errors import Kind, ServiceError
from common.events.columns import free_key, numbered
from common.events.splitter import MAX_RECORDS, MAX_REFUSED_RECORDS
from ingestor.refused import Refused

T = TypeVar("T")

Row = dict[str, Any]

# Rows repeat what a request says once, such as its labels, so they may outgrow its body this much.
MAX_GROWTH = 8
MIN_VALUE_BYTES = 32  # A shorter value takes as much memory to read, so it counts as this long.
MAX_GROUPS = 100_000  # Resources, scopes, metrics and streams. Each costs time, even if empty.
# In all of a request's lists, at any depth. Two bytes make one, which costs a hundred once parsed.
MAX_ITEMS = 1_000_000

# Senders repeat the same labels and resources in every request, so the short ones are read once.
REMEMBERED_GROUPS = 2048
REMEMBERED_BYTES = 2048

encode = msgspec.json.Encoder().encode


@dataclass(slots=True)
class Batch:
    """Each line is exactly one object, so that the write path's positions can be traced back."""

    lines: list[bytes]
    positions: Sequence[int]  # Of each line's record, counted from 1.
    originals: list[bytes] | None = None  # The records as they came, if they stood alone.
    refused: list[Refused] = field(default_factory=list)
    dated_by: str | None = None  # A key that every line has, and that holds its event's time.

    @property
    def size(self) -> int:
        return sum(map(len, self.lines))

    def parts(self, most: int) -> Iterator["Batch"]:
        """The first has all the refused records."""
        for start in range(0, len(self.lines) or 1, most):
            cut, refused = slice(start, start + most), [] if start else self.refused
            originals = self.originals and self.originals[cut]
            yield Batch(self.lines[cut], self.positions[cut], originals, refused, self.dated_by)

    def refusal(self, index: int, reason: str) -> Refused:
        """For a line that the write path would not take. It may yet be replayed."""
        record = (self.originals or self.lines)[index]
        return Refused(self.positions[index], reason, record, self.lines[index])


class Shared:
    """The members that a group of rows have in common. Nobody changes them."""

    __slots__ = ("members", "size", "taken", "weight")

    def __init__(self, members: Row, own: frozenset[str]) -> None:
        """`own` is the names that each row keeps for its own fields."""
        self.members = mend(members)
        self.taken = own.union(self.members)
        text = encode(self.members)
        self.size, self.weight = len(text), weigh(text)


class Builder:
    """Collects a batch, and stops a small body from growing into more than memory holds."""

    def __init__(self, body_limit: int) -> None:
        self.is_utf8 = True  # If not, any text in a row may be bytes instead.
        self._lines: list[bytes] = []
        self._refused: list[Refused] = []
        self._most = self._room = MAX_GROWTH * body_limit
        self._expected = self._groups = self._items = 0

    def groups(self, listed: Sequence[T]) -> Sequence[T]:
        """The groups, once they are counted. A slice of protobuf is much quicker to loop over."""
        self._groups += len(listed)
        if self._groups > MAX_GROUPS:
            raise too_many(f"{MAX_GROUPS} resources, scopes, metrics, streams or Firehose records")
        return listed[:]

    def count_items(self, count: int) -> None:
        self._items += count
        check_items(self._items)

    def expect(self, count: int, shared_bytes: int) -> None:
        """Announce rows that will each repeat something, before they are made."""
        self._expected += count
        self.charge(count * shared_bytes)
        if self._expected > MAX_RECORDS:
            raise too_many(f"{MAX_RECORDS} events")

    def charge(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise too_many(f"{self._most} bytes once every row repeats what the rows share")

    def add(self, row: Row) -> None:
        self._lines.append(encode(row if self.is_utf8 else mend(row)))

    def refuse(self, record: bytes, reason: str) -> None:
        self._refused.append(Refused(len(self._lines) + len(self._refused) + 1, reason, record))
        check_refused(len(self._refused))

    def finish(self, dated_by: str) -> Batch:
        positions: Sequence[int] = range(1, len(self._lines) + len(self._refused) + 1)
        if gaps := {each.position for each in self._refused}:
            positions = [position for position in positions if position not in gaps]
        return Batch(self._lines, positions, None, self._refused, dated_by)


def weigh(text: bytes) -> int:
    """What some JSON counts for, each time that it is repeated."""
    return max(len(text), MIN_VALUE_BYTES * text.count(b","))


def check_items(count: int) -> None:
    if count > MAX_ITEMS:
        raise too_many(f"{MAX_ITEMS} records, attributes and other items of lists")


def check_refused(count: int) -> None:
    if count > MAX_REFUSED_RECORDS:
        raise too_many(f"{MAX_REFUSED_RECORDS} records that cannot be read")


def too_many(limit: str) -> ServiceError:
    return ServiceError(Kind.TOO_LARGE, f"a request may hold {limit}; send smaller batches")


def distinct(pairs: Iterable[tuple[Any, Any]]) -> Row:
    """A key that comes again is numbered, so that every value stays."""
    row: Row = {}
    for key, value in pairs:
        row[free_key(key, row)] = value
    return row


def beside(taken: Container[str], prefix: str, members: Row) -> Row:
    """The members under their own names, or under the prefix where a name is taken."""
    row: Row = {}
    for key, value in members.items():
        row[numbered(f"{prefix}_{key}", taken, members, row) if key in taken else key] = value
    return row


def mend(row: dict[Any, Any]) -> Row:
    """Bytes that are not UTF-8 become U+FFFD, and a value's own bytes go in `<key>_base64`."""
    if {*map(type, row), *map(type, row.values())}.isdisjoint((bytes, dict)):
        return row
    pairs: list[tuple[str, object]] = []
    originals: list[tuple[str, object]] = []
    for key, value in row.items():
        name = key.decode(errors="backslashreplace") if isinstance(key, bytes) else key
        if isinstance(value, bytes):
            originals.append((f"{name}_base64", b64encode(value).decode()))
            value = value.decode(errors="replace")
        pairs.append((name, mend(value) if isinstance(value, dict) else value))
    return distinct(pairs + originals)


def text_or_bytes(data: bytes) -> str | bytes:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data
