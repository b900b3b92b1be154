"""Parseable's ingest routes."""

from aiohttp import web

from common.auth import Action
from common.catalog.names import StreamName, writable_stream_name
from common.errors import Kind, ServiceError, excerpt
from common.settings import MIB
from common.web import bodies
from common.web.routes import Route, json_response
from ingestor.api.labels import read_labels
from ingestor.pipeline.budget import Budget
from ingestor.service import Ingestor
from ingestor.submission import Reply, Submission

IN_FLIGHT_BYTES = 48 * MIB  # Bodies as they were sent, and as much again once inflated.


class EventsApi:
    def __init__(self, ingestor: Ingestor, limit_bytes: int) -> None:
        self._ingestor = ingestor
        self._limit = limit_bytes
        # Two budgets, always taken in this order, so that requests cannot block each other.
        self._sent = Budget(max(IN_FLIGHT_BYTES, 2 * limit_bytes))
        self._inflated = Budget(max(IN_FLIGHT_BYTES, 2 * limit_bytes))

    def routes(self) -> list[Route]:
        return [
            Route("POST", "/api/v1/ingest", self.by_header, requires=Action.INGEST),
            Route("POST", "/api/v1/logstream/{stream}", self.by_path, requires=Action.INGEST),
        ]

    async def by_header(self, request: web.Request) -> web.Response:
        name = request.headers.get("X-P-Stream")
        if name is None:
            raise ServiceError(Kind.INVALID, "name the stream in the X-P-Stream header")
        return await self._ingest(request, writable_stream_name(name), create=True)

    async def by_path(self, request: web.Request) -> web.Response:
        stream = writable_stream_name(request.match_info["stream"])
        return await self._ingest(request, stream, create=False)

    async def _ingest(self, request: web.Request, stream: StreamName, create: bool) -> web.Response:
        source = request.headers.get("X-P-Log-Source", "json")
        if source.lower() != "json":
            raise ServiceError(Kind.INVALID, f"X-P-Log-Source {excerpt(source)} is not supported")
        tags, metadata = read_labels(request.headers)
        inflater = bodies.inflater_for(request)
        key = request.headers.get("Idempotency-Key")

        # A body of unknown size is charged the most that it could be, until it is known.
        sent, inflated = min(request.content_length or self._limit, self._limit), 0
        await self._sent.take(sent)
        try:
            body = await bodies.read_body(request, self._limit)
            sent = self._sent.shrink(sent, len(body))
            if inflater:
                await self._inflated.take(self._limit)
                inflated = self._limit
                body = await bodies.inflate(inflater, body, self._limit)
                inflated = self._inflated.shrink(inflated, len(body))
            if not body or body.isspace():
                raise ServiceError(Kind.INVALID, "the body is empty; send JSON events")
            submission = Submission(body, tags, metadata, create, key)
            reply = await self._ingestor.ingest(stream, submission)
        finally:
            self._sent.give(sent)
            self._inflated.give(inflated)
        return json_response(reply, _status(reply))


def _status(reply: Reply) -> int:
    """A shipper that saw an error would drop or resend the good records along with the bad."""
    return 400 if reply.rejected and not reply.accepted else 200
