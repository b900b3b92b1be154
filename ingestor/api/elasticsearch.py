"""Elasticsearch's _bulk, and what shippers ask before they will use it.

Filebeat and Logstash resend for ever a request that gets a 400, so a bad document is only ever
reported in its own item.
"""

import asyncio
import time
from functools import partial
from http import HTTPStatus
from operator import attrgetter

import msgspec
from aiohttp import web

from common.auth import Action, Caller
from common.catalog.names import StreamName, writable_stream_name
from common.errors import Kind, ServiceError
from common.events.splitter import MAX_REFUSED_RECORDS
from common.web import bodies
from common.web.routes import CALLER, Route
from ingestor.api.intake import Intake, Source, Stored, Upload
from ingestor.protocols import bulk
from ingestor.protocols.batch import Batch, encode

ELASTICSEARCH = Source("elasticsearch", (bulk.TIME,))

# With no more documents than this, the write path never refuses them all for the faults of some.
PART_DOCUMENTS = MAX_REFUSED_RECORDS

_HEADERS = {"X-Elastic-Product": "Elasticsearch", "Content-Type": "application/json"}
_ROOT = {
    "name": "skidway",
    "cluster_name": "skidway",
    "cluster_uuid": "skidway",
    "version": {"number": "8.19.0", "build_flavor": "default"},
    "tagline": "You Know, for Search",
}
_LICENSE = {"uid": "skidway", "type": "basic", "mode": "basic", "status": "active"}
_FACTS: dict[str, object] = {
    "/_license": {"license": _LICENSE},
    "/_xpack": {"license": _LICENSE, "features": {"ilm": {"available": True, "enabled": True}}},
    "/_cluster/health": {"cluster_name": "skidway", "status": "green"},
    "/_nodes{rest:(/.*)?}": {"nodes": {}},
}
# Shippers look for these, and create any that they miss. Each is said to exist, and does nothing.
_SET_UP = "/{kind:_ilm|_index_template|_component_template|_template|_ingest|_data_stream|_alias}"

_CREATED = {verb: b'{"%b":{"status":201}}' % verb.encode() for verb in bulk.VERBS}
_ERROR_TYPES = {
    401: "security_exception",
    403: "security_exception",
    429: "es_rejected_execution_exception",
    503: "es_rejected_execution_exception",
}

# For an item, 429 is the one status that every sender retries.
_UNKEPT = {Kind.UNAVAILABLE: 429, Kind.FORBIDDEN: 403}

_Failure = tuple[int, str]  # A status and a reason.


class ElasticsearchApi:
    def __init__(self, intake: Intake) -> None:
        self._intake = intake

    def routes(self) -> list[Route]:
        route = partial(Route, requires=Action.INGEST, reword=_reword)
        return [
            *(route(method, "/", _root, requires=Action.PUBLIC) for method in ("GET", "HEAD")),
            *(route("GET", path, partial(_tell, fact)) for path, fact in _FACTS.items()),
            *(
                route(method, path, self.bulk)
                for path in ("/_bulk", "/{index}/_bulk")
                for method in ("POST", "PUT")
            ),
            *(
                route(method, _SET_UP + "/{name:.+}", partial(_tell, reply))
                for method, reply in [("GET", {}), ("HEAD", {}), ("PUT", {"acknowledged": True})]
            ),
        ]

    async def bulk(self, request: web.Request) -> web.Response:
        started, index = time.monotonic(), request.match_info.get("index")
        named = request.headers.get("X-P-Stream")
        stream = None if named is None else writable_stream_name(named)
        caller, agent = request[CALLER], request.headers.get("User-Agent", "")
        home, is_mixed = stream or _stream_for_whole_body(index), stream is None
        async with Upload(self._intake, request, ELASTICSEARCH, home, is_mixed=is_mixed) as upload:
            body = await upload.read(bodies.inflater_for(request))
            if caller.may(Action.INGEST, home) and b'"_index"' not in body:
                upload.keep_under = home
            decode = partial(bulk.decode, body, self._intake.limit, index, stream)
            items = await upload.translate(decode, attrgetter("size"))
            if not items.verbs:
                raise ServiceError(Kind.INVALID, "the body is empty; send actions and documents")
            failures = await _store(upload, items, caller, agent.startswith("Fluent-Bit"))

        replies = list(map(_CREATED.__getitem__, items.verbs))
        for position, (status, reason) in failures.items():
            item = {"status": status, "error": _error(status, reason)}
            replies[position - 1] = encode({items.verbs[position - 1]: item})
        # Vector and Fluent Bit search the reply for exactly this spelling and order.
        took_ms = int((time.monotonic() - started) * 1000)
        opening = b'{"took":%d,"errors":%b,"items":[' % (took_ms, encode(bool(failures)))
        return web.Response(body=b"%b%b]}" % (opening, b",".join(replies)), headers=_HEADERS)


async def _store(
    upload: Upload, items: bulk.Bulk, caller: Caller, resends_all: bool
) -> dict[int, _Failure]:
    """Store every stream's documents, and return the items that failed, by position.

    At any failure but 409, Fluent Bit `resends_all` of its chunk, good rows included.
    """
    if resends_all:
        for stream in items.batches:
            caller.require(Action.INGEST, stream)

    async def outcome(stream: StreamName, part: Batch, name: str) -> Stored | ServiceError:
        try:
            caller.require(Action.INGEST, stream)
            return await upload.store(stream, part, name)
        except ServiceError as error:
            return ServiceError(error.kind, str(error))  # Without the frames that hold the body.

    parts = [
        (stream, part, f"\npart {number}")
        for stream, batch in items.batches.items()
        for number, part in enumerate(batch.parts(PART_DOCUMENTS))
    ]
    outcomes = await asyncio.gather(*(outcome(*part) for part in parts))
    errors = [each for each in outcomes if isinstance(each, ServiceError)]
    if len(errors) == len(parts):  # Nothing was stored, so the request can be resent whole.
        raise next((error for error in errors if error.kind is Kind.UNAVAILABLE), errors[0])

    failures: dict[int, _Failure] = {}
    for (stream, part, name), stored in zip(parts, outcomes, strict=True):
        if isinstance(stored, ServiceError):
            if status := _UNKEPT.get(stored.kind):
                positions = [*part.positions, *(each.position or 0 for each in part.refused)]
                failures |= dict.fromkeys(positions, (status, str(stored)))
                continue
            stored = await upload.refuse(stream, part, name, str(stored))
        status = 409 if stored.is_kept and resends_all else 400
        failures |= {each.position or 0: (status, each.reason) for each in stored.refused}
    return failures


def _stream_for_whole_body(index: str | None) -> StreamName:
    """The stream of the actions that name none."""
    try:
        return bulk.stream_for(index) if index else bulk.DEFAULT_STREAM
    except ServiceError:
        return bulk.DEFAULT_STREAM


async def _root(request: web.Request) -> web.Response:
    if "text/html" in request.headers.get("Accept", ""):
        return web.Response(status=HTTPStatus.NOT_FOUND, text="this node has no console\n")
    return await _tell(_ROOT, request)


async def _tell(fact: object, request: web.Request) -> web.Response:
    return web.Response(body=msgspec.json.encode(fact), headers=_HEADERS)


def _error(status: int, reason: str) -> dict[str, str]:
    return {"type": _ERROR_TYPES.get(status, "illegal_argument_exception"), "reason": reason}


def _reword(request: web.Request, error: web.Response) -> None:
    cause = _error(error.status, (error.text or "").strip())
    error.body = encode({"error": {"root_cause": [cause], **cause}, "status": error.status})
    error.headers.update(_HEADERS)
