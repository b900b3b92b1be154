"""/api/v1/logstream/{stream}/rows, context, counts, values and patterns."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

import msgspec
from aiohttp import web

from common.auth import Action
from common.catalog.names import stream_name
from common.clock import Clock
from common.settings import Settings
from common.web.bodies import read_json
from common.web.routes import CALLER, Route, json_response
from querier.api.options import flag, may_use_cache
from querier.api.patience import patience
from querier.api.reading.results import ResultWriter
from querier.api.silence import naming_silent
from querier.api.streams.logstream import ONE
from querier.explore.counts import CountsRequest, counts
from querier.explore.filters import checked_filter
from querier.explore.paging import ContextRequest, PageRequest, context, page
from querier.explore.patterns import PatternsRequest, patterns
from querier.explore.scope import Scope, Selection
from querier.explore.searchbox.translation import SearchRequest, translate
from querier.explore.top_values import ValuesRequest, top_values
from querier.query.output import Format
from querier.query.service import Queries

Body = TypeVar("Body", bound=Selection | ContextRequest)


@dataclass(frozen=True, slots=True)
class ExploreApi:
    queries: Queries
    settings: Settings
    clock: Clock

    def routes(self) -> list[Route]:
        return [
            self._route("rows", PageRequest, page),
            self._route("context", ContextRequest, context),
            self._route("counts", CountsRequest, counts),
            self._route("values", ValuesRequest, top_values),
            self._route("patterns", PatternsRequest, patterns),
            Route("POST", f"{ONE}/search", self.search, requires=Action.QUERY),
        ]

    async def search(self, request: web.Request) -> web.Response:
        body = await read_json(request, SearchRequest)
        scope = await self.scope(request, "")
        return json_response(await asyncio.to_thread(translate, scope, body))

    def _route(
        self, name: str, shape: type[Body], answer: Callable[[Scope, Body], Awaitable[object]]
    ) -> Route:
        async def handle(request: web.Request) -> web.StreamResponse:
            body = await read_json(request, shape)
            writer = ResultWriter(request, Format.JSON)
            async with patience(request, self.settings.sql_timeout):
                scope = await self.scope(request, body.filter)
                reply = await answer(scope, body)
            writer.headers |= naming_silent(scope.silent)
            return await writer.finish(msgspec.json.encode(reply))

        return Route("POST", f"{ONE}/{name}", handle, requires=Action.QUERY)

    async def scope(self, request: web.Request, condition: str) -> Scope:
        queries, name = self.queries, stream_name(request.match_info["stream"])
        head = await asyncio.to_thread(queries.catalog.head, name)
        partial = flag(request, "partial", self.settings.query_partial)
        use_cache = may_use_cache(request)
        return Scope(
            queries,
            request[CALLER],
            head,
            checked_filter(condition),
            self.clock(),
            partial,
            use_cache,
        )
