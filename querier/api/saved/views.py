"""/api/v1/views."""

import asyncio
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct

from common.clock import Clock, rfc3339
from common.errors import Kind, ServiceError
from common.web.bodies import read_json
from common.web.routes import CALLER, Route, json_response
from querier.api.saved.library import saved_route
from querier.saved.inspection import Inspector
from querier.saved.shelf import Item, Items
from querier.saved.sight import Sight, revised
from querier.saved.views import Definition, check_definition, check_nesting, view_key

ALL = "/api/v1/views"
ONE = ALL + "/{name}"


class ViewBody(Struct):
    query: Annotated[str, Meta(max_length=65_536)]
    description: Annotated[str, Meta(max_length=4096)] = ""


class View(Struct):
    name: str
    query: str
    description: str
    author: str
    created: str
    modified: str
    streams: list[str]  # Those that its own SQL names,
    views: list[str]  # and these.


class ViewsApi:
    def __init__(self, inspector: Inspector, clock: Clock) -> None:
        self._inspector = inspector
        self._catalog = inspector.queries.catalog
        self._views = inspector.queries.views
        self._clock = clock

    def routes(self) -> list[Route]:
        return [
            saved_route("GET", ALL, self.list_all),
            saved_route("GET", ONE, self.show),
            saved_route("PUT", ONE, self.define),
            saved_route("DELETE", ONE, self.delete),
        ]

    async def list_all(self, request: web.Request) -> web.Response:
        views = await self._views.all()
        sight = Sight(request[CALLER], views)
        return json_response(
            [_shape(views[key]) for key in sorted(views) if sight.sees(views[key])]
        )

    async def show(self, request: web.Request) -> web.Response:
        key, views = view_key(request.match_info["name"]), await self._views.all()
        return json_response(
            _shape(Sight(request[CALLER], views).seen("view", key, views.get(key)))
        )

    async def define(self, request: web.Request) -> web.Response:
        body, caller = await read_json(request, ViewBody), request[CALLER]
        view = Definition(request.match_info["name"], body.query, body.description)
        check_definition(view)
        key = view_key(view.name)
        reads = await self._inspector.reads_of_view(caller, view.query)
        if await asyncio.to_thread(self._is_stream, key):
            raise _taken(view.name)

        def defined(views: Items[Definition]) -> Item[Definition]:
            old, sight = views.get(key), Sight(caller, views)
            if old and not sight.sees(old):
                raise _taken(view.name)
            old = old and sight.changeable("view", key, old)
            new = revised(old, caller, self._clock(), reads, view)
            check_nesting({**views, key: new})
            return new

        return json_response(_shape(await self._views.put(key, defined)))

    async def delete(self, request: web.Request) -> web.Response:
        key = view_key(request.match_info["name"])

        def check(views: Items[Definition]) -> None:
            sight = Sight(request[CALLER], views)
            sight.changeable("view", key, views.get(key))
            if readers := [view for view in views.values() if key in view.reads.views]:
                seen = next((repr(view.body.name) for view in readers if sight.sees(view)), None)
                raise ServiceError(
                    Kind.CONFLICT,
                    f"view {key!r} is read by {seen or 'a view that you may not see'}; "
                    "change or delete that first",
                )

        await self._views.remove(key, check)
        return web.Response()

    def _is_stream(self, key: str) -> bool:
        spellings = [name for name in self._catalog.folders() if view_key(name) == key]
        return any(map(self._catalog.heads.read, spellings))


def _taken(name: str) -> ServiceError:
    return ServiceError(Kind.CONFLICT, f"the name {name!r} is taken by a stream or a view")


def _shape(view: Item[Definition]) -> View:
    body, reads = view.body, view.reads
    times = rfc3339(view.created), rfc3339(view.modified)
    names = sorted(reads.streams), sorted(reads.views)
    return View(body.name, body.query, body.description, view.author, *times, *names)
