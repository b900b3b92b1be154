"""GET /api/prism/v1/home, from which pb lists streams."""

import asyncio
from dataclasses import dataclass

from aiohttp import web

from common.auth import Action
from common.web.routes import CALLER, Route, json_response
from querier.catalog.reader import Catalog


@dataclass(frozen=True, slots=True)
class HomeApi:
    catalog: Catalog

    def routes(self) -> list[Route]:
        return [Route("GET", "/api/prism/v1/home", self.home, requires=Action.LIST_STREAMS)]

    async def home(self, request: web.Request) -> web.Response:
        datasets = [
            {
                "title": head.name,
                "datasetType": head.config.telemetry_type,
                "datasetFormat": "json",
                "ingestion": bool(head.days or head.epochs),
            }
            for head in await asyncio.to_thread(self.catalog.streams)
            if request[CALLER].may(Action.LIST_STREAMS, head.name)
        ]
        return json_response({"datasets": datasets})
