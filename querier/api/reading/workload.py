"""/api/v1/workload: the history of queries on every query node, and advice from it."""

import asyncio
import logging
import re
from dataclasses import dataclass

import msgspec
from aiohttp import web

from common.auth import Action
from common.clock import Clock
from common.cluster.client import NodeClient, PeerError
from common.cluster.membership import Membership, Node
from common.cluster.peer import PATH
from common.errors import Kind, ServiceError
from common.web.routes import CALLER, Route, json_response
from querier.api.options import flag
from querier.api.reading.results import ResultWriter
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
    membership: Membership
    client: NodeClient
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
        writer.name_silent(await self._gather())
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
        silent = await self._gather()
        await asyncio.to_thread(self.queries.recorder.archive.clear)
        log.info("%r cleared the query history", request[CALLER].name)
        return _naming(silent, web.Response())

    async def catalog(self, request: web.Request) -> web.Response:
        with_literals = flag(request, "literals")
        return json_response(
            await contents(self.queries.snapshots, self.queries.views, with_literals)
        )

    async def advice(self, request: web.Request) -> web.Response:
        span, limit = self._span(request), request.query.get("limit", "10")
        if not re.fullmatch(r"[1-9]\d{0,2}|1000", limit, re.ASCII):
            raise ServiceError(Kind.INVALID, "?limit= must be a number from 1 to 1000")
        silent, archive = await self._gather(), self.queries.recorder.archive
        reports = await asyncio.to_thread(advise, archive, self.queries.catalog, span, int(limit))
        return _naming(silent, json_response(reports))

    async def save_here(self, request: web.Request) -> web.Response:
        await self.queries.recorder.save()
        return web.Response()

    def _span(self, request: web.Request) -> TimeRange:
        start, end = request.query.get("startTime", "1d"), request.query.get("endTime", "now")
        return TimeRange.parse(start, end, self.clock())

    async def _gather(self) -> list[str]:
        """Have every query node save what it holds, and return those that did not."""
        recorder, silent = self.queries.recorder, []

        async def ask(node: Node) -> None:
            try:
                await self.client.call(node, "POST", OF_NODE)
            except PeerError:
                silent.append(node.id)

        nodes = await asyncio.to_thread(self.membership.nodes)
        others = [node for node in nodes if node.role == "querier" and node.id != recorder.node]
        await asyncio.gather(recorder.save(), *map(ask, others))
        await asyncio.to_thread(recorder.archive.trim)
        return sorted(silent)


def _naming(silent: list[str], response: web.Response) -> web.Response:
    if silent:
        response.headers["X-P-Incomplete"] = ", ".join(silent)
    return response
