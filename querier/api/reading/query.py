"""POST /api/v1/query."""

import msgspec
from aiohttp import web
from prometheus_client import CollectorRegistry, Histogram

from common.auth import Action
from common.clock import Clock
from common.errors import Kind, ServiceError
from common.settings import Settings
from common.web.bodies import read_json
from common.web.routes import CALLER, Route
from querier.api.options import flag, may_use_cache, result_format
from querier.api.patience import patience
from querier.api.reading.results import ResultWriter, as_arrays, as_document
from querier.api.silence import naming_silent
from querier.query.output import Format, Output
from querier.query.service import Queries, Query
from querier.query.time_range import TimeRange


class QueryBody(msgspec.Struct, rename="camel"):
    query: str
    start_time: str
    end_time: str
    send_null: bool = False
    grafana_send_null: bool = msgspec.field(name="send_null", default=False)


class QueryApi:
    def __init__(
        self, queries: Queries, settings: Settings, registry: CollectorRegistry, clock: Clock
    ) -> None:
        self._queries = queries
        self._settings = settings
        self._clock = clock
        self._durations = Histogram(
            "parseable_query_execute_time", "Seconds per query", ["stream"], registry=registry
        )

    def routes(self) -> list[Route]:
        return [Route("POST", "/api/v1/query", self.query, requires=Action.QUERY)]

    async def query(self, request: web.Request) -> web.StreamResponse:
        query = self._parse(request, await read_json(request, QueryBody))
        with_fields, is_streaming = flag(request, "fields"), flag(request, "streaming")
        is_json = query.output.format is Format.JSON
        if not is_json and (with_fields or is_streaming):
            raise ServiceError(Kind.INVALID, "?fields and ?streaming go with format json only")
        shape = as_arrays if is_streaming else as_document
        writer = ResultWriter(request, Format.NDJSON if is_streaming else query.output.format)
        try:
            async with patience(request, self._settings.sql_timeout):
                async with self._queries.answer(query) as answer:
                    writer.headers["X-P-Files-Read"] = str(answer.files_read)
                    writer.headers["X-P-Files-Skipped"] = str(answer.files_skipped)
                    writer.headers |= naming_silent(answer.silent)
                    async for piece in shape(answer, with_fields) if is_json else answer.rows:
                        await writer.write(piece)
                response = await writer.finish()  # The worker is free by now.
        except (ServiceError, ConnectionError) as error:
            return await writer.fail(error)
        for stream in answer.streams:
            self._durations.labels(stream).observe(writer.elapsed_s)
        return response

    def _parse(self, request: web.Request, body: QueryBody) -> Query:
        if not body.query.strip():
            raise ServiceError(Kind.INVALID, "the query is empty")
        send_null = body.send_null or body.grafana_send_null or flag(request, "sendNull")
        wanted = result_format(request)
        if "format" not in request.query and flag(request, "streaming"):
            wanted = Format.JSON  # Its callers may well accept application/x-ndjson.
        return Query(
            request[CALLER],
            body.query,
            TimeRange.parse(body.start_time, body.end_time, self._clock()),
            Output(send_null, wanted),
            flag(request, "partial", self._settings.query_partial),
            use_cache=may_use_cache(request),
        )
