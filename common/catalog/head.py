"""The head: the one object of a stream that ever changes.

A deleted stream keeps its head as a tombstone, because some stores let `If-Match` pass on a
missing key. Creating the stream again gives it a new incarnation, which every segment, file and
manifest carries, so the old rows cannot come back by themselves. Until it is purged, the deleted
incarnation lies whole in the head's trash, and its writers still commit what they acknowledged.
"""

import secrets
from collections.abc import Callable
from enum import Enum
from typing import Annotated

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from common.catalog.budget import StreamBudget
from common.catalog.files import Shares, Totals, pooled, total
from common.catalog.layout import head_key
from common.catalog.names import StreamName
from common.catalog.portable import Form, Portable
from common.catalog.schema import SERVER_COLUMNS, Schema, StreamConfig
from common.clock import SECOND
from common.store.documents import Unreadable
from common.store.registers import Register

# A writer acknowledges rows on the strength of a head that it read at most this long ago. Whoever
# deletes a stream must either tell its writers, or wait this out.
HEAD_TRUST_S = 5.0


class EpochState(Enum):
    OPEN = "open"  # The writer may hold acknowledged rows that the bucket lacks: queries ask it.
    DIRECT = "direct"  # The writer commits before it acknowledges.
    FORGOTTEN = "forgotten"  # An admin said not to wait for the writer. It may yet return.
    CLOSED = "closed"  # The writer has committed its last segment.

    @property
    def is_active(self) -> bool:
        return self in (EpochState.OPEN, EpochState.DIRECT)


class Epoch(Struct, frozen=True):
    """One writer's unbroken run of segments, numbered from 1.

    A writer adds its epoch before it acknowledges a row. The epoch stays until it is closed and
    wholly folded, so a commit record of an epoch that is not in the head means nothing.
    """

    writer: str
    state: EpochState
    received_through: int  # No segment after `folded` holds a row received before this.
    folded: int = 0  # Segments up to this one are in the manifests.


class Day(Struct, frozen=True, gc=False, omit_defaults=True):
    manifest: str
    files: int
    totals: Totals
    first: int
    last: int
    is_compact: bool  # Compaction has nothing to do here until more files arrive.
    portable: Portable | None = None


class Retention(Struct, frozen=True, omit_defaults=True):
    description: str = ""
    days: int | None = None
    max_bytes: int | None = None


class Publication(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    """The stream is an Iceberg table too. Its readers have this long to finish with a snapshot."""

    keep_seconds: Annotated[int, Meta(ge=0, le=24 * 3600)] = 3600


class Removed(Struct, frozen=True):
    """What retention and deletion by filter have taken out of a stream."""

    totals: Totals = Totals()
    shares: Shares = field(default_factory=dict)

    def __add__(self, other: "Removed") -> "Removed":
        return Removed(self.totals + other.totals, pooled([self.shares, other.shares]))


class Trashed(Struct, frozen=True):
    head: "Head"
    deleted_at: int
    expires: int


class Head(Register, frozen=True):
    name: StreamName
    incarnation: str
    created: int
    config: StreamConfig
    schema: Schema
    epochs: dict[str, Epoch] = field(default_factory=dict)
    days: dict[str, Day] = field(default_factory=dict)
    # Lists of files that queries under way may still read, each with the time when it may go.
    retired: dict[str, int] = field(default_factory=dict)
    # A rewrite of files commits only in the generation that it began in.
    generation: int = 0
    deleted: bool = False
    budget: StreamBudget = field(default_factory=StreamBudget)
    retention: Retention | None = None
    published: Publication | None = None
    removed: Removed = field(default_factory=Removed)
    erased_through: int = 0  # Rows received by then may have been deleted by a filter.
    absorbed: tuple[str, ...] = ()  # Incarnations that were restored into this one.
    # These two belong to the name, and pass from each incarnation to the next.
    trash: tuple[Trashed, ...] = ()
    sweep_at: int | None = None  # Strays may hold deleted rows, and must not wait for long.

    def check_place(self, key: str) -> None:
        """A copy names the original's files: tending it would delete the files of both."""
        if key != head_key(self.name):
            raise Unreadable(f"{key} is the head of {self.name!r}; move this folder elsewhere")

    @property
    def incarnations(self) -> tuple[str, ...]:
        return self.incarnation, *self.absorbed

    @property
    def numbering(self) -> str:
        """While this stays, each column keeps its place. A restored stream's columns come first."""
        return self.incarnations[-1]

    @property
    def form(self) -> Form | None:
        """What other engines need of its files, if any do."""
        return Form(self.numbering, self.schema) if self.published else None

    @property
    def holders(self) -> list["Head"]:
        """Whatever has rows under this name: the stream, and those in its trash."""
        return [head for head in (self, *(item.head for item in self.trash)) if not head.deleted]

    @property
    def folded(self) -> Totals:
        """What its manifests list."""
        return total(day.totals for day in self.days.values())

    @property
    def manifests(self) -> list[str]:
        return [day.manifest for holder in self.holders for day in holder.days.values()]

    def keep_for(self, grace: int) -> int:
        """How long a replaced object stays, given how long our own queries need it."""
        return max(grace, self.published.keep_seconds * SECOND) if self.published else grace

    def holder_of(self, incarnation: str) -> "Head | None":
        return next((head for head in self.holders if incarnation in head.incarnations), None)

    def with_holders(self, change: Callable[["Head"], "Head"]) -> "Head":
        head = self if self.deleted else change(self)
        return replace(head, trash=tuple(replace(t, head=change(t.head)) for t in self.trash))

    def in_place_of(self, former: "Head") -> "Head":
        return replace(self, trash=former.trash, sweep_at=former.sweep_at)

    @property
    def open_writers(self) -> set[str]:
        """Those that may hold acknowledged rows which the bucket lacks."""
        return {epoch.writer for epoch in self.epochs.values() if epoch.state is EpochState.OPEN}

    def with_epoch(self, epoch_id: str, epoch: Epoch) -> "Head":
        return replace(self, epochs=self.epochs | {epoch_id: epoch})


def new_head(
    name: StreamName, now: int, config: StreamConfig | None = None, declared: Schema = ()
) -> Head:
    incarnation = secrets.token_hex(4)
    return Head(name, incarnation, now, config or StreamConfig(), SERVER_COLUMNS + declared)
