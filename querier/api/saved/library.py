"""The routes that saved queries and dashboards have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from aiohttp import web

from common.auth import Action
from common.clock import Clock
from common.web.routes import CALLER, Route, json_response
from querier.saved.inspection import Inspector
from querier.saved.library import Content, Library, Saved

saved_route = partial(Route, requires=Action.USE_SAVED)


class LibraryApi(ABC):
    noun: ClassVar[str]

    def __init__(self, inspector: Inspector, clock: Clock) -> None:
        self._library = Library(self.noun, inspector, clock)
        self._all = f"/api/v1/{self.noun}s"
        self._one = self._all + "/{id}"

    def routes(self) -> list[Route]:
        return [
            saved_route("GET", self._all, self.list_all),
            saved_route("POST", self._all, self.create),
            saved_route("GET", self._one, self.show),
            saved_route("PUT", self._one, self.change),
            saved_route("DELETE", self._one, self.delete),
        ]

    async def list_all(self, request: web.Request) -> web.Response:
        found = await self._library.all(request[CALLER])
        return json_response([self._shape(*entry) for entry in found])

    async def create(self, request: web.Request) -> web.Response:
        created = await self._library.create(request[CALLER], await self._read(request))
        return json_response(self._shape(*created))

    async def show(self, request: web.Request) -> web.Response:
        key = request.match_info["id"]
        return json_response(self._shape(key, await self._library.get(request[CALLER], key)))

    async def change(self, request: web.Request) -> web.Response:
        new = await self._read(request)
        return await self._change(request, lambda _: new)

    async def delete(self, request: web.Request) -> web.Response:
        await self._library.delete(request[CALLER], request.match_info["id"])
        return web.Response()

    async def _change(self, request: web.Request, edit: Callable[[Saved], Content]) -> web.Response:
        key = request.match_info["id"]
        changed = await self._library.change(request[CALLER], key, edit)
        return json_response(self._shape(key, changed))

    @abstractmethod
    async def _read(self, request: web.Request) -> Content: ...

    @abstractmethod
    def _shape(self, key: str, saved: Saved) -> dict[str, object]: ...
