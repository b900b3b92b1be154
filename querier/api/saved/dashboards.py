"""/api/v1/dashboards."""

from typing import Annotated

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from common.auth import Action
from common.clock import Clock, rfc3339
from common.errors import Kind, ServiceError, excerpt
from common.web.bodies import MAX_DOCUMENT_BYTES, read_plain
from common.web.routes import CALLER, Route, json_response
from querier.api.options import flag, query_string
from querier.saved.documents import Fields, Title, parse, raw
from querier.saved.inspection import Inspector
from querier.saved.library import Library, Saved
from querier.saved.shelf import Reads

ALL = "/api/v1/dashboards"
ONE = ALL + "/{id}"


class Tile(Struct):
    tile_id: Annotated[str, Meta(min_length=1, max_length=200)]


class Dashboard(Struct, rename="camel"):
    title: Title
    tags: list[Title] | None = None
    is_favorite: bool | None = None
    tiles: list[Tile] | None = None


class _Listing(Struct):
    tags: str = ""
    limit: Annotated[int, Meta(ge=0)] = 0  # For all.


class DashboardsApi:
    def __init__(self, inspector: Inspector, clock: Clock) -> None:
        self._library = Library("dashboard", inspector, clock)

    def routes(self) -> list[Route]:
        return [
            Route("GET", ALL, self.list_all, requires=Action.USE_SAVED),
            Route("POST", ALL, self.create, requires=Action.USE_SAVED),
            Route("GET", f"{ALL}/list_tags", self.list_tags, requires=Action.USE_SAVED),
            Route("GET", ONE, self.show, requires=Action.USE_SAVED),
            Route("PUT", ONE, self.change, requires=Action.USE_SAVED),
            Route("DELETE", ONE, self.delete, requires=Action.USE_SAVED),
            Route("PUT", f"{ONE}/add_tile", self.add_tile, requires=Action.USE_SAVED),
        ]

    async def list_all(self, request: web.Request) -> web.Response:
        asked = query_string(request, _Listing)
        wanted = set(_split(asked.tags))
        found = await self._library.all(request[CALLER])
        found = [(key, saved) for key, saved in found if not wanted or wanted & set(_tags(saved))]
        shapes = [_shape(*entry) for entry in found[: asked.limit or None]]
        return json_response([{k: v for k, v in shape.items() if k != "tiles"} for shape in shapes])

    async def list_tags(self, request: web.Request) -> web.Response:
        found = await self._library.all(request[CALLER])
        return json_response(sorted({tag for _, saved in found for tag in _tags(saved)}))

    async def create(self, request: web.Request) -> web.Response:
        created = await self._library.create(request[CALLER], *await self._read(request))
        return json_response(_shape(*created))

    async def show(self, request: web.Request) -> web.Response:
        key = request.match_info["id"]
        return json_response(_shape(key, await self._library.get(request[CALLER], key)))

    async def change(self, request: web.Request) -> web.Response:
        """The URL's parameters change single keys. With none, the body replaces them all."""
        key, caller, edits = request.match_info["id"], request[CALLER], _edits(request)
        if not edits:
            new = await self._read(request)
            return json_response(
                _shape(key, await self._library.change(caller, key, lambda _: new))
            )
        if (await read_plain(request, MAX_DOCUMENT_BYTES)).strip() not in (b"", b"{}", b"null"):
            raise ServiceError(
                Kind.INVALID, "send a body or ?renameTo, ?tags and ?isFavorite, not both"
            )
        saved = await self._library.change(caller, key, lambda old: (old.reads, old.body | edits))
        return json_response(_shape(key, saved))

    async def add_tile(self, request: web.Request) -> web.Response:
        key, caller = request.match_info["id"], request[CALLER]
        tile = await parse(await read_plain(request, MAX_DOCUMENT_BYTES), Tile)
        reads = await self._library.reads(caller, tile)

        def added(old: Saved) -> tuple[Reads, Fields]:
            tiles = raw([*msgspec.json.decode(old.body["tiles"], type=list[Fields]), tile.fields])
            _check_distinct(msgspec.json.decode(tiles, type=list[Tile]))
            fields = old.body | {"tiles": tiles}
            if len(raw(fields)) > MAX_DOCUMENT_BYTES:  # It could no longer be sent back whole.
                message = f"a dashboard may take {MAX_DOCUMENT_BYTES} bytes; begin another"
                raise ServiceError(Kind.TOO_LARGE, message)
            return old.reads | reads, fields

        return json_response(_shape(key, await self._library.change(caller, key, added)))

    async def delete(self, request: web.Request) -> web.Response:
        await self._library.delete(request[CALLER], request.match_info["id"])
        return web.Response()

    async def _read(self, request: web.Request) -> tuple[Reads, Fields]:
        parsed = await parse(await read_plain(request, MAX_DOCUMENT_BYTES), Dashboard)
        known = parsed.known
        _check_distinct(known.tiles or [])
        fields = parsed.fields | {
            "tags": raw(known.tags or []),
            "isFavorite": raw(bool(known.is_favorite)),
        }
        if not known.tiles:
            fields["tiles"] = raw([])
        return await self._library.reads(request[CALLER], parsed), fields


def _edits(request: web.Request) -> Fields:
    edits: Fields = {}
    try:
        if "renameTo" in request.query:
            edits["title"] = raw(msgspec.convert(request.query["renameTo"], Title))
        if "tags" in request.query:
            edits["tags"] = raw(msgspec.convert(_split(request.query["tags"]), list[Title]))
    except ValueError as error:
        raise ServiceError(Kind.INVALID, f"bad ?renameTo= or ?tags=: {error}") from error
    if "isFavorite" in request.query:
        edits["isFavorite"] = raw(flag(request, "isFavorite"))
    return edits


def _check_distinct(tiles: list[Tile]) -> None:
    seen = set()
    for tile in tiles:
        if tile.tile_id in seen:
            raise ServiceError(Kind.INVALID, f"two tiles have the tile_id {excerpt(tile.tile_id)}")
        seen.add(tile.tile_id)


def _split(tags: str) -> list[str]:
    return list(filter(None, map(str.strip, tags.split(","))))


def _tags(saved: Saved) -> list[str]:
    return msgspec.json.decode(saved.body["tags"], type=list[str])


def _shape(key: str, saved: Saved) -> dict[str, object]:
    times = {"created": rfc3339(saved.created), "modified": rfc3339(saved.modified)}
    return {**saved.body, "dashboardId": key, "author": saved.author, **times}
