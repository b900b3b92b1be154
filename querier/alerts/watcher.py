"""Evaluate the rules that are due.

Every query node does. A lease spares the others the work, and if two do it all the same, only the
first result is recorded: the second began in a turn that has passed.
"""

import asyncio
import logging
from contextlib import aclosing
from functools import partial

from common.auth import Authenticator
from common.clock import LATEST, Clock
from common.cluster.coordination import Coordinator, take_lease
from common.errors import ServiceError
from querier.alerts import timing, transitions
from querier.alerts.book import PAUSE_S, Book, in_batches
from querier.alerts.draft import Draft
from querier.alerts.measuring import Incomplete, Measurer
from querier.alerts.rights import acting_for
from querier.alerts.state import Entry, Shard, shard_of
from querier.alerts.transitions import Outcome

log = logging.getLogger(__name__)

LEASE_S = 15  # How late a round can be if its node dies.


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

    @staticmethod
    def due(shard: Shard, now: int) -> int:
        return min((timing.attention_due(e, now) for e in shard.entries.values()), default=LATEST)

    async def round(self, number: int) -> None:
        shard, now = await self._book.read(number), self._clock()
        if self.due(shard, now) > now:
            return
        entries = [e for e in shard.entries.values() if timing.evaluation_due(e, now) <= now]
        if not entries:
            await self._book.change(number, partial(_record, []))
            return
        first = entries[0]
        if not await take_lease(self._coordinator, f"alerts:{first.rule.id}:{first.turn}", LEASE_S):
            await asyncio.sleep(PAUSE_S)
            return

        # An ingestor that hangs costs seconds to ask. Once a round is enough for its streams.
        incomplete: dict[tuple[str, ...], str] = {}

        async def evaluate(entry: Entry) -> tuple[Entry, Outcome]:
            async with self._slots:
                known = incomplete.get(entry.rule.source.streams)
                return entry, known or await self._outcome(entry, incomplete)

        async with aclosing(in_batches(map(evaluate, entries))) as batches:
            async for results in batches:
                await self._book.change(number, partial(_record, results))

    async def evaluate_now(self, entry: Entry) -> bool:
        """False if another evaluation or an edit came first."""
        record = partial(transitions.record, before=entry, outcome=await self._outcome(entry, {}))
        return await self._book.change(shard_of(entry.rule.id), record)

    async def _outcome(self, entry: Entry, incomplete: dict[tuple[str, ...], str]) -> Outcome:
        rule, known = entry.rule, (group.key for group in transitions.followed(entry))
        try:
            owner = acting_for(rule.owner, rule.source.streams, self._authenticator)
            return await self._measurer.measure(owner, rule.definition, rule.source, known)
        except ServiceError as error:
            if isinstance(error, Incomplete):
                incomplete[rule.source.streams] = str(error)
            return str(error)
        except Exception:
            log.exception("cannot evaluate rule %s", rule.id)
            return "an internal error; the query node's log has more"


def _record(results: list[tuple[Entry, Outcome]], draft: Draft) -> None:
    for entry, outcome in results:
        transitions.record(draft, entry, outcome)
    for rule_id in draft.entries:
        transitions.announce(draft, rule_id)
