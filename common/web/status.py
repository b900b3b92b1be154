"""The routes by which any node describes itself."""

import asyncio
from collections.abc import Mapping

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from common.auth import Action
from common.store import deployment
from common.store.base import ObjectStore, StoreError
from common.web.routes import Route, json_response

READINESS_TIMEOUT_S = 3
NODE_HEADER = "X-P-Node"


class StatusApi:
    def __init__(
        self, about: Mapping[str, object], store: ObjectStore, registry: CollectorRegistry
    ) -> None:
        self._about = about
        self._store = store
        self._registry = registry

    def routes(self) -> list[Route]:
        return [
            Route("GET", "/api/v1/liveness", self.liveness, requires=Action.PUBLIC),
            Route("HEAD", "/api/v1/liveness", self.liveness, requires=Action.PUBLIC),
            Route("GET", "/api/v1/readiness", self.readiness, requires=Action.PUBLIC),
            Route("HEAD", "/api/v1/readiness", self.readiness, requires=Action.PUBLIC),
            Route("GET", "/api/v1/about", self.about, requires=Action.READ_ABOUT),
            Route("GET", "/api/v1/metrics", self.metrics, requires=Action.READ_METRICS),
        ]

    async def liveness(self, request: web.Request) -> web.Response:
        return web.Response(headers={NODE_HEADER: str(self._about["nodeId"])})

    async def readiness(self, request: web.Request) -> web.Response:
        try:
            async with asyncio.timeout(READINESS_TIMEOUT_S):
                await asyncio.to_thread(self._store.get, deployment.KEY)
        except (StoreError, TimeoutError) as error:
            # Anyone may ask, so the reply does not say where the store is.
            raise StoreError("the object store does not answer") from error
        return web.Response()

    async def about(self, request: web.Request) -> web.Response:
        return json_response(self._about)

    async def metrics(self, request: web.Request) -> web.Response:
        body = generate_latest(self._registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
