"""Decode the requests that arrived together for one stream.

A table leaves here only after the stream's head has every column of it, with its type.

Three readers give the same leaves, and each passes on what it cannot take. Arrow's reads a known,
regular shape. The scanner reads any shape. The exact reader finds and names bad records.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from operator import mul

import numpy as np
import pyarrow as pa

from common.catalog.head import Head
from common.catalog.schema import METADATA, RECEIVED, TAGS, Type
from common.clock import MILLISECOND
from common.errors import Kind, ServiceError
from common.events.body import Body
from common.events.columns import Columns
from common.events.fitting import Fitted
from common.events.leaves import Flattened, flatten
from ingestor.decoding.agreement import Agreement
from ingestor.decoding.columnar import ColumnarReader
from ingestor.decoding.exact import read_exactly
from ingestor.decoding.scanner import scan
from ingestor.decoding.shape import Unfamiliar
from ingestor.submission import GroupReader, JsonReader, Outcome, Submission

# When a group has a bad record, a body of this size is worth a fast try of its own. Smaller
# ones cost less to read exactly, all together.
LARGE_BODY_BYTES = 16_384

# Rows times columns in a table of several requests. Arrow spends up to 8 bytes on each.
MAX_GROUP_CELLS = 6_000_000

MAX_LABEL_CHARS = 50_000_000  # Tags or metadata, times the rows that repeat them.


@dataclass(frozen=True, slots=True)
class Decoded:
    """The rows of some of the group's requests, and the outcome of each, by place in the group."""

    outcomes: dict[int, Outcome | ServiceError]
    table: pa.Table | None = None


class _TooWide(Exception):
    def __init__(self, cells: int) -> None:
        self.cells = cells


