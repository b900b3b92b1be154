"""What callers do with rules. To one who may not see a rule, it does not exist."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from common.auth import Authenticator, Caller
from common.clock import Clock
from common.errors import Kind, ServiceError, excerpt
from querier.alerts.evaluation.measuring import Measurer
from querier.alerts.evaluation.sifting import Sifted
from querier.alerts.evaluation.watcher import Watcher
from querier.alerts.notices.directory import Directory
from querier.alerts.rules import editing
from querier.alerts.rules.book import Book
from querier.alerts.rules.definition import Condition, Definition
from querier.alerts.rules.draft import Draft
from querier.alerts.rules.history import History
from querier.alerts.rules.rights import Owner, acting_for
from querier.alerts.rules.state import SHARDS, Delivery, Entry, Event, Rule, Source, shard_of
from querier.ownership import may_see
from querier.placement import with_new_id

MAX_EVALUATIONS = 5  # For one request, if each loses to a scheduled one.

Standing = tuple[Entry, list[Delivery]]  # A rule, and its notices that are not yet delivered.


@dataclass(frozen=True, slots=True)
class Alerts:
    book: Book
    directory: Directory
    history: History
    measurer: Measurer
    watcher: Watcher
    authenticator: Authenticator
    clock: Clock

    async def visible(self, caller: Caller) -> list[Entry]:
        entries = await self.book.entries()
        return [entry for entry in entries if may_see(caller, entry.rule.source.streams)]

    async def get(self, caller: Caller, rule_id: str) -> Standing:
        shard = await self.book.read(shard_of(rule_id))
        return _standing(caller, Draft(shard, self.clock()), rule_id)

    async def events(self, caller: Caller, rule_id: str) -> list[Event]:
        entry, _ = await self.get(caller, rule_id)
        return [e for e in await self.history.events(entry) if may_see(caller, e.streams)]

    async def preview(self, caller: Caller, condition: Condition) -> tuple[Source, Sifted]:
        source = await self.measurer.examine(caller, condition)
        span = condition.window.span(self.clock())
        return source, await self.measurer.measure(caller, condition, source, span)

    async def create(self, caller: Caller, definition: Definition) -> Standing:
        rule = await self._rule(caller, "", definition)

        def create(rule_id: str, draft: Draft) -> Standing:
            editing.create(draft, replace(rule, id=rule_id))
            return draft.entries[rule_id], []

        async def add(rule_id: str) -> Standing:
            return await self.book.change(shard_of(rule_id), partial(create, rule_id))

        return await with_new_id(add, shard_of, SHARDS)

    async def edit(self, caller: Caller, rule_id: str, definition: Definition) -> Standing:
        await self.get(caller, rule_id)
        given = await self._rule(caller, rule_id, definition)

        def edit(draft: Draft, entry: Entry) -> None:
            old = entry.rule
            # Or what it sends there would outlast the rights of whoever chose the place.
            sends_elsewhere = not set(definition.targets) <= set(old.definition.targets)
            is_taken_over = editing.asks_anew(old, given) or sends_elsewhere or self._is_orphan(old)
            rule = replace(
                given,
                owner=given.owner if is_taken_over else old.owner,
                created=old.created,
                is_enabled=old.is_enabled,
                muted_until=old.muted_until,
            )
            editing.edit(draft, entry, rule, caller.name)

        return await self._change(caller, rule_id, edit)

    async def switch(self, caller: Caller, rule_id: str, is_enabled: bool) -> Standing:
        return await self._change(
            caller, rule_id, lambda d, entry: editing.switch(d, entry, is_enabled, caller.name)
        )

    async def mute(self, caller: Caller, rule_id: str, until: int) -> Standing:
        return await self._change(
            caller, rule_id, lambda d, entry: editing.mute(d, entry, until, caller.name)
        )

    async def delete(self, caller: Caller, rule_id: str) -> None:
        await self.book.change(
            shard_of(rule_id), lambda d: editing.delete(d, _standing(caller, d, rule_id)[0])
        )
        await self.history.erase([rule_id])

    async def evaluate(self, caller: Caller, rule_id: str) -> Standing:
        """Return once an evaluation that began after this call is recorded."""
        for _ in range(MAX_EVALUATIONS):
            entry, _ = await self.get(caller, rule_id)
            if not entry.rule.is_enabled:
                raise ServiceError(Kind.INVALID, "the rule is disabled; enable it first")
            if await self.watcher.evaluate_now(entry):
                return await self.get(caller, rule_id)
        raise ServiceError(Kind.UNAVAILABLE, "the rule is being evaluated all the time; try again")

    async def _rule(self, caller: Caller, rule_id: str, definition: Definition) -> Rule:
        source = await self.measurer.examine(caller, definition)
        targets = (await self.directory.read()).targets  # Last, as one may be deleted meanwhile.
        if unknown := [target for target in definition.targets if target not in targets]:
            raise ServiceError(Kind.INVALID, f"targets: there is no target {excerpt(unknown[0])}")
        alertmanagers = tuple(t for t in definition.targets if targets[t].type == "alertManager")
        owner = Owner(caller.id, caller.name)
        return Rule(rule_id, definition, source, owner, self.clock(), alertmanagers)

    async def _change(
        self, caller: Caller, rule_id: str, change: Callable[[Draft, Entry], None]
    ) -> Standing:
        def apply(draft: Draft) -> Standing:
            change(draft, _standing(caller, draft, rule_id)[0])
            return _standing(caller, draft, rule_id)

        return await self.book.change(shard_of(rule_id), apply)

    def _is_orphan(self, rule: Rule) -> bool:
        try:
            acting_for(rule.owner, rule.source.streams, self.authenticator)
        except ServiceError:
            return True
        return False


def _standing(caller: Caller, draft: Draft, rule_id: str) -> Standing:
    entry = draft.entries.get(rule_id)
    if entry is None or not may_see(caller, entry.rule.source.streams):
        raise ServiceError(Kind.NOT_FOUND, f"there is no alert {excerpt(rule_id)}")
    return entry, [d for d in draft.outbox.values() if d.notice.rule == rule_id]
