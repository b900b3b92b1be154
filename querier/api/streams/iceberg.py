"""/api/v1/logstream/{stream}/iceberg, and the part of Iceberg's REST catalog that readers need."""

import asyncio
import logging
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus

import msgspec
from aiohttp import web

from common.auth import Action
from common.catalog.head import Publication
from common.catalog.names import is_stream_name, no_such_stream, stream_name
from common.errors import Kind, ServiceError, excerpt
from common.web.bodies import read_json
from common.web.routes import CALLER, Route, json_response
from querier.api.streams.logstream import ONE
from querier.iceberg.publishing import NAMESPACE, Publisher

log = logging.getLogger(__name__)

CATALOG = "/api/v1/iceberg/v1"

CONFIG = {
    "defaults": {"rest-metrics-reporting-enabled": "false"},
    "overrides": {},
    "endpoints": [
        f"GET /v1/{{prefix}}/namespaces{path}"
        for path in ("", "/{namespace}", "/{namespace}/tables", "/{namespace}/tables/{table}")
    ],
}


@dataclass(frozen=True, slots=True)
class IcebergApi:
    publisher: Publisher

    def routes(self) -> list[Route]:
        one, space = f"{ONE}/iceberg", CATALOG + "/namespaces/{namespace}"
        listing = partial(Route, "GET", requires=Action.LIST_STREAMS, reword=_reword)
        return [
            Route("GET", one, self.status, requires=Action.DESCRIBE_STREAM),
            Route("PUT", one, self.publish, requires=Action.PUBLISH_STREAM),
            Route("DELETE", one, self.withdraw, requires=Action.PUBLISH_STREAM),
            listing(f"{CATALOG}/config", self.config),
            listing(f"{CATALOG}/namespaces", self.namespaces),
            listing(space, self.namespace),
            listing(f"{space}/tables", self.tables),
            listing(space + "/tables/{table}", self.table, requires=Action.QUERY),
        ]

    async def status(self, request: web.Request) -> web.Response:
        return json_response(await self.publisher.status(stream_name(request.match_info["stream"])))

    async def publish(self, request: web.Request) -> web.Response:
        name = stream_name(request.match_info["stream"])
        body = await read_json(request, Publication) if request.body_exists else Publication()
        status = await self.publisher.publish(name, body)
        log.info("%r published stream %r", request[CALLER].name, name)
        return json_response(status)

    async def withdraw(self, request: web.Request) -> web.Response:
        name = stream_name(request.match_info["stream"])
        await self.publisher.withdraw(name)
        log.info("%r stopped publishing stream %r", request[CALLER].name, name)
        return web.Response(text=f"log stream {name} is not published")

    async def config(self, request: web.Request) -> web.Response:
        return json_response(CONFIG)

    async def namespaces(self, request: web.Request) -> web.Response:
        return json_response({"namespaces": [] if request.query.get("parent") else [[NAMESPACE]]})

    async def namespace(self, request: web.Request) -> web.Response:
        _check_namespace(request)
        return json_response({"namespace": [NAMESPACE], "properties": {}})

    async def tables(self, request: web.Request) -> web.Response:
        _check_namespace(request)
        heads = await asyncio.to_thread(self.publisher.tables.catalog.streams)
        names = [h.name for h in heads if h.published and request[CALLER].may(Action.QUERY, h.name)]
        return json_response(
            {"identifiers": [{"namespace": [NAMESPACE], "name": n} for n in names]}
        )

    async def table(self, request: web.Request) -> web.Response:
        """Clients ask for `logs.app.files` as a table first, and need a 404 to carry on."""
        _check_namespace(request)
        name = request.match_info["table"]
        if not is_stream_name(name):
            raise no_such_stream(name)
        request[CALLER].require(Action.QUERY, name)
        location, metadata = await self.publisher.load(stream_name(name))
        return json_response({"metadata-location": location, "metadata": msgspec.Raw(metadata)})


def _check_namespace(request: web.Request) -> None:
    if (name := request.match_info["namespace"]) != NAMESPACE:
        message = f"there is no namespace {excerpt(name)}; the tables are in {NAMESPACE!r}"
        raise ServiceError(Kind.NOT_FOUND, message)


def _reword(request: web.Request, error: web.Response) -> None:
    kind = HTTPStatus(error.status).phrase.replace(" ", "")
    if error.status == HTTPStatus.NOT_FOUND:
        kind = "NoSuchTable" if "table" in request.match_info else "NoSuchNamespace"
    cause = {
        "message": (error.text or "").strip(),
        "type": f"{kind}Exception",
        "code": error.status,
    }
    error.body = msgspec.json.encode({"error": cause})
    error.headers["Content-Type"] = "application/json"