class Decoder:
    """Serves one incarnation of a stream, one group at a time."""

    def __init__(self, agreement: Agreement, max_depth: int) -> None:
        self._agreement = agreement
        self._max_depth = max_depth
        self._columnar = ColumnarReader()

    def decode(self, head: Head, group: list[Submission], received: int) -> Iterator[Decoded]:
        work = _Work(head, received, dict(enumerate(group)))
        for reader in dict.fromkeys(item.reader for item in group if item.reader):
            yield self._read_with(reader, work)
        for place, item in work.group.items():
            if item.unpack:
                yield self._unpack(item.unpack, work, place)
        if places := [at for at, item in work.group.items() if not (item.reader or item.unpack)]:
            yield from self._read(work, places)

    def _read(self, work: "_Work", places: list[int]) -> Iterator[Decoded]:
        try:
            yield self._read_by_column(work, places)
            return
        except _TooWide as wide:
            step = max(len(places) * MAX_GROUP_CELLS // wide.cells, 1)
            parts = [places[start : start + step] for start in range(0, len(places), step)]
            by_row = []
        except (Unfamiliar, ServiceError):
            is_large = {place: len(work.group[place].body) >= LARGE_BODY_BYTES for place in places}
            by_row = [place for place in places if len(places) == 1 or not is_large[place]]
            parts = [[place] for place in places if len(places) > 1 and is_large[place]]
        if by_row:
            yield from self._read_by_row(work, by_row)
        for part in parts:
            yield from self._read(work, part)

    def _read_by_column(self, work: "_Work", places: list[int]) -> Decoded:
        events, counts = self._scan([work.group[place].body for place in places])
        if len(places) > 1 and (cells := events.count * len(events.leaves)) > MAX_GROUP_CELLS:
            raise _TooWide(cells)
        fitted = self._agree(work, events)
        if fitted.refused:
            raise Unfamiliar  # Only the exact reader knows where each record lies.
        if events.keys:
            self._columnar.learn(events, Columns(fitted.schema, 0))
        return work.finish(dict(zip(places, map(Outcome, counts), strict=True)), fitted)

    def _scan(self, bodies: list[bytes]) -> tuple[Flattened, list[int]]:
        try:
            return self._columnar.read(bodies)
        except Unfamiliar:
            return scan(bodies, self._max_depth)

    def _unpack(
        self, unpack: Callable[[JsonReader], Flattened], work: "_Work", place: int
    ) -> Decoded:
        """If this fails, the request comes back as JSON."""
        inside = Flattened(0, [], {})

        def read_json(text: bytes) -> Flattened:
            nonlocal inside
            try:
                inside = self._scan([text])[0]
            except Unfamiliar:
                inside = read_exactly(text, self._max_depth)
            return inside

        with suppress(ServiceError):
            events = unpack(read_json)
            if not (fitted := self._agree(work, events)).refused:
                if inside.keys:
                    self._columnar.learn(inside, Columns(fitted.schema, 0))
                return work.finish({place: Outcome(events.count)}, fitted)
        return Decoded({place: Outcome(0)})

    def _read_with(self, reader: GroupReader, work: "_Work") -> Decoded:
        """Read the requests of another protocol. If that fails, they come back as JSON."""
        places = [place for place, item in work.group.items() if item.reader is reader]
        bodies = [work.group[place].body for place in places]
        with suppress(ServiceError):
            read = reader(bodies, work.received, self._max_depth)
            if read and not (fitted := self._agree(work, read[0])).refused:
                return work.finish(dict(zip(places, map(Outcome, read[1]), strict=True)), fitted)
        return Decoded(dict.fromkeys(places, Outcome(0)))

    def _read_by_row(self, work: "_Work", places: list[int]) -> Iterator[Decoded]:
        try:
            yield self._read_exactly(work, places)
        except ServiceError as error:
            if len(places) == 1 or error.kind is Kind.UNAVAILABLE:
                yield Decoded(dict.fromkeys(places, error))
            else:  # The limits are per request, and one request must not fail the others.
                yield from self._read_by_row(work, places[: len(places) // 2])
                yield from self._read_by_row(work, places[len(places) // 2 :])

    def _read_exactly(self, work: "_Work", places: list[int]) -> Decoded:
        bodies = {place: Body(work.group[place].body) for place in places}
        while True:
            rows = [event for body in bodies.values() for event in body.events]
            events = flatten(rows, self._max_depth)
            fitted = self._agree(work, events)
            if not fitted.refused:
                break
            first = 0
            for body in bodies.values():
                reasons = [fitted.refused.get(first + row) for row in range(len(body.events))]
                body.refuse({row: reason for row, reason in enumerate(reasons) if reason})
                first += len(reasons)
        self._columnar.learn(events, Columns(fitted.schema, 0))
        outcomes = {place: Outcome(len(b.events), b.refusals()) for place, b in bodies.items()}
        return work.finish(outcomes, fitted)

    def _agree(self, work: "_Work", events: Flattened) -> Fitted:
        return self._agreement.fit(events, work.head, work.received)


@dataclass(frozen=True, slots=True)
class _Work:
    head: Head
    received: int
    group: dict[int, Submission]

    def finish(self, outcomes: dict[int, Outcome], fitted: Fitted) -> Decoded:
        """Add the server's own columns."""
        counts = [outcome.accepted for outcome in outcomes.values()]
        if not any(counts):
            return Decoded(dict(outcomes))
        submissions = [self.group[place] for place in outcomes]
        received = pa.scalar(self.received // MILLISECOND, Type.TIME_MS.arrow)
        own = {
            RECEIVED: pa.repeat(received, sum(counts)),
            TAGS: _per_row([submission.tags for submission in submissions], counts),
            METADATA: _per_row([submission.metadata for submission in submissions], counts),
        }
        return Decoded(dict(outcomes), pa.table(own | fitted.columns))


def _per_row(texts: list[str], counts: list[int]) -> pa.Array:
    if sum(map(mul, map(len, texts), counts)) > MAX_LABEL_CHARS:
        raise ServiceError(
            Kind.TOO_LARGE,
            f"X-P-Tag-* or X-P-Meta-* headers, repeated on every event, come to over "
            f"{MAX_LABEL_CHARS} characters; send smaller batches",
        )
    if len(set(texts)) == 1:
        return pa.repeat(pa.scalar(texts[0], pa.string()), sum(counts))
    return pa.array(texts, pa.string()).take(np.repeat(np.arange(len(texts)), counts))
