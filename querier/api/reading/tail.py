"""POST /api/v1/logstream/{stream}/tail."""

import asyncio
from contextlib import suppress

import msgspec
from aiohttp import web

from common.auth import Action
from common.errors import Kind, ServiceError
from common.web.bodies import read_json
from common.web.guard import Guard
from common.web.routes import Route
from querier.api.reading.explore import ExploreApi
from querier.api.reading.results import LAST_WORDS_S
from querier.api.streams.logstream import ONE
from querier.cluster.peers import Peers
from querier.explore.tail import POLL_S, Tail, TailBody, TailEvent
from querier.query.output import Format

MAX_TAILS = 64  # Each asks every ingestor five times a second, and may hold a batch from each.

HEADERS = {"Content-Type": Format.NDJSON.value, "X-Accel-Buffering": "no"}


class TailApi:
    def __init__(
        self, explore: ExploreApi, peers: Peers, stopping: asyncio.Event, guard: Guard
    ) -> None:
        self._guard = guard
        self._explore = explore
        self._peers = peers
        self._stopping = stopping
        self._slots = asyncio.Semaphore(MAX_TAILS)

    def routes(self) -> list[Route]:
        return [Route("POST", f"{ONE}/tail", self.tail, requires=Action.QUERY)]

    async def tail(self, request: web.Request) -> web.StreamResponse:
        body = await read_json(request, TailBody) if request.body_exists else TailBody()
        if self._slots.locked():
            raise ServiceError(Kind.UNAVAILABLE, f"this node has {MAX_TAILS} tails open; close one")
        async with self._slots:
            explore = self._explore
            scope = await explore.scope(request, body.filter)
            tail = Tail(scope, self._peers, explore.settings.sql_timeout)
            await tail.begin()
            response = web.StreamResponse(headers=HEADERS)
            with suppress(ConnectionError, TimeoutError):
                await response.prepare(request)
                await self._deliver(tail, request, response)
        if request.transport and request.transport.get_write_buffer_size():
            request.transport.abort()  # A reader that has stalled would keep it open for ever.
        return response

    async def _deliver(
        self, tail: Tail, request: web.Request, response: web.StreamResponse
    ) -> None:
        turn = asyncio.Lock()

        async def send(event: TailEvent) -> None:
            async with turn:
                await response.write(msgspec.json.encode(event) + b"\n")

        async def check_right() -> None:
            (await self._guard.identify(request)).require(Action.QUERY, tail.scope.head.name)

        async def send_if_allowed(event: TailEvent) -> None:
            await check_right()
            await send(event)

        running = asyncio.create_task(tail.run(send_if_allowed))
        cause = "this node is shutting down"
        try:
            while request.transport and not running.done() and not self._stopping.is_set():
                await asyncio.wait([running], timeout=POLL_S)
                await check_right()
        except ServiceError as error:
            cause = str(error)
        finally:
            running.cancel()
        try:
            with suppress(asyncio.CancelledError):
                await running
        except ServiceError as error:
            cause = str(error)
        await asyncio.wait_for(send(TailEvent(error=cause)), LAST_WORDS_S)
