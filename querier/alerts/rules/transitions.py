"""How a rule's state follows its evaluations, and what its targets are told.

A group is told to fire once, and only one that was told is told to have ended. Muting holds back
the beginnings: what still fires when it ends is told then. A failed evaluation changes no group.
"""

from msgspec.structs import replace

from common.clock import DAY
from querier.alerts.evaluation.sifting import Sifted
from querier.alerts.rules import timing
from querier.alerts.rules.draft import Draft, shortened
from querier.alerts.rules.state import GROUPS_SHOWN, MAX_GROUPS, Entry, Failure, Group, Key

FORGET_SILENT_AFTER = DAY  # Or a host that was retired would fire for ever.
MAX_ERROR_CHARS = 500

Outcome = Sifted | str  # Or why there is none.


def followed(entry: Entry) -> list[Group]:
    """The groups whose next value matters, whatever it is."""
    return list(entry.state.groups) if entry.rule.fires_on_silence else entry.state.firing


def record(draft: Draft, before: Entry, outcome: Outcome) -> bool:
    """False if the rule has been evaluated or changed since `before`, which makes this stale."""
    entry = draft.entries.get(before.rule.id)
    if entry is None or entry.turn != before.turn:
        return False
    draft.set_entry(entry.rule.id, turn=entry.turn + 1)
    draft.set_state(entry.rule.id, evaluated_at=draft.now)
    if isinstance(outcome, str):
        _fail(draft, entry, shortened(outcome, MAX_ERROR_CHARS))
    else:
        _succeed(draft, entry, outcome)
    announce(draft, entry.rule.id)
    return True


def announce(draft: Draft, rule_id: str) -> None:
    """Tell the targets what they have yet to hear, and Alertmanagers what they would forget."""
    entry = draft.entries[rule_id]
    rule, state = entry.rule, entry.state
    if timing.repeat_due(entry) <= draft.now:
        draft.notify(rule, "repeat", state.told, state.told_failure, targets=rule.alertmanagers)
        draft.set_state(rule_id, repeated_at=draft.now)
    if rule.muted_until > draft.now:
        return
    if rule.muted_until:
        draft.set_rule(rule_id, muted_until=0)
        draft.log(rule_id, "unmuted")
    if untold := [group for group in state.firing if not group.is_told]:
        draft.notify(rule, "firing", untold)
        groups = tuple(replace(group, is_told=bool(group.firing_since)) for group in state.groups)
        draft.set_state(rule_id, groups=groups, repeated_at=draft.now)
    if state.failure and state.failure.is_confirmed and not state.failure.is_told:
        draft.notify(rule, "failing", failure=state.failure)
        failure = replace(state.failure, is_told=True)
        draft.set_state(rule_id, failure=failure, repeated_at=draft.now)


def _fail(draft: Draft, entry: Entry, message: str) -> None:
    if earlier := entry.state.failure:
        draft.set_state(entry.rule.id, failure=replace(earlier, message=message, is_confirmed=True))
    else:
        draft.set_state(entry.rule.id, failure=Failure(message, draft.now))
        draft.log(entry.rule.id, "failing", message)


def _succeed(draft: Draft, entry: Entry, sifted: Sifted) -> None:
    rule, now = entry.rule, draft.now
    if entry.state.failure:
        draft.log(rule.id, "recovered")
        draft.notify(rule, "recovered", failure=entry.state.told_failure)

    was_firing = {group.key: group for group in entry.state.firing}
    present, forgotten = _present(entry, sifted, now)
    firing, calm = [], []
    for key, group in present.items():
        if not rule.definition.threshold_config.is_met_by(group.value):
            calm.append(group)
        elif old := was_firing.pop(key, None):
            firing.append(replace(group, firing_since=old.firing_since, is_told=old.is_told))
        else:
            firing.append(replace(group, firing_since=now))
    firing.sort(key=lambda group: group.firing_since or 0)  # So the new ones are left out.
    del firing[MAX_GROUPS:]
    del calm[MAX_GROUPS if rule.fires_on_silence else GROUPS_SHOWN :]
    draft.set_state(rule.id, groups=(*firing, *calm), group_count=sifted.group_count, failure=None)

    if closed := [was_firing.pop(key) for key in forgotten if key in was_firing]:
        why = "silent for a day, and no longer watched"
        draft.log(rule.id, "closed", why, closed)
        draft.notify(rule, "closed", [group for group in closed if group.is_told], detail=why)
    if resolved := [
        replace(old, value=present[key].value if key in present else None)
        for key, old in was_firing.items()
    ]:
        draft.log(rule.id, "resolved", groups=resolved)
        draft.notify(rule, "resolved", [group for group in resolved if group.is_told])
    if begun := [group for group in firing if group.firing_since == now]:
        draft.log(rule.id, "firing", groups=begun)
        draft.set_state(rule.id, last_triggered_at=now)


def _present(entry: Entry, sifted: Sifted, now: int) -> tuple[dict[Key, Group], list[Key]]:
    """The groups with their values, the followed ones first; and those silent for too long."""
    read = {(group := Group(r.labels, r.value)).key: group for r in sifted.readings}
    present, forgotten = {}, []
    for old in followed(entry):
        if old.key in read:
            present[old.key] = read[old.key]
        elif entry.rule.source.counts_rows:
            since = old.silent_since or now
            if now - since > FORGET_SILENT_AFTER:
                forgotten.append(old.key)
            else:
                present[old.key] = Group(old.labels, 0, silent_since=since)
    return present | read, forgotten
