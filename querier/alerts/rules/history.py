"""Each rule's past events, kept apart from its shard so that the shard stays small.

An event is born in the shard, with the change that it describes. It is copied here before it is
removed there, and its number makes a second copy a no-op.
"""

import asyncio
from dataclasses import dataclass

from msgspec.structs import replace

from common.clock import LATEST
from common.store import documents
from common.store.base import ObjectStore
from common.store.registers import Register, Registers
from querier.alerts.rules.book import PREFIX, Book
from querier.alerts.rules.draft import Draft
from querier.alerts.rules.state import Entry, Event, Shard

FILE_AT_EVENTS = 10
MAX_EVENTS = 500
RULES_AT_ONCE = 4  # Of one shard. Each takes a thread that queries may want.


class Filed(Register, frozen=True, kw_only=True):
    events: tuple[Event, ...] = ()


@dataclass(frozen=True, slots=True)
class History:
    store: ObjectStore
    book: Book

    async def events(self, entry: Entry) -> tuple[Event, ...]:
        filed = await asyncio.to_thread(documents.read, self.store, _key(entry.rule.id), Filed)
        return _with(filed, entry).events

    async def erase(self, rule_ids: list[str]) -> None:
        await asyncio.to_thread(self.store.delete, list(map(_key, rule_ids)))

    @staticmethod
    def due(shard: Shard, now: int) -> int:
        return now if _full(shard) else LATEST

    async def file(self, number: int) -> None:
        full = _full(await self.book.read(number))
        for start in range(0, len(full), RULES_AT_ONCE):
            some = full[start : start + RULES_AT_ONCE]
            await asyncio.gather(*(asyncio.to_thread(self._copy, entry) for entry in some))

        def trim(draft: Draft) -> list[str]:
            for copied in full:
                if entry := draft.entries.get(copied.rule.id):
                    later = tuple(e for e in entry.recent if e.number > copied.event_count)
                    draft.set_entry(entry.rule.id, recent=later)
            return [copied.rule.id for copied in full if copied.rule.id not in draft.entries]

        if deleted := await self.book.change(number, trim):
            await self.erase(deleted)

    def _copy(self, entry: Entry) -> None:
        Registers(self.store, Filed).update(_key(entry.rule.id), lambda old: _with(old, entry))


def _full(shard: Shard) -> list[Entry]:
    return [entry for entry in shard.entries.values() if len(entry.recent) >= FILE_AT_EVENTS]


def _with(filed: Filed | None, entry: Entry) -> Filed:
    filed = filed or Filed()
    last = filed.events[-1].number if filed.events else 0
    events = (*filed.events, *(event for event in entry.recent if event.number > last))
    return replace(filed, events=events[-MAX_EVENTS:])


def _key(rule_id: str) -> str:
    return f"{PREFIX}history/{rule_id}.json"
