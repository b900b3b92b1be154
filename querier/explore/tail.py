"""Live tail: follow each of a stream's epochs on its ingestor, from where it stood at the start.

A writer enters an epoch in the head before it takes a row, so the head names all that there is to
follow. New rows go through an ordinary query in place of the stream's own, which gives the filter
its usual meaning. Nothing is queued here: a slow reader only puts off the next fetch.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import msgspec

from common.catalog.head import Head
from common.catalog.names import no_such_stream
from common.cluster.peer import TailRequest, TailRows
from common.errors import Kind, ServiceError
from querier.cluster.peers import Peers
from querier.explore.scope import Scope
from querier.query.output import Output
from querier.query.service import Query
from querier.query.time_range import TimeRange

POLL_S = 0.2
RETRY_S = 1.0
HEARTBEAT_S = 10  # Proxies close a connection that says nothing.


class TailBody(msgspec.Struct, forbid_unknown_fields=True):
    filter: str = ""


class TailEvent(msgspec.Struct, omit_defaults=True):
    records: msgspec.Raw | msgspec.UnsetType = msgspec.UNSET
    missed: int = 0
    silent: str = ""
    error: str = ""


@dataclass(slots=True)
class _Place:
    """How far one epoch has been delivered."""

    epoch: str
    writer: str
    row: int | None  # None until its ingestor has said where the present is.
    run: str = ""
    is_active: bool = True
    fault: str = ""
    follower: asyncio.Task[None] | None = None


@dataclass(frozen=True, slots=True)
class Tail:
    scope: Scope
    peers: Peers
    timeout_s: float
    _places: dict[str, _Place] = field(default_factory=dict)

    async def begin(self) -> None:
        """Check the filter, and find the present. Every later row is delivered or accounted for."""
        await self._matching(b"")
        for epoch_id, epoch in self.scope.head.epochs.items():
            self._places[epoch_id] = _Place(epoch_id, epoch.writer, None, "", epoch.state.is_active)
        active = [place for place in self._places.values() if place.is_active]
        await asyncio.gather(*map(self._fetch, active))

    async def run(self, send: Callable[[TailEvent], Awaitable[None]]) -> None:
        """Ends only with an error, or by being cancelled."""
        catalog, name = self.scope.queries.catalog, self.scope.head.name
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._beat(send))
                while True:
                    head = await asyncio.to_thread(catalog.head, name)
                    for place in self._unfollowed(head):
                        place.follower = tasks.create_task(self._follow(place, send))
                    await asyncio.sleep(POLL_S)
        except* (ServiceError, ConnectionError) as errors:
            raise errors.exceptions[0] from None

    async def _beat(self, send: Callable[[TailEvent], Awaitable[None]]) -> None:
        while True:
            await send(TailEvent(msgspec.Raw(b"[]")))
            await asyncio.sleep(HEARTBEAT_S)

    def _unfollowed(self, head: Head) -> list[_Place]:
        if head.incarnation != self.scope.head.incarnation:
            raise no_such_stream(head.name)
        for epoch_id in head.epochs.keys() - self._places.keys():
            self._places[epoch_id] = _Place(epoch_id, head.epochs[epoch_id].writer, 0)
        due = []
        for place in list(self._places.values()):
            epoch = head.epochs.get(place.epoch)
            was_active, place.is_active = place.is_active, bool(epoch and epoch.state.is_active)
            if (was_active or place.is_active) and (not place.follower or place.follower.done()):
                due.append(place)
            if epoch is None:
                del self._places[place.epoch]
        return due

    async def _follow(self, place: _Place, send: Callable[[TailEvent], Awaitable[None]]) -> None:
        is_told = False
        if place.fault:
            await send(TailEvent(silent=place.fault))
            is_told = True
        while True:
            is_last_look, expected, run = not place.is_active, place.row, place.run
            found = await self._fetch(place)
            if found is None:
                if not is_told:
                    await send(TailEvent(silent=place.fault))
            elif run not in ("", found.run) and not is_told:
                await send(TailEvent(silent=f"ingestor {place.writer} has restarted"))
            elif expected is not None and found.start > expected:
                await send(TailEvent(missed=found.start - expected))
            is_told = found is None
            if found and found.rows and (records := await self._matching(found.rows)):
                await send(TailEvent(msgspec.Raw(b"[%b]" % records)))
            if found and found.end < found.total:
                continue
            if is_last_look:
                return
            await asyncio.sleep(POLL_S if found else RETRY_S)

    async def _fetch(self, place: _Place) -> TailRows | None:
        request = TailRequest(place.epoch, place.row)
        try:
            found = await self.peers.ingestor(place.writer).tail(self.scope.head.name, request)
        except ServiceError as error:
            place.fault = str(error)
            return None
        place.row, place.run, place.fault = found.end, found.run, ""
        return found

    async def _matching(self, rows: bytes) -> bytes:
        statement = f"SELECT * {self.scope.rows()}"
        query = Query(
            self.scope.caller, statement, TimeRange(), Output(), partial=False, only_rows=rows
        )
        try:
            async with asyncio.timeout(self.timeout_s), self.scope.queries.answer(query) as answer:
                return b",".join([piece async for piece in answer.rows])
        except TimeoutError as error:
            raise ServiceError(
                Kind.FAILED, f"filtering new rows timed out after {self.timeout_s:g} s"
            ) from error
