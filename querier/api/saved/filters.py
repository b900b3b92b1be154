"""/api/v1/filters: saved queries, under Parseable's name for them."""

from dataclasses import replace
from typing import Literal

from aiohttp import web
from msgspec import Struct, field

from common.auth import Action
from common.catalog.names import is_stream_name
from common.clock import Clock
from common.errors import Kind, ServiceError, excerpt
from common.web.bodies import MAX_DOCUMENT_BYTES, read_plain
from common.web.routes import CALLER, Route, json_response
from querier.saved.documents import Fields, Title, parse
from querier.saved.inspection import Inspector
from querier.saved.library import Library, Saved
from querier.saved.shelf import Reads

ALL = "/api/v1/filters"
ONE = ALL + "/{id}"


class FilterQuery(Struct):
    filter_type: Literal["sql", "filter", "search"]
    filter_query: str | None = None


class TimeFilter(Struct):
    start: str = field(name="from")
    end: str = field(name="to")


class Filter(Struct):
    stream_name: str
    filter_name: Title
    query: FilterQuery
    time_filter: TimeFilter | None = None


class FiltersApi:
    def __init__(self, inspector: Inspector, clock: Clock) -> None:
        self._library = Library("filter", inspector, clock)

    def routes(self) -> list[Route]:
        return [
            Route("GET", ALL, self.list_all, requires=Action.USE_SAVED),
            Route("POST", ALL, self.create, requires=Action.USE_SAVED),
            Route("GET", ONE, self.show, requires=Action.USE_SAVED),
            Route("PUT", ONE, self.replace, requires=Action.USE_SAVED),
            Route("DELETE", ONE, self.delete, requires=Action.USE_SAVED),
        ]

    async def list_all(self, request: web.Request) -> web.Response:
        return json_response([_shape(*entry) for entry in await self._library.all(request[CALLER])])

    async def create(self, request: web.Request) -> web.Response:
        created = await self._library.create(request[CALLER], *await self._read(request))
        return json_response(_shape(*created))

    async def show(self, request: web.Request) -> web.Response:
        key = request.match_info["id"]
        return json_response(_shape(key, await self._library.get(request[CALLER], key)))

    async def replace(self, request: web.Request) -> web.Response:
        key, new = request.match_info["id"], await self._read(request)
        return json_response(
            _shape(key, await self._library.change(request[CALLER], key, lambda _: new))
        )

    async def delete(self, request: web.Request) -> web.Response:
        await self._library.delete(request[CALLER], request.match_info["id"])
        return web.Response()

    async def _read(self, request: web.Request) -> tuple[Reads, Fields]:
        parsed = await parse(await read_plain(request, MAX_DOCUMENT_BYTES), Filter)
        stream, query = parsed.known.stream_name, parsed.known.query
        statements = [sql for sql in parsed.statements if sql != query.filter_query]
        if query.filter_type == "sql":  # Here stream_name is only a client's guess at the SQL's.
            if not query.filter_query or query.filter_query.isspace():
                raise ServiceError(Kind.INVALID, "query.filter_query is empty; give it the SQL")
            statements.append(query.filter_query)
        elif not is_stream_name(stream):
            raise ServiceError(Kind.INVALID, f"stream_name {excerpt(stream)} cannot name a stream")
        reads = await self._library.reads(request[CALLER], replace(parsed, statements=statements))
        return reads, parsed.fields


def _shape(key: str, saved: Saved) -> dict[str, object]:
    ours = {"filter_id": key, "user_id": saved.author, "version": "v2"}
    return {"time_filter": None, **saved.body, **ours}
