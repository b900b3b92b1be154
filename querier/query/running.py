"""The queries that this node has been asked, and has not finished."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from common.auth import Caller
from common.clock import MILLISECOND, Clock, rfc3339
from common.errors import Kind, ServiceError
from querier.query.interruption import Interruption
from querier.query.time_range import TimeRange

SHOWN_CHARS = 4096

State = Literal["waiting", "running", "sending"]


class RunningQuery(Struct, frozen=True, rename="camel"):
    id: str
    node: str
    owner: str
    user: str
    query: str
    start_time: str
    end_time: str
    state: State
    received: str
    elapsed_ms: int


@dataclass(slots=True)
class Entry:
    caller: Caller
    sql: str
    span: TimeRange
    received: int
    state: State = "waiting"
    killing: Interruption = field(default_factory=Interruption)


class Running:
    def __init__(self, node: str, clock: Clock) -> None:
        self.node = node
        self._clock = clock
        self._entries: dict[str, Entry] = {}

    @asynccontextmanager
    async def entry(self, caller: Caller, sql: str, span: TimeRange) -> AsyncIterator[Entry]:
        query_id = secrets.token_hex(8)
        entry = self._entries[query_id] = Entry(caller, sql, span, self._clock())
        try:
            async with entry.killing.allowed():
                yield entry
        finally:
            del self._entries[query_id]

    def all(self) -> list[RunningQuery]:
        now = self._clock()
        return [
            RunningQuery(
                query_id,
                self.node,
                entry.caller.id,
                entry.caller.name,
                entry.sql[:SHOWN_CHARS],
                rfc3339(entry.span.start),
                rfc3339(entry.span.end),
                entry.state,
                rfc3339(entry.received),
                (now - entry.received) // MILLISECOND,
            )
            for query_id, entry in self._entries.items()
        ]

    def kill(self, query_id: str, by: str) -> None:
        """One that has ended meanwhile is left at that. The error is not one that clients retry."""
        if entry := self._entries.get(query_id):
            entry.killing.interrupt(ServiceError(Kind.CONFLICT, f"the query was killed by {by!r}"))
