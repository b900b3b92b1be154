"""Parseable's ingest routes. They take JSON events, lines of text, and Firehose's requests."""

from collections.abc import Mapping
from functools import partial

from aiohttp import web

from common.auth import Action
from common.catalog.names import StreamName, writable_stream_name
from common.errors import Kind, ServiceError, excerpt
from common.events import parcel
from common.web import bodies
from common.web.routes import Route, json_response
from ingestor.api import firehose
from ingestor.api.intake import Intake, Source, Upload
from ingestor.protocols import text
from ingestor.submission import JSON_SOURCE, Rejected, Reply

JSON = Source(JSON_SOURCE)
TEXT = Source("text")
PARCEL = Source("parcel", (parcel.TIME_COLUMN,))


class EventsApi:
    def __init__(self, intake: Intake) -> None:
        self._intake = intake

    def routes(self) -> list[Route]:
        return [
            Route(
                "POST",
                path,
                self.ingest,
                requires=Action.INGEST,
                credentials=firehose.credentials,
                reword=firehose.reword,
            )
            for path in ("/api/v1/ingest", "/api/v1/logstream/{stream}")
        ]

    async def ingest(self, request: web.Request) -> web.Response:
        may_create = "stream" not in request.match_info
        if firehose.is_sender(request):
            headers = firehose.headers(request)
            stream = _stream(request, headers)
            return await firehose.deliver(self._intake, request, stream, headers, may_create)

        stream, source = _stream(request, request.headers), _source(request.headers)
        async with Upload(self._intake, request, source, stream, may_create=may_create) as upload:
            body = await upload.read(bodies.inflater_for(request))
            if not body or body.isspace():
                raise ServiceError(Kind.INVALID, "the body is empty; send JSON events or text")
            if source is JSON:
                reply = await upload.ingest()
            else:
                if source is PARCEL:
                    stored = await upload.deliver_parcel()
                else:
                    stored = await upload.deliver(partial(text.decode, body))
                rejected = [Rejected(each.position or 0, each.reason) for each in stored.refused]
                reply = Reply(stored.accepted, tuple(rejected))
        response = json_response(reply, _status(reply))
        if source is PARCEL:
            response.headers[parcel.WINDOW_HEADER] = str(self._intake.ingestor.idempotency_window_s)
        return response


def _stream(request: web.Request, headers: Mapping[str, str]) -> StreamName:
    name = request.match_info.get("stream", headers.get("X-P-Stream"))
    if name is None:
        raise ServiceError(Kind.INVALID, "name the stream in the X-P-Stream header")
    return writable_stream_name(name)


def _source(headers: Mapping[str, str]) -> Source:
    if headers.get("Content-Type") == parcel.CONTENT_TYPE:
        return PARCEL
    named = headers.get("X-P-Log-Source")
    if named is None:
        return TEXT if headers.get("Content-Type", "").lower().startswith("text/plain") else JSON
    if named.lower() != JSON.name:
        raise ServiceError(
            Kind.INVALID,
            f"X-P-Log-Source {excerpt(named)} is not supported here; use json or kinesis, "
            "and send OpenTelemetry to /v1/logs, /v1/traces or /v1/metrics",
        )
    return JSON


def _status(reply: Reply) -> int:
    """A shipper that saw an error would drop or resend the good records along with the bad."""
    return 400 if reply.rejected and not reply.accepted else 200
