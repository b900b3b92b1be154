"""Saved objects of one kind, spread over a few registers by their keys.

A change rewrites one register, and a listing makes one conditional read of each. Every read asks
the bucket, so all nodes see a change at once.
"""

import asyncio
from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

import msgspec
import xxhash
from msgspec import Struct

from common.errors import Kind
from common.settings import MIB
from common.store.base import ObjectStore
from common.store.deployment import PREFIX
from common.store.registers import Register, Registers
from querier.placement import Full, with_new_id

T = TypeVar("T")

# Of one register. No one user can fill it.
MAX_BYTES = 16 * MIB
MAX_OWN_BYTES = 4 * MIB


class Reads(Struct, frozen=True, omit_defaults=True, gc=False):
    """What an object names. That decides who sees it."""

    streams: frozenset[str] = frozenset()
    views: frozenset[str] = frozenset()  # By their keys.
    is_unclear: bool = False  # It has SQL that does not parse, and so might name anything.

    def __or__(self, other: "Reads") -> "Reads":
        is_unclear = self.is_unclear or other.is_unclear
        return Reads(self.streams | other.streams, self.views | other.views, is_unclear)


class Item(Struct, Generic[T], frozen=True, gc=False):
    owner: str
    author: str  # The owner's name.
    created: int
    modified: int
    reads: Reads
    body: T


class Page(Register, Generic[T], frozen=True):
    items: dict[str, Item[T]]


Items = Mapping[str, Item[T]]


class Shelf(Generic[T]):
    def __init__(self, store: ObjectStore, noun: str, shape: type[Page[T]], pages: int) -> None:
        self._noun = noun
        self._registers = Registers(store, shape)
        self._paths = [f"{PREFIX}saved/{noun}s-{number}.json" for number in range(pages)]
        # A node's own writers would only make each other try again.
        self._writing = {path: asyncio.Lock() for path in self._paths}

    async def all(self) -> Items[T]:
        first, *rest = await asyncio.gather(*map(self._read, self._paths))
        return {k: item for page in (first, *rest) for k, item in page.items()} if rest else first

    async def get(self, key: str) -> Item[T] | None:
        return (await self._read(self._path(key))).get(key)

    def has_seen(self, key: str) -> bool:
        page = self._registers.last_seen(self._path(key))
        return page is not None and key in page.items

    async def add(self, item: Item[T]) -> str:
        """Its new key."""

        async def put(key: str) -> str:
            await self.put(key, lambda _: item)
            return key

        return await with_new_id(put, self._page, len(self._paths))

    async def put(self, key: str, make: Callable[[Items[T]], Item[T]]) -> Item[T]:
        """`make` is given the present items of the key's register, and may raise."""

        def changed(items: Items[T]) -> dict[str, Item[T]]:
            item = make(items)
            after = {**items, key: item}
            self._check_room(after, item.owner)
            return after

        return (await self._update(key, changed))[key]

    async def remove(self, key: str, check: Callable[[Items[T]], object]) -> None:
        def changed(items: Items[T]) -> dict[str, Item[T]]:
            check(items)
            return {other: item for other, item in items.items() if other != key}

        await self._update(key, changed)

    async def _read(self, path: str) -> Items[T]:
        page = await asyncio.to_thread(self._registers.read, path)
        return page.items if page else {}

    async def _update(self, key: str, change: Callable[[Items[T]], dict[str, Item[T]]]) -> Items[T]:
        path = self._path(key)
        async with self._writing[path]:
            written = await asyncio.to_thread(
                self._registers.update, path, lambda page: Page(change(page.items if page else {}))
            )
        return written.items

    def _path(self, key: str) -> str:
        return self._paths[self._page(key)]

    def _page(self, key: str) -> int:
        return xxhash.xxh3_64_intdigest(key.encode(errors="replace")) % len(self._paths)

    def _check_room(self, items: Items[T], owner: str) -> None:
        own = {key: item for key, item in items.items() if item.owner == owner}
        for whose, held, most in [("one user's", own, MAX_OWN_BYTES), ("all", items, MAX_BYTES)]:
            if len(msgspec.json.encode(held)) > most:
                raise Full(
                    Kind.TOO_LARGE,
                    f"{whose} {self._noun}s may take about {most * len(self._paths) // MIB} MiB; "
                    "delete some first",
                )
