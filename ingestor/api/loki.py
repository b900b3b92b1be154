"""Loki's push API. Its errors are plain text, as ours are."""

from functools import partial
from http import HTTPStatus

from aiohttp import web

from common.auth import Action
from common.catalog.names import writable_stream_name
from common.errors import Kind, ServiceError
from common.web import bodies
from common.web.routes import Route
from ingestor.api.intake import Intake, Source, Upload
from ingestor.protocols.loki import by_column, rows
from ingestor.protocols.loki.labels import TIME

LOKI = Source("loki", (TIME,))


class LokiApi:
    def __init__(self, intake: Intake) -> None:
        self._intake = intake

    def routes(self) -> list[Route]:
        return [
            Route("POST", "/loki/api/v1/push", self.push, requires=Action.INGEST),
            Route("GET", "/ready", self.ready, requires=Action.PUBLIC),
        ]

    async def push(self, request: web.Request) -> web.Response:
        intake, headers = self._intake, request.headers
        name = headers.get("X-P-Stream", headers.get("X-Scope-OrgID") or LOKI.name)
        is_json = request.content_type == "application/json"
        decode = rows.decode_json if is_json else rows.decode_protobuf
        async with Upload(intake, request, LOKI, writable_stream_name(name)) as upload:
            body = await upload.read(_inflater_for(request))
            if not is_json:
                body = await upload.translate(partial(rows.unsnap, body, intake.limit), len)
            stored = await upload.deliver_by_column(
                by_column.JSON if is_json else by_column.PROTOBUF, body
            ) or await upload.deliver(partial(decode, body, intake.limit, intake.clock()))
        if stored.refused:  # As with Loki, the rest are stored, and no sender retries a 400.
            raise ServiceError(Kind.INVALID, stored.complaint("entries"))
        return web.Response(status=HTTPStatus.NO_CONTENT)

    async def ready(self, request: web.Request) -> web.Response:
        return web.Response(text="ready\n")


def _inflater_for(request: web.Request) -> bodies.Inflater | None:
    match request.headers.get("Content-Encoding", "").lower():
        case "snappy":  # Protobuf is in snappy whether or not it says so.
            return None
        case "deflate":  # Loki's lacks the zlib header that HTTP's has.
            return partial(bodies.deflate, has_header=False)
    return bodies.inflater_for(request)
