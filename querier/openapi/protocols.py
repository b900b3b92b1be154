"""Other systems' ways in. Their makers define the bodies."""

from typing import Any

from querier.openapi.ingesting import KEY
from querier.openapi.operation import JSON, LINES, TEXT, Content, Operation, Parameter

_OBJECT: Content = {JSON: dict[str, Any]}
_EITHER: Content = {"application/x-protobuf": None, **_OBJECT}
_HEADERS = (Parameter("header", "X-P-Stream", "The stream, in place of the default one"), KEY)
_TENANT = Parameter("header", "X-Scope-OrgID", "The stream, if X-P-Stream does not name one")

_SET_UP = (
    "Elasticsearch's set-up, which is accepted and does nothing. `kind` is _ilm, _index_template, "
    "_component_template, _template, _ingest, _data_stream or _alias"
)

OPERATIONS = [
    *(
        Operation(f"POST /v1/{signal}", "ingest", f"OTLP {signal}", _EITHER, _EITHER, _HEADERS)
        for signal in ("logs", "traces", "metrics")
    ),
    Operation(
        "POST /loki/api/v1/push", "ingest", "Loki's push", {}, _EITHER, (*_HEADERS, _TENANT), 204
    ),
    Operation("GET /ready", "public", "Loki's health check", TEXT),
    *(
        Operation(
            f"{method} {path}", "ingest", "Elasticsearch's bulk", _OBJECT, {LINES: None}, _HEADERS
        )
        for path in ("/_bulk", "/{index}/_bulk")
        for method in ("POST", "PUT")
    ),
    Operation("GET /", "public", "The console for a browser, else a greeting", _OBJECT),
    Operation("HEAD /", "public", "Elasticsearch's ping"),
    *(
        Operation(f"GET {path}", "ingest", "Part of Elasticsearch's handshake", _OBJECT)
        for path in ("/_license", "/_xpack", "/_cluster/health", "/_nodes{rest}")
    ),
    *(
        Operation(f"{method} /{{kind}}/{{name}}", "ingest", _SET_UP, _OBJECT)
        for method in ("GET", "HEAD", "PUT")
    ),
]
