"""Queries, and the routes for exploring a stream."""

from typing import Any, Literal

from msgspec import Struct

from querier.api.reading.query import QueryBody
from querier.explore.counts import Counts, CountsRequest
from querier.explore.paging import Context, ContextRequest, PageRequest
from querier.explore.patterns import Patterns, PatternsRequest
from querier.explore.searchbox.translation import SearchRequest, Translation
from querier.explore.tail import TailBody, TailEvent
from querier.explore.top_values import TopValues, ValuesRequest
from querier.explore.walking import Page
from querier.openapi.operation import API, JSON, LINES, STREAM, Operation, Parameter
from querier.query.output import Format


class RecordsWithFields(Struct):
    fields: list[str]
    records: list[dict[str, Any]]


_PARTIAL = Parameter("query", "partial", "Answer even though an ingestor is silent", bool)
_FORMATS = Literal["json", "ndjson", "csv", "arrow", "parquet"]

OPERATIONS = [
    Operation(
        f"POST {API}/query",
        "query",
        "Run SQL",
        dict.fromkeys(known.value for known in Format)
        | {JSON: list[dict[str, Any]] | RecordsWithFields},
        {JSON: QueryBody},
        (
            Parameter("query", "format", "By default, as `Accept` says, or json", _FORMATS),
            Parameter("query", "fields", "With json: name the result's columns too", bool),
            Parameter("query", "streaming", "With json: lines, each an array of rows", bool),
            Parameter("query", "sendNull", "With json and ndjson: keep nulls", bool),
            _PARTIAL,
        ),
    ),
    *(
        Operation(f"POST {STREAM}/{name}", "query", does, {JSON: reply}, {JSON: body}, (_PARTIAL,))
        for name, does, body, reply in [
            ("rows", "Page through rows by cursor", PageRequest, Page),
            ("context", "The rows around a row or a time", ContextRequest, Context),
            ("counts", "Count rows over time", CountsRequest, Counts),
            ("values", "A column's most common values", ValuesRequest, TopValues),
            ("patterns", "Group messages into templates", PatternsRequest, Patterns),
        ]
    ),
    Operation(
        f"POST {STREAM}/search",
        "query",
        "Turn a search into a filter",
        {JSON: Translation},
        {JSON: SearchRequest},
    ),
    Operation(
        f"POST {STREAM}/tail",
        "query",
        "Follow new rows, as one event on each line",
        {LINES: TailEvent},
        {JSON: TailBody},
        is_body_optional=True,
    ),
]
