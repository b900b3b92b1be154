"""Views: named SELECTs. All are in one register, so that no two changes can make a cycle."""

import re
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct

from common.catalog.names import INTERNAL, MAX_NAME_CHARS, is_stream_name
from common.errors import Kind, ServiceError, excerpt
from common.store.base import ObjectStore
from querier.saved.shelf import Items, Page, Shelf

MAX_DEPTH = 16

# DataFusion looks for a table of each of these names too, and is content to find none.
TABLE_FUNCTIONS = frozenset({"range", "generate_series"})

_SELECT = re.compile(r"(?:[\s(]|--[^\n]*|/\*.*?\*/)*+(?:select|with|from|values)\b", re.I | re.S)


class Definition(Struct, frozen=True, gc=False):
    name: str
    query: str
    description: str


Views = Shelf[Definition]


def open_views(store: ObjectStore) -> Views:
    return Shelf(store, "view", Page[Definition], pages=1)


def view_key(name: str) -> str:
    """A view is found by its name in any letter case."""
    return name.lower()


def check_definition(view: Definition) -> None:
    key = view_key(view.name)
    if (
        not is_stream_name(view.name)
        or not is_stream_name(key)
        or key in INTERNAL | TABLE_FUNCTIONS
    ):
        raise ServiceError(
            Kind.INVALID,
            f"{excerpt(view.name)} cannot name a view; use 1 to {MAX_NAME_CHARS} ASCII letters, "
            "digits, '-' and '_', and not a word of SQL or a name of the server's own",
        )
    if not _SELECT.match(view.query):
        raise ServiceError(Kind.INVALID, "query: a view must be one SELECT")


def check_nesting(views: Items[Definition]) -> None:
    below = {key: view.reads.views for key, view in views.items() if view.reads.views}
    depths: dict[str, int] = {}
    for key in in_order(below):
        if key not in views:
            raise ServiceError(Kind.CONFLICT, f"query: view {key!r} was deleted just now")
        depths[key] = 1 + max((depths[other] for other in below.get(key, ())), default=0)
        if depths[key] > MAX_DEPTH:
            raise ServiceError(Kind.INVALID, f"query: views may nest up to {MAX_DEPTH} deep")


def streams_below(keys: frozenset[str], views: Items[Definition]) -> set[str]:
    streams, left, seen = set[str](), set(keys), set[str]()
    while left:
        seen.add(key := left.pop())
        if view := views.get(key):
            streams |= view.reads.streams
            left |= view.reads.views - seen
    return streams


def in_order(below: dict[str, frozenset[str]]) -> list[str]:
    """All the names, each after those that it reads."""
    try:
        return list(TopologicalSorter(below).static_order())
    except CycleError as error:
        cycle = " reads ".join(reversed(error.args[1]))
        raise ServiceError(Kind.INVALID, f"query: a view cannot read itself: {cycle}") from error
