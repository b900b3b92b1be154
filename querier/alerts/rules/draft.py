"""One change to a shard, in the making. It is made afresh each time that its write loses a race."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace
from ulid import ULID

from querier.alerts.rules.state import (
    GROUPS_SHOWN,
    Delivery,
    Event,
    EventKind,
    Failure,
    Group,
    Notice,
    NoticeKind,
    Rule,
    Shard,
)

MAX_WAITING = 50  # In one lane. A rule that flaps at a dead target must not fill the shard.
MAX_QUOTED_QUERY_CHARS = 500


class Draft:
    def __init__(self, shard: Shard, now: int) -> None:
        self._shard = shard
        self.now = now
        self.entries = dict(shard.entries)
        self.outbox = {delivery.id: delivery for delivery in shard.outbox}
        self.logged: list[tuple[Rule, EventKind]] = []

    def finished(self) -> Shard:
        return replace(self._shard, entries=self.entries, outbox=tuple(self.outbox.values()))

    def set_entry(self, rule_id: str, **changes: Any) -> None:
        self.entries[rule_id] = replace(self.entries[rule_id], **changes)

    def set_rule(self, rule_id: str, **changes: Any) -> None:
        self.set_entry(rule_id, rule=replace(self.entries[rule_id].rule, **changes))

    def set_state(self, rule_id: str, **changes: Any) -> None:
        self.set_entry(rule_id, state=replace(self.entries[rule_id].state, **changes))

    def log(
        self,
        rule_id: str,
        kind: EventKind,
        detail: str = "",
        groups: Sequence[Group] = (),
    ) -> None:
        if entry := self.entries.get(rule_id):
            number, shown = entry.event_count + 1, tuple(groups[:GROUPS_SHOWN])
            streams = entry.rule.source.streams
            event = Event(number, self.now, kind, streams, detail, shown, len(groups))
            self.set_entry(rule_id, event_count=number, recent=(*entry.recent, event))
            self.logged.append((entry.rule, kind))

    def notify(
        self,
        rule: Rule,
        kind: NoticeKind,
        groups: Sequence[Group] = (),
        failure: Failure | None = None,
        *,
        detail: str = "",
        targets: Iterable[str] | None = None,
    ) -> None:
        """Tell these targets, or else all the rule's, if there is anything to tell."""
        if not groups and not failure:
            return
        definition, window = rule.definition, rule.definition.window
        threshold = definition.threshold_config
        until = "" if window.eval_end == "now" else f", less the last {window.eval_end}"
        notice = Notice(
            kind,
            self.now,
            rule.id,
            definition.title,
            definition.severity,
            rule.source.streams,
            f"{threshold.operator} {threshold.value} over the last {window.eval_start}{until}",
            shortened(definition.query, MAX_QUOTED_QUERY_CHARS),
            detail,
            tuple(groups),
            len(groups),
            failure,
        )
        brief = replace(notice, groups=notice.groups[:GROUPS_SHOWN])
        for target in definition.targets if targets is None else targets:
            self._enqueue(
                Delivery(str(ULID()), target, notice if target in rule.alertmanagers else brief)
            )

    def _enqueue(self, delivery: Delivery) -> None:
        waiting = [other for other in self.outbox.values() if other.lane == delivery.lane]
        if any(other.notice.kind == delivery.notice.kind == "repeat" for other in waiting):
            return
        if len(waiting) >= MAX_WAITING:
            dropped = self.outbox.pop(waiting[1].id)  # The first may be on its way.
            detail = f"{dropped.notice.kind} to {dropped.target}: too many notices were waiting"
            self.log(dropped.notice.rule, "undelivered", detail)
        self.outbox[delivery.id] = delivery


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length] + "..."
