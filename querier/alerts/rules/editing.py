"""What people's changes do to a rule's state. No target is left with an alert that never ends."""

from collections.abc import Iterable

from msgspec.structs import replace

from common.clock import LATEST, rfc3339
from common.errors import Kind
from querier.alerts.rules.draft import Draft
from querier.alerts.rules.state import SHARDS, Entry, Rule, State
from querier.alerts.rules.transitions import announce
from querier.placement import Full

MAX_RULES_IN_SHARD = 1000


def create(draft: Draft, rule: Rule) -> None:
    if len(draft.entries) >= MAX_RULES_IN_SHARD:
        raise Full(Kind.INVALID, f"there may be {SHARDS * MAX_RULES_IN_SHARD} rules; delete some")
    draft.entries[rule.id] = Entry(rule)
    draft.log(rule.id, "created", f"by {rule.owner.name}")


def asks_anew(old: Rule, new: Rule) -> bool:
    return (old.definition.query, old.source) != (new.definition.query, new.source)


def edit(draft: Draft, entry: Entry, rule: Rule, editor: str) -> None:
    old, new, state = entry.rule.definition, rule.definition, entry.state
    why = "the rule was edited"
    if asks_anew(entry.rule, rule):
        _reset(draft, entry, why)
    elif (old.title, old.severity) != (new.title, new.severity):  # They name it to its targets.
        _close(draft, entry, why)
        groups = tuple(replace(group, is_told=False) for group in state.groups)
        failure = state.failure and replace(state.failure, is_told=False)
        draft.set_state(rule.id, groups=groups, failure=failure)
    else:
        _close(draft, entry, why, set(old.targets) - set(new.targets))
        added = set(new.targets) - set(old.targets)
        draft.notify(rule, "firing", state.told, targets=added)
        draft.notify(rule, "failing", failure=state.told_failure, targets=added)
    draft.set_entry(rule.id, rule=rule, turn=entry.turn + 1)
    draft.set_state(rule.id, evaluated_at=None)
    draft.log(rule.id, "edited", f"by {editor}")


def switch(draft: Draft, entry: Entry, is_enabled: bool, editor: str) -> None:
    if entry.rule.is_enabled != is_enabled:
        _reset(draft, entry, "the rule was disabled")
        draft.set_rule(entry.rule.id, is_enabled=is_enabled)
        draft.log(entry.rule.id, "enabled" if is_enabled else "disabled", f"by {editor}")


def mute(draft: Draft, entry: Entry, until: int, editor: str) -> None:
    """Until 0 is to unmute."""
    if entry.rule.muted_until != until:
        end = f" until {rfc3339(until)}" if 0 < until < LATEST else ""
        draft.set_rule(entry.rule.id, muted_until=until)
        draft.log(entry.rule.id, "muted" if until else "unmuted", f"by {editor}{end}")
        announce(draft, entry.rule.id)


def delete(draft: Draft, entry: Entry) -> None:
    _close(draft, entry, "the rule was deleted")
    del draft.entries[entry.rule.id]


def _reset(draft: Draft, entry: Entry, why: str) -> None:
    _close(draft, entry, why)
    if firing := entry.state.firing:
        draft.log(entry.rule.id, "closed", why, firing)
    state = State(last_triggered_at=entry.state.last_triggered_at)
    draft.set_entry(entry.rule.id, state=state, turn=entry.turn + 1)


def _close(draft: Draft, entry: Entry, why: str, targets: Iterable[str] | None = None) -> None:
    state = entry.state
    draft.notify(entry.rule, "closed", state.told, state.told_failure, detail=why, targets=targets)
