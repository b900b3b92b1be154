"""What the bucket holds of rules.

A rule, its state and the notices that it has yet to deliver are in one register, so that one
compare-and-swap changes them together. Rules share a few such shards: a round of a thousand
evaluations then takes a few writes, and a listing a few reads.
"""

import zlib
from typing import Literal

from msgspec import Struct, field

from common.store.registers import Register
from querier.alerts.rules.definition import Definition, Number, Severity
from querier.alerts.rules.rights import Owner

SHARDS = 16
MAX_GROUPS = 1000  # That a rule follows of those that fire, and again of the others.
GROUPS_SHOWN = 20  # In a message or an event.

Labels = dict[str, str | None]
Key = tuple[str | None, ...]

NoticeKind = Literal["firing", "repeat", "resolved", "closed", "failing", "recovered", "test"]
EventKind = Literal[
    "firing",
    "resolved",
    "closed",
    "failing",
    "recovered",
    "delivered",
    "undelivered",
    "created",
    "edited",
    "enabled",
    "disabled",
    "muted",
    "unmuted",
]


class Source(Struct, frozen=True):
    """What a rule's query turned out to be, when it was saved."""

    streams: tuple[str, ...]
    value_column: int
    counts_rows: bool  # So a group that is missing from the result has the value 0.


class Rule(Struct, frozen=True):
    id: str
    definition: Definition
    source: Source
    owner: Owner
    created: int
    alertmanagers: tuple[str, ...]  # Those of its targets that forget what is not repeated.
    is_enabled: bool = True
    muted_until: int = 0

    @property
    def fires_on_silence(self) -> bool:
        return self.source.counts_rows and self.definition.threshold_config.is_met_by(0)


class Group(Struct, frozen=True, omit_defaults=True):
    labels: Labels
    value: Number | None
    firing_since: int | None = None
    silent_since: int | None = None
    is_told: bool = False  # Its firing has entered the outbox.

    @property
    def key(self) -> Key:
        return tuple(self.labels.values())


class Failure(Struct, frozen=True):
    message: str
    since: int
    is_confirmed: bool = False  # By a second evaluation.
    is_told: bool = False


class State(Struct, frozen=True, omit_defaults=True):
    evaluated_at: int | None = None
    groups: tuple[Group, ...] = ()  # From the last evaluation that worked.
    group_count: int = 0
    failure: Failure | None = None
    repeated_at: int = 0
    last_triggered_at: int | None = None
    is_slow: bool = False  # Its last evaluation was.

    @property
    def firing(self) -> list[Group]:
        return [group for group in self.groups if group.firing_since]

    @property
    def told(self) -> list[Group]:
        return [group for group in self.groups if group.is_told]

    @property
    def told_failure(self) -> Failure | None:
        return self.failure if self.failure and self.failure.is_told else None


class Event(Struct, frozen=True, omit_defaults=True):
    number: int
    at: int
    kind: EventKind
    streams: tuple[str, ...]  # The rule's at that time, which decide who may see this.
    detail: str = ""
    groups: tuple[Group, ...] = ()
    group_count: int = 0


class Entry(Struct, frozen=True):
    rule: Rule
    state: State = State()
    turn: int = 0  # Counts evaluations and edits. A result holds only for the turn it began in.
    event_count: int = 0
    recent: tuple[Event, ...] = ()  # Not yet filed in the rule's history.


class Notice(Struct, frozen=True, omit_defaults=True):
    """All that a message needs, so that it can be sent after its rule is gone."""

    kind: NoticeKind
    at: int
    rule: str
    title: str
    severity: Severity
    streams: tuple[str, ...] = ()
    condition: str = ""
    query: str = ""
    detail: str = ""
    groups: tuple[Group, ...] = ()
    group_count: int = 0
    failure: Failure | None = None


class Delivery(Struct, frozen=True, omit_defaults=True):
    id: str
    target: str
    notice: Notice
    attempts: int = 0
    not_before: int = 0
    claim: str = ""  # Of the node that is sending it, until `not_before`.
    error: str | None = None

    @property
    def lane(self) -> tuple[str, str]:
        """Deliveries of one lane go out in order, one at a time."""
        return self.notice.rule, self.target


class Shard(Register, frozen=True, kw_only=True):
    entries: dict[str, Entry] = field(default_factory=dict)
    outbox: tuple[Delivery, ...] = ()


def shard_of(rule_id: str) -> int:
    return zlib.crc32(rule_id.encode(errors="replace")) % SHARDS
