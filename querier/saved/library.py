"""Saved queries or dashboards, as one caller may see and change them."""

from collections.abc import Callable
from typing import Any

from common.auth import Caller
from common.clock import Clock
from querier.saved.documents import PAGES, Fields, Parsed
from querier.saved.inspection import Inspector
from querier.saved.shelf import Item, Items, Page, Reads, Shelf
from querier.saved.sight import revised

Saved = Item[Fields]
Content = tuple[Reads, Fields]


class Library:
    def __init__(self, noun: str, inspector: Inspector, clock: Clock) -> None:
        self._noun = noun
        self._shelf = Shelf(inspector.queries.catalog.store, noun, Page[Fields], PAGES)
        self._inspector = inspector
        self._clock = clock

    async def all(self, caller: Caller) -> list[tuple[str, Saved]]:
        """The last changed first."""
        sight = await self._inspector.sight(caller)
        seen = [(key, item) for key, item in (await self._shelf.all()).items() if sight.sees(item)]
        return sorted(seen, key=lambda entry: -entry[1].modified)

    async def get(self, caller: Caller, key: str) -> Saved:
        sight = await self._inspector.sight(caller)
        return sight.seen(self._noun, key, await self._shelf.get(key))

    async def reads(self, caller: Caller, parsed: Parsed[Any]) -> Reads:
        return await self._inspector.reads(caller, parsed.names, parsed.statements)

    async def create(self, caller: Caller, content: Content) -> tuple[str, Saved]:
        saved = revised(None, caller, self._clock(), *content)
        return await self._shelf.add(saved), saved

    async def change(self, caller: Caller, key: str, change: Callable[[Saved], Content]) -> Saved:
        sight = await self._inspector.sight(caller)

        def changed(items: Items[Fields]) -> Saved:
            old = sight.changeable(self._noun, key, items.get(key))
            return revised(old, caller, self._clock(), *change(old))

        return await self._shelf.put(key, changed)

    async def delete(self, caller: Caller, key: str) -> None:
        sight = await self._inspector.sight(caller)
        await self._shelf.remove(
            key, lambda items: sight.changeable(self._noun, key, items.get(key))
        )
