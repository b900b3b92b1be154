"""Which saved objects a caller sees, and which they may change.

An object's text gives away columns and values, so it is seen only by those who may query every
stream that it names, also through views. To anybody else it does not exist.
"""

from typing import TypeVar

from msgspec.structs import replace

from common.auth import Caller
from common.clock import MILLISECOND
from common.errors import Kind, ServiceError, excerpt
from querier.ownership import may_manage, may_see
from querier.saved.shelf import Item, Items, Reads
from querier.saved.views import Definition

T = TypeVar("T")


class Sight:
    def __init__(self, caller: Caller, views: Items[Definition]) -> None:
        self._caller = caller
        self._views = views
        self._sees_view: dict[str, bool] = {}

    def sees(self, item: Item[T]) -> bool:
        reads, caller = item.reads, self._caller
        is_unclear = reads.is_unclear or any(key not in self._views for key in reads.views)
        if is_unclear and not may_manage(caller, item.owner):
            return False
        return may_see(caller, reads.streams) and all(
            self._sees(key) for key in reads.views if key in self._views
        )

    def seen(self, noun: str, key: str, item: Item[T] | None) -> Item[T]:
        if item is None or not self.sees(item):
            raise ServiceError(Kind.NOT_FOUND, f"there is no {noun} {excerpt(key)}")
        return item

    def changeable(self, noun: str, key: str, item: Item[T] | None) -> Item[T]:
        item = self.seen(noun, key, item)
        if not may_manage(self._caller, item.owner):
            raise ServiceError(
                Kind.FORBIDDEN, f"{noun} {excerpt(key)} is {item.author}'s; save a copy of your own"
            )
        return item

    def _sees(self, key: str) -> bool:
        if key not in self._sees_view:
            self._sees_view[key] = self.sees(self._views[key])
        return self._sees_view[key]


def revised(old: Item[T] | None, caller: Caller, now: int, reads: Reads, body: T) -> Item[T]:
    """An object stays its first owner's, whoever changes it.

    `modified` tells its revisions apart, whatever the nodes' clocks say, and also to a client that
    keeps only milliseconds.
    """
    if old:
        return replace(old, modified=max(now, old.modified + MILLISECOND), reads=reads, body=body)
    return Item(caller.id, caller.name, now, now, reads, body)
