"""The life of a delivery: claimed by one node, sent, and then struck off or put back.

A claim outlasts the request that it is for. So a notice goes out twice only if its target took it
and we cannot know: the reply was lost or was an error, or the node could not strike it off in time.
"""

from collections import Counter
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from common.clock import DAY, HOUR, LATEST, MINUTE, SECOND
from querier.alerts.notices.sending import TIMEOUT_S, Problem
from querier.alerts.notices.targets import Target
from querier.alerts.rules.draft import Draft
from querier.alerts.rules.state import Delivery, Shard

CLAIM = 3 * TIMEOUT_S * SECOND
MAX_PAUSE = 5 * MINUTE
MAX_RETRY_AFTER = HOUR
GIVE_UP_AFTER = DAY
AT_ONCE_TO_A_TARGET = 8  # From one shard.


def due(shard: Shard, now: int) -> int:
    return min((delivery.not_before for delivery in _firsts(shard.outbox)), default=LATEST)


def claim(token: str, draft: Draft) -> list[Delivery]:
    claimed, counts = [], Counter[str]()
    for waiting in _firsts(draft.outbox.values()):
        if waiting.not_before <= draft.now and counts[waiting.target] < AT_ONCE_TO_A_TARGET:
            counts[waiting.target] += 1
            draft.outbox[waiting.id] = taken = replace(
                waiting, attempts=waiting.attempts + 1, not_before=draft.now + CLAIM, claim=token
            )
            claimed.append(taken)
    return claimed


def settle(
    results: list[tuple[Delivery, Problem | None]], targets: Mapping[str, Target], draft: Draft
) -> None:
    for sent, problem in results:
        current, notice = draft.outbox.get(sent.id), sent.notice
        if current is None or (problem and current.claim != sent.claim):
            continue
        is_repeat = notice.kind == "repeat"  # The next one is its retry.
        if problem and not (problem.is_final or is_repeat or draft.now > notice.at + GIVE_UP_AFTER):
            pause = min(SECOND << min(sent.attempts - 1, 20), MAX_PAUSE)
            retry_at = draft.now + max(pause, min(problem.retry_after, MAX_RETRY_AFTER))
            draft.outbox[sent.id] = replace(
                current, not_before=retry_at, claim="", error=problem.message
            )
            continue
        del draft.outbox[sent.id]
        what = f"{notice.kind} to {targets[sent.target].name if sent.target in targets else '?'}"
        if problem and not is_repeat:
            draft.log(notice.rule, "undelivered", f"{what}: {problem.message}")
        elif not is_repeat:
            draft.log(notice.rule, "delivered", what)


def _firsts(outbox: Iterable[Delivery]) -> list[Delivery]:
    """The oldest of each lane."""
    firsts: dict[tuple[str, str], Delivery] = {}
    for delivery in outbox:
        firsts.setdefault(delivery.lane, delivery)
    return list(firsts.values())
