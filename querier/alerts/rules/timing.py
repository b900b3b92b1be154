"""When a rule next needs attention.

Rules of one shard and frequency fall due together, and so share a write. The shards are spread
over the period, or over a minute of a longer one.
"""

from common.clock import LATEST, MINUTE, SECOND
from querier.alerts.rules.state import SHARDS, Entry, shard_of

RETRY_AFTER = 10 * SECOND  # A first failure, which may be no more than a restart.
REPEAT_EVERY = MINUTE

# An evaluation further in the future was dated by a wrong clock, and must not stall its rule.
MAX_CLOCK_SKEW = 5 * MINUTE


def evaluation_due(entry: Entry, now: int) -> int:
    last, failure = entry.state.evaluated_at, entry.state.failure
    if not entry.rule.is_enabled:
        return LATEST
    if last is None or last > now + MAX_CLOCK_SKEW:
        return 0
    due = _next(entry, last, entry.rule.definition.window.period)
    return min(due, last + RETRY_AFTER) if failure and not failure.is_confirmed else due


def evaluated_as_of(entry: Entry, now: int) -> int:
    """When it fell due, so that no row slips between two windows; unless that is long ago."""
    due = evaluation_due(entry, now)
    return due if 0 <= now - due < min(entry.rule.definition.window.period, MINUTE) else now


def repeat_due(entry: Entry) -> int:
    rule, state = entry.rule, entry.state
    if not rule.alertmanagers or not (state.told or state.told_failure):
        return LATEST
    return _next(entry, state.repeated_at, min(rule.definition.window.period, REPEAT_EVERY))


def attention_due(entry: Entry, now: int) -> int:
    return min(evaluation_due(entry, now), repeat_due(entry), entry.rule.muted_until or LATEST)


def _next(entry: Entry, last: int, period: int) -> int:
    phase = min(period, MINUTE) * shard_of(entry.rule.id) // SHARDS
    return last - (last - phase) % period + period
