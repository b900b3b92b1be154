"""/api/v1/logstream."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial

from aiohttp import web

from common.auth import Action
from common.catalog.names import StreamName, stream_name, writable_stream_name
from common.clock import Clock
from common.errors import Kind, ServiceError, excerpt
from common.settings import Settings
from common.web.bodies import read_json, read_plain
from common.web.routes import CALLER, Route, json_response
from querier.api.silence import naming_silent
from querier.catalog.reader import Catalog
from querier.catalog.snapshot import Snapshot, Snapshots
from querier.query.time_range import TimeRange
from querier.retention import rules
from querier.streams import definition, shapes
from querier.streams.admin import StreamAdmin
from querier.streams.detection import detect_schema

ALL = "/api/v1/logstream"
ONE = ALL + "/{stream}"


@dataclass(frozen=True, slots=True)
class StreamsApi:
    catalog: Catalog
    snapshots: Snapshots
    admin: StreamAdmin
    settings: Settings
    clock: Clock

    def routes(self) -> list[Route]:
        return [
            Route("GET", ALL, self.list_all, requires=Action.LIST_STREAMS),
            Route("POST", f"{ALL}/schema/detect", self.detect, requires=Action.DETECT_SCHEMA),
            Route("PUT", ONE, self.create, requires=Action.CREATE_STREAM),
            Route("GET", f"{ONE}/schema", self.schema, requires=Action.DESCRIBE_STREAM),
            Route("GET", f"{ONE}/info", self.info, requires=Action.DESCRIBE_STREAM),
            Route("GET", f"{ONE}/stats", self.stats, requires=Action.DESCRIBE_STREAM),
            Route("GET", f"{ONE}/retention", self.retention, requires=Action.DESCRIBE_STREAM),
            Route("PUT", f"{ONE}/retention", self.set_retention, requires=Action.SET_RETENTION),
            Route("POST", f"{ONE}/flush", self.flush, requires=Action.FLUSH_STREAM),
            Route("POST", f"{ONE}/compact", self.compact, requires=Action.COMPACT_STREAM),
        ]

    async def list_all(self, request: web.Request) -> web.Response:
        names = await asyncio.to_thread(self.catalog.listing)
        may_list = partial(request[CALLER].may, Action.LIST_STREAMS)
        return json_response([{"name": name} for name in names if may_list(name)])

    async def detect(self, request: web.Request) -> web.Response:
        sample = await read_plain(request, self.settings.max_event_payload_size)
        schema = await asyncio.to_thread(detect_schema, sample, self.settings)
        return json_response(shapes.schema_shape(schema))

    async def create(self, request: web.Request) -> web.Response:
        name, headers = writable_stream_name(request.match_info["stream"]), request.headers
        is_static = definition.is_set(headers, "X-P-Static-Schema-Flag")
        if definition.is_set(headers, "X-P-Update-Stream"):
            if is_static:
                raise ServiceError(Kind.INVALID, "a stream's static schema cannot change")
            await self.admin.reconfigure(
                name, lambda head: definition.adjust(head.config, head.schema, headers)
            )
            return web.Response(text="Log stream updated")
        static = await read_json(request, definition.StaticSchema) if is_static else None
        limit = self.settings.dataset_field_count_limit
        await self.admin.create(name, *definition.define(headers, static, limit))
        return web.Response(text="Log stream created")

    async def schema(self, request: web.Request) -> web.Response:
        head = await asyncio.to_thread(self.catalog.head, _stream(request))
        return json_response(shapes.schema_shape(head.schema))

    async def info(self, request: web.Request) -> web.Response:
        return await self._describe(request, shapes.info_shape)

    async def stats(self, request: web.Request) -> web.Response:
        if "date" not in request.query:
            # pb needs sizes as integers, and is known only by Go's default agent.
            is_pb = request.headers.get("User-Agent", "").startswith("Go-http-client/")
            shape = partial(shapes.stats_shape, now=self.clock(), bare_sizes=is_pb)
            return await self._describe(request, shape)
        try:
            day = date.fromisoformat(request.query["date"]).isoformat()
        except ValueError as error:
            text = excerpt(request.query["date"])
            raise ServiceError(Kind.INVALID, f"date {text} is not YYYY-MM-DD") from error
        return await self._describe(request, lambda s: shapes.day_stats_shape(s, day))

    async def retention(self, request: web.Request) -> web.Response:
        head = await asyncio.to_thread(self.catalog.head, _stream(request))
        return json_response(rules.as_tasks(rules.retention_of(head)))

    async def set_retention(self, request: web.Request) -> web.Response:
        name, tasks = _stream(request), await read_json(request, list[rules.RetentionTask])
        await self.admin.set_retention(name, rules.from_tasks(tasks))
        return web.Response(text=f"set retention configuration for log stream {name}")

    async def flush(self, request: web.Request) -> web.Response:
        name = _stream(request)
        await self.admin.flush(name)
        return web.Response(text=f"log stream {name} flushed")

    async def compact(self, request: web.Request) -> web.Response:
        name = _stream(request)
        await self.admin.compact(name)
        return web.Response(text=f"log stream {name} compacted")

    async def _describe(
        self, request: web.Request, shape: Callable[[Snapshot], object]
    ) -> web.Response:
        snapshot = await self.snapshots.take(_stream(request), TimeRange())
        return json_response(shape(snapshot), headers=naming_silent(snapshot.silent))


def _stream(request: web.Request) -> StreamName:
    return stream_name(request.match_info["stream"])


def misdirected_ingest_routes() -> list[Route]:
    """For a query node that has no ingestor in its process."""

    async def refuse(request: web.Request) -> web.Response:
        raise ServiceError(Kind.INVALID, "this is a query node; send events to an ingestor")

    return [Route("POST", path, refuse, requires=Action.INGEST) for path in ("/api/v1/ingest", ONE)]
