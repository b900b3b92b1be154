"""Rules as the API shows them."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from common.clock import LATEST, rfc3339
from querier.alerts.evaluation.sifting import Reading
from querier.alerts.rules.definition import Definition, Number
from querier.alerts.rules.state import Delivery, Entry, Event, EventKind, Group, Labels, NoticeKind
from querier.alerts.rules.timing import evaluation_due

AlertState = Literal["triggered", "not-triggered", "disabled"]


class AlertGroup(Struct, rename="camel"):
    labels: Labels
    value: Number | None
    firing: bool
    firing_since: str | None


class PendingNotice(Struct, rename="camel"):
    id: str
    target: str
    kind: NoticeKind
    at: str
    attempts: int
    error: str | None


class Alert(Definition, frozen=True, rename="camel", kw_only=True):
    version: str = "v2"
    id: str
    datasets: tuple[str, ...]
    owner: str
    state: AlertState
    notification_state: str
    created: str
    last_triggered_at: str | None
    last_evaluated_at: str | None
    next_evaluation_at: str | None
    error: str | None
    groups: list[AlertGroup]
    group_count: int
    pending: list[PendingNotice]


class AlertSummary(Struct, rename="camel", omit_defaults=True):
    id: str
    title: str
    created: str
    alert_type: str
    severity: str
    state: AlertState
    notification_state: str
    datasets: tuple[str, ...]
    firing_groups: int
    tags: tuple[str, ...] | None = None
    last_triggered_at: str | None = None
    last_evaluated_at: str | None = None
    error: str | None = None


class AlertEvent(Struct, rename="camel"):
    number: int
    at: str
    kind: EventKind
    detail: str
    groups: list[AlertGroup]
    group_count: int


class AlertPreview(Struct, rename="camel"):
    datasets: tuple[str, ...]
    firing: bool
    groups: list[Reading]
    group_count: int


def alert(entry: Entry, pending: list[Delivery], now: int) -> Alert:
    rule, state = entry.rule, entry.state
    return Alert(
        **asdict(rule.definition),
        id=rule.id,
        datasets=rule.source.streams,
        owner=rule.owner.name,
        state=state_of(entry),
        notification_state=_notification_state(entry, now),
        created=rfc3339(rule.created),
        last_triggered_at=_time(state.last_triggered_at),
        last_evaluated_at=_time(state.evaluated_at),
        next_evaluation_at=_time(max(evaluation_due(entry, now), now) if rule.is_enabled else None),
        error=state.failure.message if state.failure else None,
        groups=list(map(_group, state.groups)),
        group_count=state.group_count,
        pending=[
            PendingNotice(d.id, d.target, d.notice.kind, rfc3339(d.notice.at), d.attempts, d.error)
            for d in pending
            if d.notice.kind != "repeat"
        ],
    )


def summary(entry: Entry, now: int) -> AlertSummary:
    rule, definition, state = entry.rule, entry.rule.definition, entry.state
    return AlertSummary(
        rule.id,
        definition.title,
        rfc3339(rule.created),
        definition.alert_type,
        definition.severity.capitalize(),
        state_of(entry),
        _notification_state(entry, now),
        rule.source.streams,
        len(state.firing),
        definition.tags or None,
        _time(state.last_triggered_at),
        _time(state.evaluated_at),
        state.failure.message if state.failure else None,
    )


def event(past: Event) -> AlertEvent:
    groups = [_group(group, has_ended=past.kind != "firing") for group in past.groups]
    at = rfc3339(past.at)
    return AlertEvent(past.number, at, past.kind, past.detail, groups, past.group_count)


def state_of(entry: Entry) -> AlertState:
    if not entry.rule.is_enabled:
        return "disabled"
    return "triggered" if entry.state.firing else "not-triggered"


def _notification_state(entry: Entry, now: int) -> str:
    until = entry.rule.muted_until
    return "notify" if until <= now else "indefinite" if until == LATEST else rfc3339(until)


def _group(group: Group, has_ended: bool = False) -> AlertGroup:
    since = _time(group.firing_since)
    return AlertGroup(group.labels, group.value, bool(since) and not has_ended, since)


def _time(instant: int | None) -> str | None:
    return None if instant is None else rfc3339(instant)
