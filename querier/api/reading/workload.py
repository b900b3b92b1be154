"""/api/v1/workload: the history of queries on every query node, and advice from it."""

import asyncio
import logging
import re
from dataclasses import dataclass

import msgspec
from aiohttp import web

from common.auth import Action
from common.clock import Clock
from common.cluster.peer import PATH
from common.errors import Kind, ServiceError
from common.web.routes import CALLER, Route, json_response
from querier.api.options import flag
from querier.api.reading.results import ResultWriter
from querier.api.silence import naming_silent
from querier.cluster.queriers import OtherQueriers
from querier.query.output import Format
from querier.query.service import Queries
from querier.query.time_range import TimeRange
from querier.workload.advice import advise
from querier.workload.catalog import contents

log = logging.getLogger(__name__)

WORKLOAD = "/api/v1/workload"
OF_NODE = f"{PATH}/history"


@dataclass(frozen=True, slots=True)
class WorkloadApi:
    queries: Queries
    others: OtherQueriers
    clock: Clock

    def routes(self) -> list[Route]:
        return [
            Route("GET", f"{WORKLOAD}/history", self.history, requires=Action.MANAGE_QUERIES),
            Route("DELETE", f"{WORKLOAD}/history", self.clear, requires=Action.MANAGE_QUERIES),
            Route("GET", f"{WORKLOAD}/catalog", self.catalog, requires=Action.MANAGE_QUERIES),
            Route("GET", f"{WORKLOAD}/advice", self.advice, requires=Action.MANAGE_QUERIES),
            Route("POST", OF_NODE, self.save_here, requires=Action.CALL_AS_NODE),
        ]

    async def history(self, request: web.Request) -> web.StreamResponse:
        span, with_literals = self._span(request), flag(request, "literals")
        writer = ResultWriter(request, Format.NDJSON)
        writer.headers |= await self._gather()
        batches = self.queries.recorder.archive.read(span, with_literals=with_literals)
        lines = map(msgspec.json.Encoder().encode_lines, batches)
        try:
            while (piece := await asyncio.to_thread(next, lines, None)) is not None:
                await writer.write(piece)
            return await writer.finish()
        except (ServiceError, ConnectionError) as error:
            return await writer.fail(error)

    async def clear(self, request: web.Request) -> web.Response:
        if request.query:
            raise ServiceError(Kind.INVALID, "this takes no options; it clears the whole history")
        headers = await self._gather()
        await asyncio.to_thread(self.queries.recorder.archive.clear)
        log.info("%r cleared the query history", request[CALLER].name)
        return web.Response(headers=headers)

    async def catalog(self, request: web.Request) -> web.Response:
        with_literals = flag(request, "literals")
        return json_response(
            await contents(self.queries.snapshots, self.queries.views, with_literals)
        )

    async def advice(self, request: web.Request) -> web.Response:
        span, limit = self._span(request), request.query.get("limit", "10")
        if not re.fullmatch(r"[1-9]\d{0,2}|1000", limit, re.ASCII):
            raise ServiceError(Kind.INVALID, "?limit= must be a number from 1 to 1000")
        headers, archive = await self._gather(), self.queries.recorder.archive
        reports = await asyncio.to_thread(advise, archive, self.queries.catalog, span, int(limit))
        return json_response(reports, headers=headers)

    async def save_here(self, request: web.Request) -> web.Response:
        await self.queries.recorder.save()
        return web.Response()

    def _span(self, request: web.Request) -> TimeRange:
        start, end = request.query.get("startTime", "1d"), request.query.get("endTime", "now")
        return TimeRange.parse(start, end, self.clock())

    async def _gather(self) -> dict[str, str]:
        """Have every query node save what it holds. Return headers that name those that did not."""
        recorder = self.queries.recorder
        replies, _ = await asyncio.gather(self.others.ask("POST", OF_NODE), recorder.save())
        await asyncio.to_thread(recorder.archive.trim)
        return naming_silent(replies.silent)
