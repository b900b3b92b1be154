"""/api/v1/dashboards. A copy from before the latest change cannot replace a dashboard."""

from datetime import datetime, timedelta
from typing import Annotated

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from common.clock import rfc3339, to_datetime
from common.errors import Kind, ServiceError, excerpt
from common.web.bodies import MAX_DOCUMENT_BYTES, read_plain
from common.web.routes import CALLER, Route, json_response
from querier.api.options import flag, query_string
from querier.api.saved.library import LibraryApi, saved_route
from querier.api.tags import split_tags
from querier.saved.documents import Fields, Title, parse, raw
from querier.saved.library import Content, Saved

Moment = Annotated[datetime, Meta(tz=True)] | None


class Tile(Struct):
    tile_id: Annotated[str, Meta(min_length=1, max_length=200)]


class Dashboard(Struct, rename="camel"):
    title: Title
    tags: list[Title] | None = None
    is_favorite: bool | None = None
    tiles: list[Tile] | None = None
    modified: Moment = None


class _Listing(Struct):
    tags: str = ""
    limit: Annotated[int, Meta(ge=0)] = 0  # For all.


class DashboardsApi(LibraryApi):
    noun = "dashboard"

    def routes(self) -> list[Route]:
        return [
            saved_route("GET", f"{self._all}/list_tags", self.list_tags),
            saved_route("PUT", f"{self._one}/add_tile", self.add_tile),
            *super().routes(),
        ]

    async def list_all(self, request: web.Request) -> web.Response:
        asked = query_string(request, _Listing)
        wanted = set(split_tags(asked.tags))
        found = await self._library.all(request[CALLER])
        found = [(key, saved) for key, saved in found if not wanted or wanted & set(_tags(saved))]
        shapes = [self._shape(*entry) for entry in found[: asked.limit or None]]
        return json_response([{k: v for k, v in shape.items() if k != "tiles"} for shape in shapes])

    async def list_tags(self, request: web.Request) -> web.Response:
        found = await self._library.all(request[CALLER])
        return json_response(sorted({tag for _, saved in found for tag in _tags(saved)}))

    async def change(self, request: web.Request) -> web.Response:
        """The URL's parameters change single keys. With none, the body replaces them all."""
        edits = _edits(request)
        if not edits:
            new = await self._read(request)
            return await self._change(request, lambda old: _replacing(old, new))
        if (await read_plain(request, MAX_DOCUMENT_BYTES)).strip() not in (b"", b"{}", b"null"):
            raise ServiceError(
                Kind.INVALID, "send a body or ?renameTo, ?tags and ?isFavorite, not both"
            )
        return await self._change(request, lambda old: (old.reads, old.body | edits))

    async def add_tile(self, request: web.Request) -> web.Response:
        tile = await parse(await read_plain(request, MAX_DOCUMENT_BYTES), Tile)
        reads = await self._library.reads(request[CALLER], tile)

        def added(old: Saved) -> Content:
            tiles = raw([*msgspec.json.decode(old.body["tiles"], type=list[Fields]), tile.fields])
            _check_distinct(msgspec.json.decode(tiles, type=list[Tile]))
            fields = old.body | {"tiles": tiles}
            if len(raw(fields)) > MAX_DOCUMENT_BYTES:  # It could no longer be sent back whole.
                message = f"a dashboard may take {MAX_DOCUMENT_BYTES} bytes; begin another"
                raise ServiceError(Kind.TOO_LARGE, message)
            return old.reads | reads, fields

        return await self._change(request, added)

    async def _read(self, request: web.Request) -> Content:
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

    def _shape(self, key: str, saved: Saved) -> dict[str, object]:
        times = {"created": rfc3339(saved.created), "modified": rfc3339(saved.modified)}
        return {**saved.body, "dashboardId": key, "author": saved.author, **times}


def _replacing(old: Saved, new: Content) -> Content:
    _, fields = new
    read_at: Moment = msgspec.json.decode(fields.get("modified", b"null"), type=Moment)
    if read_at and to_datetime(old.modified) - read_at >= timedelta(milliseconds=1):
        raise ServiceError(
            Kind.CONFLICT,
            f"the dashboard was changed at {rfc3339(old.modified)}, after this copy was read; "
            "edit a new copy, or leave `modified` out to replace it all the same",
        )
    return new


def _edits(request: web.Request) -> Fields:
    edits: Fields = {}
    try:
        if "renameTo" in request.query:
            edits["title"] = raw(msgspec.convert(request.query["renameTo"], Title))
        if "tags" in request.query:
            edits["tags"] = raw(msgspec.convert(split_tags(request.query["tags"]), list[Title]))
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


def _tags(saved: Saved) -> list[str]:
    return msgspec.json.decode(saved.body["tags"], type=list[str])
