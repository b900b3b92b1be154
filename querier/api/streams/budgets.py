"""/api/v1/logstream/{stream}/budget."""

import asyncio
from dataclasses import dataclass

from aiohttp import web

from common.auth import Action
from common.catalog.budget import StreamBudget
from common.catalog.names import stream_name, writable_stream_name
from common.web.bodies import read_json
from common.web.routes import Route, json_response
from querier.api.streams.logstream import ONE
from querier.catalog.reader import Catalog
from querier.streams.admin import StreamAdmin


@dataclass(frozen=True, slots=True)
class BudgetsApi:
    catalog: Catalog
    admin: StreamAdmin

    def routes(self) -> list[Route]:
        return [
            Route("GET", f"{ONE}/budget", self.show, requires=Action.DESCRIBE_STREAM),
            Route("PUT", f"{ONE}/budget", self.replace, requires=Action.SET_BUDGET),
        ]

    async def show(self, request: web.Request) -> web.Response:
        head = await asyncio.to_thread(self.catalog.head, stream_name(request.match_info["stream"]))
        return json_response(head.budget)

    async def replace(self, request: web.Request) -> web.Response:
        name = writable_stream_name(request.match_info["stream"])
        budget = await read_json(request, StreamBudget)
        await self.admin.set_budget(name, budget)
        return json_response(budget)
