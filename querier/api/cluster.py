"""/api/v1/cluster."""

from dataclasses import dataclass

from aiohttp import web

from common.auth import Action
from common.web.routes import Route, json_response
from querier.cluster.monitor import Monitor


@dataclass(frozen=True, slots=True)
class ClusterApi:
    monitor: Monitor

    def routes(self) -> list[Route]:
        return [
            Route("GET", "/api/v1/cluster/info", self.info, requires=Action.MANAGE_CLUSTER),
            Route("GET", "/api/v1/cluster/metrics", self.metrics, requires=Action.MANAGE_CLUSTER),
            Route("DELETE", "/api/v1/cluster/{node}", self.forget, requires=Action.MANAGE_CLUSTER),
        ]

    async def info(self, request: web.Request) -> web.Response:
        return json_response(await self.monitor.info())

    async def metrics(self, request: web.Request) -> web.Response:
        return json_response(await self.monitor.reports())

    async def forget(self, request: web.Request) -> web.Response:
        await self.monitor.forget(request.match_info["node"])
        return web.Response(text="node removed")
