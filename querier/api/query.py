"""POST /api/v1/query."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator

import msgspec
from aiohttp import web
from prometheus_client import CollectorRegistry, Histogram

from common.auth import Action
from common.clock import Clock
from common.errors import Kind, ServiceError
from common.settings import MIB, Settings
from common.tasks import running
from common.web.bodies import read_json
from common.web.routes import Route
from querier.query.service import Answer, Queries, Query
from querier.query.time_range import TimeRange

log = logging.getLogger(__name__)

# A result up to this size is sent whole, so a failure on the way still gets its own status.
HELD_BYTES = 4 * MIB
HANG_UP_CHECK_S = 0.1


class QueryBody(msgspec.Struct, rename="camel"):
    query: str
    start_time: str
    end_time: str
    send_null: bool = False
    grafana_send_null: bool = msgspec.field(name="send_null", default=False)


class QueryApi:
    def __init__(
        self, queries: Queries, settings: Settings, registry: CollectorRegistry, clock: Clock
    ) -> None:
        self._queries = queries
        self._settings = settings
        self._clock = clock
        self._durations = Histogram(
            "parseable_query_execute_time", "Seconds per query", ["stream"], registry=registry
        )

    def routes(self) -> list[Route]:
        return [Route("POST", "/api/v1/query", self.query, requires=Action.QUERY)]

    async def query(self, request: web.Request) -> web.StreamResponse:
        body = await read_json(request, QueryBody)
        if not body.query.strip():
            raise ServiceError(Kind.INVALID, "the query is empty")
        query = Query(
            body.query,
            TimeRange.parse(body.start_time, body.end_time, self._clock()),
            body.send_null or body.grafana_send_null or _flag(request, "sendNull"),
            _flag(request, "partial", self._settings.query_partial),
        )
        response = web.StreamResponse()
        try:
            return await self._within_time(request, query, response)
        except (ServiceError, ConnectionError) as error:
            if isinstance(error, ServiceError) and not response.prepared:
                raise
            # The status has been sent. Only a broken connection keeps this from looking whole.
            log.warning("a result was cut off: %s", error)
            if request.transport:
                request.transport.abort()
            return response

    async def _within_time(
        self, request: web.Request, query: Query, response: web.StreamResponse
    ) -> web.StreamResponse:
        limit_s = self._settings.sql_timeout
        try:
            async with asyncio.timeout(limit_s) as limit, running(_end_on_hang_up(request, limit)):
                return await self._send(request, query, response)
        except TimeoutError as error:
            if request.transport is None:
                raise ServiceError(Kind.FAILED, "the client hung up") from error
            raise ServiceError(
                Kind.FAILED,
                f"the query timed out after {limit_s:g} s; narrow it, or raise P_SQL_TIMEOUT",
            ) from error

    async def _send(
        self, request: web.Request, query: Query, response: web.StreamResponse
    ) -> web.StreamResponse:
        started = time.monotonic()
        with_fields, as_lines = _flag(request, "fields"), _flag(request, "streaming")
        async with self._queries.answer(query) as answer:
            response.content_type = "application/x-ndjson" if as_lines else "application/json"
            response.headers["X-P-Files-Read"] = str(answer.files_read)
            response.headers["X-P-Files-Skipped"] = str(answer.files_skipped)
            if answer.silent:
                response.headers["X-P-Incomplete"] = ", ".join(answer.silent)

            async def send(data: bytearray) -> None:
                if not response.prepared:
                    response.headers["P-Time-Elapsed"] = (
                        f"{(time.monotonic() - started) * 1e3:.3f}ms"
                    )
                    await response.prepare(request)
                await response.write(data)

            held = bytearray()
            async for piece in (_lines if as_lines else _document)(answer, with_fields):
                held += piece
                if len(held) >= HELD_BYTES or (as_lines and response.prepared):
                    await send(held)
                    held = bytearray()
        if not response.prepared:
            response.content_length = len(held)
        await send(held)
        for stream in answer.streams:
            self._durations.labels(stream).observe(time.monotonic() - started)
        return response


async def _document(answer: Answer, with_fields: bool) -> AsyncIterator[bytes]:
    fields = msgspec.json.encode(answer.fields)
    yield b'{"fields":%b,"records":[' % fields if with_fields else b"["
    separator = b""
    async for rows in answer.rows:
        yield separator
        yield rows
        separator = b","
    yield b"]}" if with_fields else b"]"


async def _lines(answer: Answer, with_fields: bool) -> AsyncIterator[bytes]:
    if with_fields:
        yield msgspec.json.encode({"fields": answer.fields}) + b"\n"
    async for rows in answer.rows:
        yield b"[%b]\n" % rows


async def _end_on_hang_up(request: web.Request, limit: asyncio.Timeout) -> None:
    while request.transport is not None:  # noqa: ASYNC110
        await asyncio.sleep(HANG_UP_CHECK_S)
    if not limit.expired():
        limit.reschedule(0)


def _flag(request: web.Request, name: str, default: bool = False) -> bool:
    value = request.query.get(name, str(default)).lower()
    if value not in ("true", "false"):
        raise ServiceError(Kind.INVALID, f"?{name}= must be true or false")
    return value == "true"
