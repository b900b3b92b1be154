"""Delete rows or a stream, and /api/v1/trash."""

import logging
from dataclasses import dataclass
from functools import partial

import msgspec
from aiohttp import web
from msgspec import Struct

from common.auth import Action
from common.catalog.names import PREJECTED, stream_name, writable_stream_name
from common.clock import rfc3339
from common.errors import Kind, ServiceError, excerpt
from common.web.bodies import read_json
from common.web.routes import CALLER, Route, json_response
from querier.api.options import flag
from querier.api.patience import patience
from querier.api.reading.explore import ExploreApi
from querier.api.streams.logstream import ONE
from querier.explore.scope import Scope, Selection
from querier.query.output import Output
from querier.query.service import Query
from querier.query.time_range import TimeRange
from querier.retention.erasing import Eraser
from querier.retention.trash import Trash

log = logging.getLogger(__name__)

TRASH = "/api/v1/trash"


class RowDeletion(Selection, kw_only=True):
    filter: str
    dry_run: bool  # It has no default, so that rows go only when a caller has said so.


class DeletedRows(Struct, rename="camel"):
    rows: int
    dry_run: bool


class Restoration(Struct, forbid_unknown_fields=True):
    id: str | None = None
    replace: bool = False


class Restored(Struct):
    id: str


class Purged(Struct):
    ids: list[str]


@dataclass(frozen=True, slots=True)
class RemovalApi:
    explore: ExploreApi
    eraser: Eraser
    trash: Trash

    def routes(self) -> list[Route]:
        one = TRASH + "/{stream}"
        return [
            Route("POST", f"{ONE}/delete", self.delete_rows, requires=Action.DELETE_ROWS),
            Route("DELETE", ONE, self.delete_stream, requires=Action.DELETE_STREAM),
            Route("GET", TRASH, self.list_all, requires=Action.DELETE_STREAM),
            Route("POST", f"{one}/restore", self.restore, requires=Action.DELETE_STREAM),
            Route("DELETE", one, self.purge, requires=Action.DELETE_STREAM),
        ]

    async def delete_rows(self, request: web.Request) -> web.Response:
        _only_options(request)
        caller, name = request[CALLER], stream_name(request.match_info["stream"])
        caller.require(Action.QUERY, name)  # A count says what the rows hold.
        body = await read_json(request, RowDeletion)
        if not body.filter.strip():
            raise ServiceError(Kind.INVALID, "the filter is empty; 'true' takes the whole range")
        scope = await self.explore.scope(request, body.filter)
        span = scope.span(body)
        async with patience(request, self.explore.settings.sql_timeout):
            rows = await _count(scope, span)  # A filter that fails on some row fails here.
        erasure = await self.eraser.prepare(scope, span)
        if not body.dry_run:
            rows = await self.eraser.erase(erasure) if rows else 0
            log.info("%r deleted %d rows of stream %r", caller.name, rows, name)
        return json_response(DeletedRows(rows, body.dry_run))

    async def delete_stream(self, request: web.Request) -> web.Response:
        _only_options(request, "purge")
        text = request.match_info["stream"]
        name = PREJECTED if text == PREJECTED else writable_stream_name(text)
        expires = await self.trash.delete(name, purge=flag(request, "purge"))
        log.info("%r deleted stream %r", request[CALLER].name, name)
        headers = {"X-P-Restorable-Until": rfc3339(expires)} if expires else {}
        return web.Response(text=f"log stream {name} deleted", headers=headers)

    async def list_all(self, request: web.Request) -> web.Response:
        may_see = partial(request[CALLER].may, Action.DELETE_STREAM)
        return json_response(await self.trash.contents(may_see))

    async def restore(self, request: web.Request) -> web.Response:
        _only_options(request)
        name = stream_name(request.match_info["stream"])
        body = await read_json(request, Restoration) if request.body_exists else Restoration()
        restored = await self.trash.restore(name, body.id, displace=body.replace)
        log.info("%r restored stream %r", request[CALLER].name, name)
        return json_response(Restored(restored))

    async def purge(self, request: web.Request) -> web.Response:
        _only_options(request, "id")
        if request.body_exists:
            raise ServiceError(Kind.INVALID, "this takes no body; choose one stream with ?id=")
        name = stream_name(request.match_info["stream"])
        ids = await self.trash.purge(name, request.query.get("id"))
        log.info("%r purged stream %r", request[CALLER].name, name)
        return json_response(Purged(ids))


def _only_options(request: web.Request, *known: str) -> None:
    """An option that was meant to hold a deletion back must not pass unnoticed."""
    if unknown := request.query.keys() - set(known):
        raise ServiceError(Kind.INVALID, f"there is no URL option {excerpt(min(unknown))} here")


async def _count(scope: Scope, span: TimeRange) -> int:
    query = Query(scope.caller, f"SELECT count(*) AS n {scope.rows()}", span, Output(), False)
    async with scope.queries.answer(query) as answer:
        row = b"".join([piece async for piece in answer.rows])
    return msgspec.json.decode(row, type=dict[str, int])["n"]
