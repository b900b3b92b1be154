"""Dashboards repeat their statements, so what a worker made of each is remembered.

It depends on the statement, the schemas and the views' text alone, and holds no data. Each query
looks those up afresh for its own caller, so a remembered plan neither leaks nor goes stale.
"""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from cachetools import LRUCache

from common.clock import Clock
from querier.query.messages import FindTables, Found, Needs, Noted, Noting, Plan, Stream
from querier.query.resolution import Tables
from querier.query.workers import ComingNote, Worker

REMEMBERED = 256
MAX_REMEMBERED_CHARS = 16_384


class Planned(NamedTuple):
    streams: dict[str, Stream]
    views: dict[str, str]
    outline: ComingNote | None
    plan: Plan
    needs: dict[str, Needs]


class Plans:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._found: LRUCache[str, Found] = LRUCache(2 * REMEMBERED)  # Of views too.
        self._planned: LRUCache[str, Planned] = LRUCache(REMEMBERED)

    def finder(self, worker: Worker) -> Callable[[str], Awaitable[Found]]:
        """For one statement and its views, to all of which it is the same time."""
        now = self._clock()

        async def find_tables(sql: str) -> Found:
            if known := self._found.get(sql):
                return known
            found: Found = await worker.ask(FindTables(sql, now))
            if _is_worth_keeping(found):
                self._found[sql] = found
            return found

        return find_tables

    async def plan(
        self, worker: Worker, found: Found, tables: Tables, noting: Noting | None = None
    ) -> Planned:
        streams, views = tables.streams, {name: view.sql for name, view in tables.views.items()}
        known = self._planned.get(found.sql)
        is_current = known and known.streams == streams and known.views == views
        if known and is_current and not (noting and _is_lost(known.outline)):
            return known
        plan, notes = Plan.of(found.sql, streams, views), list[ComingNote]()
        needs = await (
            worker.ask(Noted(plan, noting), notes.append) if noting else worker.ask(plan)
        )
        planned = Planned(streams, views, notes[0] if notes else None, plan, needs)
        if _is_worth_keeping(found, *tables.views.values()):
            self._planned[found.sql] = planned
        return planned


def _is_lost(outline: ComingNote | None) -> bool:
    return outline is None or (outline.done() and outline.result() is None)


def _is_worth_keeping(*statements: Found) -> bool:
    is_short = sum(len(found.sql) for found in statements) <= MAX_REMEMBERED_CHARS
    return is_short and not any(found.reads_clock for found in statements)
