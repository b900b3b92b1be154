"""Evaluate the rules that are due.

Every query node does. A lease spares the others the work, and if two do it all the same, only the
first result is recorded: the second began in a turn that has passed.

Rules that were slow have rounds of their own, and half the slots, so they hold up only each other.
"""

import asyncio
import logging
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial

from common.auth import Authenticator
from common.clock import LATEST, SECOND, Clock
from common.cluster.coordination import Coordinator, take_lease
from common.errors import ServiceError
from querier.alerts.evaluation.measuring import Measurer
from querier.alerts.evaluation.sharing import Round
from querier.alerts.rules import timing, transitions
from querier.alerts.rules.book import PAUSE_S, Book, in_batches
from querier.alerts.rules.draft import Draft
from querier.alerts.rules.rights import acting_for, pinned
from querier.alerts.rules.state import Entry, Shard, shard_of
from querier.alerts.rules.transitions import Outcome
from querier.query.time_range import TimeRange

log = logging.getLogger(__name__)

LEASE_S = 15  # How late a round can be if its node dies.
SLOW = 3 * SECOND
LOOKING_AHEAD = 8  # Rules that may wait for the bucket while others run. Each takes a thread.


@dataclass(frozen=True, slots=True)
class _Result:
    entry: Entry
    outcome: Outcome
    was_slow: bool

    def record(self, draft: Draft) -> bool:
        if is_recorded := transitions.record(draft, self.entry, self.outcome):
            draft.set_state(self.entry.rule.id, is_slow=self.was_slow)
        return is_recorded


class Watcher:
    def __init__(
        self,
        book: Book,
        measurer: Measurer,
        authenticator: Authenticator,
        coordinator: Coordinator,
        clock: Clock,
        queries_at_once: int,
    ) -> None:
        self._book = book
        self._measurer = measurer
        self._authenticator = authenticator
        self._coordinator = coordinator
        self._clock = clock
        self._slots = asyncio.Semaphore(queries_at_once)
        self._lanes = {
            False: asyncio.Semaphore(queries_at_once + LOOKING_AHEAD),
            True: asyncio.Semaphore(max(queries_at_once // 2, 1)),
        }

    @staticmethod
    def due(is_slow: bool, shard: Shard, now: int) -> int:
        return min((timing.attention_due(e, now) for e in _lane(shard, is_slow)), default=LATEST)

    async def round(self, is_slow: bool, number: int) -> None:
        shard, now = await self._book.read(number), self._clock()
        if self.due(is_slow, shard, now) > now:
            return
        entries = [e for e in _lane(shard, is_slow) if timing.evaluation_due(e, now) <= now]
        if not entries:
            await self._book.change(number, partial(_record, []))
            return
        first, shared = entries[0], Round()
        if not await take_lease(self._coordinator, f"alerts:{first.rule.id}:{first.turn}", LEASE_S):
            await asyncio.sleep(PAUSE_S)
            return

        async def evaluate(entry: Entry) -> _Result:
            async with self._lanes[is_slow]:
                as_of = timing.evaluated_as_of(entry, self._clock() if is_slow else now)
                span = entry.rule.definition.window.span(as_of)
                await self._measurer.within(shared).look_ahead(entry.rule.source, span)
                async with self._slots:
                    return await self._evaluate(entry, self._measurer.within(shared), span)

        async with aclosing(in_batches(map(evaluate, entries))) as batches:
            async for results in batches:
                await self._book.change(number, partial(_record, results))

    async def evaluate_now(self, entry: Entry) -> bool:
        """False if another evaluation or an edit came first."""
        span = entry.rule.definition.window.span(self._clock())
        result = await self._evaluate(entry, self._measurer, span)
        return await self._book.change(shard_of(entry.rule.id), result.record)

    async def _evaluate(self, entry: Entry, measurer: Measurer, span: TimeRange) -> _Result:
        rule, known = entry.rule, (group.key for group in transitions.followed(entry))
        began = self._clock()
        outcome: Outcome
        try:
            owner = acting_for(rule.owner, rule.source.streams, self._authenticator)
            with pinned():
                outcome = await measurer.measure(owner, rule.definition, rule.source, span, known)
        except ServiceError as error:
            outcome = str(error)
        except Exception:
            log.exception("cannot evaluate rule %s", rule.id)
            outcome = "an internal error; the query node's log has more"
        return _Result(entry, outcome, self._clock() - began > SLOW)


def _lane(shard: Shard, is_slow: bool) -> list[Entry]:
    return [entry for entry in shard.entries.values() if entry.state.is_slow == is_slow]


def _record(results: list[_Result], draft: Draft) -> None:
    for result in results:
        result.record(draft)
    for rule_id in draft.entries:
        transitions.announce(draft, rule_id)
