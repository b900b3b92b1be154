"""The fast way from a protocol to the write path: a group of requests straight into leaves.

It gives the leaves that the same requests would give as rows of JSON, or it gives up. It gives up
at whatever needs a decision for one record: a bad one, or two values that want the same name.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from google.protobuf.message import DecodeError

from common.catalog.schema import Type
from common.errors import ServiceError
from common.events.body import Body
from common.events.fitting import MAX_CELLS
from common.events.leaves import Flattened, Leaf, flatten
from common.events.splitter import MAX_RECORDS
from ingestor.protocols.batch import MAX_GROUPS, MAX_GROWTH, Row, Shared, encode
from ingestor.protocols.dating import PLAIN_NANOSECONDS
from ingestor.protocols.wire import Irregular, Numbers

T = TypeVar("T")

MAX_KEYS = 2000


class Columns:
    """Rows come in groups that share some members. Announce them all before adding to them."""

    def __init__(self, now: int, max_depth: int, body_bytes: int) -> None:
        self.now = now
        self.count = 0
        self.leaves: list[Leaf] = []
        self._max_depth = max_depth
        self._room = MAX_GROWTH * body_bytes
        self._shared: dict[Shared, int] = {}
        self._groups: list[int] = []
        self._sizes: list[int] = []

    def groups(self, listed: Sequence[T]) -> Sequence[T]:
        if len(self._sizes) + len(listed) > MAX_GROUPS:
            raise Irregular
        return listed[:]

    def announce(self, count: int, shared: Shared) -> None:
        self.count += count
        self._room -= max(count, 1) * shared.size
        if self._room < 0 or self.count > MAX_RECORDS:
            raise Irregular
        self._groups.append(self._shared.setdefault(shared, len(self._shared)))
        self._sizes.append(count)

    def add_shared(self) -> None:
        members = [shared.members for shared in self._shared]
        self.add_rows(members, np.repeat(self._groups, self._sizes))

    def add(self, name: str, values: pa.Array | Numbers, rows: Numbers | None = None) -> None:
        """`rows` are in order. Without them, there is a value for every row."""
        array = values if isinstance(values, pa.Array) else pa.array(values)
        if array.null_count < len(array):
            literals = None
            if array.type == pa.float64():
                literals = pa.array(encode(array.to_numpy().tolist())[1:-1].decode().split(","))
            self.leaves.append(Leaf((name,), Type.of(array.type), array, rows, literals))

    def add_set(self, name: str, values: pa.Array | Numbers) -> None:
        """Add the values that are neither zero nor empty."""
        is_text = isinstance(values, pa.Array)
        rows = np.flatnonzero(pc.binary_length(values).fill_null(0) if is_text else values)
        if len(rows):
            is_whole = len(rows) == self.count
            self.add(name, values if is_whole else values.take(rows), None if is_whole else rows)

    def add_times(self, name: str, nanoseconds: Numbers) -> None:
        if np.any((nanoseconds != 0) & (nanoseconds < PLAIN_NANOSECONDS)):
            raise Irregular
        self.add_set(name, nanoseconds)

    def add_rows(self, members: list[Row], chosen: Numbers) -> None:
        """Give each row the members that `chosen` picks for it, or none for -1."""
        events = Body(b"\n".join(map(encode, members))).events
        leaves = flatten(events, self._max_depth).leaves
        if len(events) < len(members) or len(leaves) * self.count > MAX_CELLS:
            raise Irregular
        for leaf in leaves:
            places = np.full(len(members) + 1, -1)
            places[leaf.row_numbers()] = np.arange(len(leaf.values))
            rows = np.flatnonzero(places[chosen] >= 0)
            picks = places[chosen[rows]]
            literals = None if leaf.literals is None else leaf.literals.take(picks)
            if len(rows):
                self.leaves.append(
                    Leaf(leaf.path, leaf.type, leaf.values.take(picks), rows, literals)
                )

    def add_some(self, members: dict[int, Row]) -> None:
        """Members for a few rows, by row."""
        if members:
            rows, chosen = sorted(members), np.full(self.count, -1)
            chosen[rows] = np.arange(len(rows))
            self.add_rows([members[row] for row in rows], chosen)

    def by_key(self, keys: pa.Array, rows: Numbers) -> Iterator[tuple[str, Numbers]]:
        """Each different key, with the places at which it occurs, in the order of their rows."""
        coded = keys.dictionary_encode()
        if len(coded.dictionary) > MAX_KEYS:
            raise Irregular
        names, codes = coded.dictionary.cast(pa.string()).to_pylist(), coded.indices.to_numpy()
        cells = codes.astype(np.int64) * self.count + rows
        order = np.argsort(cells, kind="stable")
        cells, unique = cells[order], set(names)
        is_taken = not all(unique.isdisjoint(shared.taken) for shared in self._shared)
        if is_taken or np.any(cells[1:] == cells[:-1]):
            raise Irregular
        bounds = np.searchsorted(cells, np.arange(len(names) + 1) * self.count).tolist()
        for name, (start, end) in zip(names, pairwise(bounds), strict=True):
            yield name, order[start:end]


def names_of(numbers: Numbers, names: dict[int, str]) -> pa.Array:
    """Null for a number that has no name."""
    places = pc.index_in(numbers, pa.array(names.keys(), pa.int64()))
    return pa.array(names.values(), pa.string()).take(places)


@dataclass(frozen=True, slots=True, eq=False)
class ColumnReader:
    """`gather` announces one body's rows and collects its records, and `fill` reads them all."""

    gather: Callable[[bytes, Columns, list[Any]], None]
    fill: Callable[[list[Any], Columns], None]

    def __call__(
        self, bodies: list[bytes], now: int, max_depth: int
    ) -> tuple[Flattened, list[int]] | None:
        columns, ends = Columns(now, max_depth, sum(map(len, bodies))), [0]
        records: list[Any] = []
        try:
            for body in bodies:
                self.gather(body, columns, records)
                ends.append(columns.count)
            if not records:
                return None
            self.fill(records, columns)
            columns.add_shared()
        except (Irregular, ServiceError, DecodeError, ValueError, RecursionError):
            return None
        # A column takes the type of its first value.
        columns.leaves.sort(key=lambda leaf: 0 if leaf.rows is None else leaf.rows[0])
        return Flattened(columns.count, columns.leaves, {}), np.diff(ends).tolist()
