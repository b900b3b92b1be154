"""A span is a row. Its events and its links are each one column of JSON text."""

from typing import Any

import numpy as np
from opentelemetry.proto.trace.v1.trace_pb2 import Span, TracesData

from ingestor.protocols.batch import Row, Shared, encode
from ingestor.protocols.columns import Columns, names_of
from ingestor.protocols.dating import instant
from ingestor.protocols.otlp.attribute_columns import add_attributes
from ingestor.protocols.otlp.reading import Reading, Signal, present
from ingestor.protocols.otlp.values import attributes
from ingestor.protocols.wire import FIXED32, FIXED64, VARINT, Fields, Spans, tag

_KINDS = dict(enumerate(["UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"]))
_STATUSES = dict(enumerate(["UNSET", "OK", "ERROR"]))

_IDS = {"span_trace_id": tag(1), "span_span_id": tag(2), "span_parent_span_id": tag(4)}
_COUNTS = {
    "span_dropped_attributes_count": tag(10, VARINT),
    "span_dropped_events_count": tag(12, VARINT),
    "span_dropped_links_count": tag(14, VARINT),
}
_TAGS = (
    *_IDS.values(),
    *_COUNTS.values(),
    _STATE := tag(3),
    _NAME := tag(5),
    _KIND := tag(6, VARINT),
    _START := tag(7, FIXED64),
    _END := tag(8, FIXED64),
    _ATTRIBUTES := tag(9),
    _EVENTS := tag(11),
    _LINKS := tag(13),
    _STATUS := tag(15),
    _FLAGS := tag(16, FIXED32),
)
_MESSAGE, _CODE = tag(2), tag(3, VARINT)  # In a status.


def _read(scope: Any, origin: Shared, reading: Reading) -> None:
    reading.add(origin, scope.spans, "Span", _fields)


def _fields(span: Any, now: int) -> Row:
    start, end, status = span.start_time_unix_nano, span.end_time_unix_nano, span.status
    row = {
        "span_start_time_unix_nano": instant(start or end or now),
        "span_name": span.name,
        "span_kind": span.kind,
        "span_kind_description": _KINDS.get(span.kind),
        "span_status_code": status.code,
        "span_status_description": _STATUSES.get(status.code),
    }
    if start and end:
        row["span_duration_ns"] = end - start
    return (
        row
        | _events_and_links(span)
        | present(
            span_end_time_unix_nano=end and instant(end),
            span_trace_id=span.trace_id.hex(),
            span_span_id=span.span_id.hex(),
            span_parent_span_id=span.parent_span_id.hex(),
            span_trace_state=span.trace_state,
            span_flags=span.flags,
            span_status_message=status.message,
            span_dropped_attributes_count=span.dropped_attributes_count,
            span_dropped_events_count=span.dropped_events_count,
            span_dropped_links_count=span.dropped_links_count,
        )
    )


def _fill(records: list[bytes], columns: Columns) -> None:
    """The same as `_fields`, by column."""
    fields = Fields(Spans.of(records), _TAGS)
    status = Fields(fields.one(_STATUS), (_MESSAGE, _CODE))
    start, end = fields.one(_START).fixed64(), fields.one(_END).fixed64()
    kinds, codes = fields.one(_KIND).int32(), status.one(_CODE).int32()
    timed = np.flatnonzero((start != 0) & (end != 0))
    placed = np.where(start, start, np.where(end, end, columns.now))
    columns.add_times("span_start_time_unix_nano", placed)
    columns.add_times("span_end_time_unix_nano", end)
    columns.add("span_name", fields.one(_NAME).text())
    columns.add("span_kind", kinds)
    columns.add_set("span_kind_description", names_of(kinds, _KINDS))
    columns.add("span_status_code", codes)
    columns.add_set("span_status_description", names_of(codes, _STATUSES))
    columns.add("span_duration_ns", (end - start)[timed], timed)
    for name, wanted in _IDS.items():
        columns.add_set(name, fields.one(wanted).hex())
    for name, wanted in _COUNTS.items():
        columns.add_set(name, fields.one(wanted).uint32())
    columns.add_set("span_trace_state", fields.one(_STATE).text())
    columns.add_set("span_flags", fields.one(_FLAGS).fixed32())
    columns.add_set("span_status_message", status.one(_MESSAGE).text())
    eventful = np.union1d(fields.every(_EVENTS)[0], fields.every(_LINKS)[0]).tolist()
    columns.add_some({row: _events_and_links(Span.FromString(records[row])) for row in eventful})
    add_attributes(columns, *fields.every(_ATTRIBUTES))


def _events_and_links(span: Any) -> Row:
    return present(
        span_events=span.events and encode(list(map(_event, span.events))).decode(),
        span_links=span.links and encode(list(map(_link, span.links))).decode(),
    )


def _event(event: Any) -> Row:
    return present(
        name=event.name,
        time_unix_nano=event.time_unix_nano,
        attributes=attributes(event.attributes),
        dropped_attributes_count=event.dropped_attributes_count,
    )


def _link(link: Any) -> Row:
    return present(
        trace_id=link.trace_id.hex(),
        span_id=link.span_id.hex(),
        trace_state=link.trace_state,
        flags=link.flags,
        attributes=attributes(link.attributes),
        dropped_attributes_count=link.dropped_attributes_count,
    )


TRACES = Signal(
    "traces",
    TracesData,
    _read,
    times=("span_start_time_unix_nano", "span_end_time_unix_nano"),
    columns=[
        f"span_{name}"
        for name in (
            *("name", "kind", "kind_description", "status_code", "status_description"),
            *("status_message", "duration_ns", "trace_id", "span_id", "parent_span_id"),
            *("trace_state", "flags", "events", "links", "dropped_attributes_count"),
            *("dropped_events_count", "dropped_links_count"),
        )
    ],
    fill=_fill,
)
