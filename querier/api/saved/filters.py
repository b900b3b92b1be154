"""/api/v1/filters: saved queries, under Parseable's name for them."""

from dataclasses import replace
from typing import Literal

from aiohttp import web
from msgspec import Struct, field

from common.catalog.names import is_stream_name
from common.errors import Kind, ServiceError, excerpt
from common.web.bodies import MAX_DOCUMENT_BYTES, read_plain
from common.web.routes import CALLER
from querier.api.saved.library import LibraryApi
from querier.saved.documents import Title, parse
from querier.saved.library import Content, Saved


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


class FiltersApi(LibraryApi):
    noun = "filter"

    async def _read(self, request: web.Request) -> Content:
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

    def _shape(self, key: str, saved: Saved) -> dict[str, object]:
        ours = {"filter_id": key, "user_id": saved.author, "version": "v2"}
        return {"time_filter": None, **saved.body, **ours}
