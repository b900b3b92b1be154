"""Requests in each protocol, as its senders make them."""

import json
import uuid
from base64 import b64decode, b64encode

import pyarrow as pa
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData

from tests.support.api import ok

AUTHORIZATION = "Basic " + b64encode(b"admin:admin").decode()
JSON = {"Content-Type": "application/json"}
PROTOBUF = {"Content-Type": "application/x-protobuf"}

NANOS = 1_700_000_000_123_456_789
WHEN = "2023-11-14T22:13:20.123456789"
THAT_DAY = {"startTime": "2023-11-14T00:00:00Z", "endTime": "2023-11-15T00:00:00Z"}


def call(api, method, path, body=b"", headers=None, **options):
    """For the paths that are not under /api/v1."""
    url = str(api.http.base_url).removesuffix("/api/v1/") + path
    content = body if isinstance(body, bytes | str) else json.dumps(body)
    return api.http.request(method, url, content=content, headers=headers, **options)


def any_value(value):
    match value:
        case None:
            return AnyValue()
        case list():
            return AnyValue(array_value={"values": map(any_value, value)})
        case dict():
            return AnyValue(kvlist_value={"values": pairs(value)})
    kind = {str: "string", bool: "bool", int: "int", float: "double", bytes: "bytes"}[type(value)]
    return AnyValue(**{f"{kind}_value": value})


def pairs(attributes):
    items = attributes.items() if isinstance(attributes, dict) else attributes
    return [KeyValue(key=key, value=any_value(value)) for key, value in items]


def otlp_logs(records, resource=(), scope=()):
    scoped = {"scope": {"attributes": pairs(scope)}, "log_records": records}
    logs = {"resource": {"attributes": pairs(resource)}, "scope_logs": [scoped]}
    return LogsData(resource_logs=[logs]).SerializeToString()


def otlp(api, stream, body, signal="logs", **options):
    kind = PROTOBUF if isinstance(body, bytes) else JSON
    return call(api, "POST", f"/v1/{signal}", body, kind | {"X-P-Stream": stream}, **options)


def bulk_body(index, documents, action="create"):
    lines = [d if isinstance(d, bytes) else json.dumps(d).encode() for d in documents]
    head = json.dumps({action: {"_index": index}}).encode()
    return b"".join(b"%b\n%b\n" % (head, line) for line in lines)


def bulk(api, body, headers=None, **options):
    kind = {"Content-Type": "application/x-ndjson"}
    return call(api, "POST", "/_bulk", body, kind | (headers or {}), **options)


def statuses(response):
    return [next(iter(item.values()))["status"] for item in ok(response).json()["items"]]


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, data):
    return bytes([number << 3 | 2]) + varint(len(data)) + data


def nest(path, data):
    """Put the data in a field of a field of..., by their numbers."""
    return field(path[0], nest(path[1:], data)) if path else data


def loki_protobuf(*streams):
    """Written from push.proto by hand, so that it checks the server's declaration of it."""

    def entry(nanos, line, metadata=()):
        time = b"\x08%b\x10%b" % tuple(map(varint, divmod(nanos, 10**9)))
        listed = (field(3, field(1, name) + field(2, value)) for name, value in metadata)
        return field(2, field(1, time) + field(2, line) + b"".join(listed))

    push = b"".join(
        field(1, field(1, labels) + b"".join(entry(*each) for each in entries))
        for labels, entries in streams
    )
    return pa.compress(push, "snappy", asbytes=True)


def loki(api, stream, body, headers=None, **options):
    kind = PROTOBUF if isinstance(body, bytes) else JSON
    headers = kind | {"X-P-Stream": stream} | (headers or {})
    return call(api, "POST", "/loki/api/v1/push", body, headers, **options)


def firehose(api, stream, records, request_id=None, timestamp=NANOS // 10**6, key="admin:admin"):
    request_id = request_id or str(uuid.uuid4())
    data = [{"data": r if isinstance(r, str) else b64encode(r).decode()} for r in records]
    headers = JSON | {
        "X-Amz-Firehose-Protocol-Version": "1.0",
        "X-Amz-Firehose-Request-Id": request_id,
        "X-Amz-Firehose-Access-Key": key,
        "X-Amz-Firehose-Common-Attributes": json.dumps(
            {"commonAttributes": {"X-P-Stream": stream}}
        ),
    }
    body = {"requestId": request_id, "timestamp": timestamp, "records": data}
    return call(api, "POST", "/api/v1/ingest", body, headers, auth=None)


def text(api, stream, body):
    return api.post(stream, body, {"Content-Type": "text/plain; charset=utf-8"})


def kept(api, stream):
    """The stream's refused records, oldest first."""
    return api.get(f"/logstream/{stream}/rejected", limit=1000)["records"][::-1]


def original(record):
    exact = record.get("record_base64")
    return b64decode(exact) if exact else record["record"].encode()
