"""Amazon Data Firehose's HTTP endpoint, on Parseable's ingest routes.

Firehose sends no headers of the user's choosing. It has an access key, and a header of attributes.
It takes only a 200 for success, and has no way to hear of one bad record among good ones.
"""

import time
from base64 import b64encode
from contextlib import suppress
from http import HTTPStatus

import msgspec
from aiohttp import web
from multidict import CIMultiDict

from common.catalog.names import StreamName
from common.errors import Kind, ServiceError
from common.web import bodies
from common.web.routes import json_response
from ingestor.api.intake import Intake, Source, Upload
from ingestor.protocols import firehose
from ingestor.protocols.batch import Batch

FIREHOSE = Source("firehose", (firehose.TIME,))

REQUEST_ID = "X-Amz-Firehose-Request-Id"
ATTRIBUTES = "X-Amz-Firehose-Common-Attributes"
ACCESS_KEY = "X-Amz-Firehose-Access-Key"
MAX_MESSAGE_CHARS = 8192


class _Attributes(msgspec.Struct, rename="camel"):
    common_attributes: dict[str, str]


def is_sender(request: web.Request) -> bool:
    sent = request.headers
    is_named = sent.get("X-P-Log-Source", "").lower() == "kinesis"
    return is_named or REQUEST_ID in sent or ATTRIBUTES in sent


def headers(request: web.Request) -> CIMultiDict[str]:
    """The request's headers, and the attributes that stand for more."""
    merged = CIMultiDict(request.headers)
    merged.update({key: value for key, value in _attributes(request).items() if _is_header(key)})
    return merged


def credentials(request: web.Request) -> str:
    """The access key is an API key, or user:password. Parseable's users give an attribute."""
    if ":" in (key := request.headers.get(ACCESS_KEY, "")):
        return "Basic " + b64encode(key.encode(errors="surrogateescape")).decode()
    given = key if " " in key or not key else f"ApiKey {key}"
    with suppress(ServiceError):
        return headers(request).get("Authorization", given)
    return given


async def deliver(
    intake: Intake,
    request: web.Request,
    stream: StreamName,
    merged: CIMultiDict[str],
    may_create: bool,
) -> web.Response:
    columns = {key: value for key, value in _attributes(request).items() if not _is_header(key)}
    upload = Upload(intake, request, FIREHOSE, stream, headers=merged, may_create=may_create)

    def decode() -> Batch:
        delivery = firehose.read_delivery(upload.body)
        upload.key, upload.identity = delivery.request_id, bytes(delivery.records)
        return firehose.decode(delivery, columns, intake.limit)

    async with upload:
        upload.key = request.headers.get(REQUEST_ID)
        await upload.read(bodies.inflater_for(request))
        stored = await upload.deliver(decode)
    if not stored.is_kept:  # The key makes the retry safe.
        raise ServiceError(Kind.UNAVAILABLE, stored.complaint("events"))
    return json_response(_reply(upload.key))


def reword(request: web.Request, error: web.Response) -> None:
    if is_sender(request):
        message = (error.text or "").strip()[:MAX_MESSAGE_CHARS]
        reply = _reply(request.headers.get(REQUEST_ID)) | {"errorMessage": message}
        error.body = msgspec.json.encode(reply)
        error.headers["Content-Type"] = "application/json"
        if error.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            # After a 413 alone, Firehose discards the records without saving them to its bucket.
            error.set_status(HTTPStatus.BAD_REQUEST)


def _reply(request_id: str | None) -> dict[str, object]:
    readable = (request_id or "").encode(errors="replace").decode()
    return {"requestId": readable, "timestamp": int(time.time() * 1000)}


def _attributes(request: web.Request) -> dict[str, str]:
    if ATTRIBUTES not in request.headers:
        return {}
    try:
        return msgspec.json.decode(request.headers[ATTRIBUTES], type=_Attributes).common_attributes
    except (ValueError, RecursionError) as error:
        raise ServiceError(Kind.INVALID, f"{ATTRIBUTES} cannot be read: {error}") from error


def _is_header(attribute: str) -> bool:
    return attribute.lower() == "authorization" or attribute.lower().startswith("x-p-")
