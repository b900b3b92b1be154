"""A log record is a row."""

from typing import Any

import numpy as np
import pyarrow.compute as pc
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData

from ingestor.protocols.batch import Row, Shared
from ingestor.protocols.columns import Columns, names_of
from ingestor.protocols.dating import PLAIN_NANOSECONDS, instant
from ingestor.protocols.otlp.attribute_columns import Values, add_attributes
from ingestor.protocols.otlp.reading import Reading, Signal
from ingestor.protocols.otlp.values import plain
from ingestor.protocols.wire import FIXED32, FIXED64, VARINT, Fields, Spans, tag

_BANDS = ("TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL")
_SEVERITIES = dict(enumerate((band + step for band in _BANDS for step in ("", "2", "3", "4")), 1))

_TAGS = (
    _TIME := tag(1, FIXED64),
    _SEVERITY := tag(2, VARINT),
    _SEVERITY_TEXT := tag(3),
    _BODY := tag(5),
    _ATTRIBUTES := tag(6),
    _DROPPED := tag(7, VARINT),
    _FLAGS := tag(8, FIXED32),
    _TRACE := tag(9),
    _SPAN := tag(10),
    _OBSERVED := tag(11, FIXED64),
    _EVENT := tag(12),
)


def _read(scope: Any, origin: Shared, reading: Reading) -> None:
    reading.add(origin, scope.log_records, "LogRecord", _fields)


def _fields(record: Any, now: int) -> Row:
    """Spelled out field by field, because this runs for every record."""
    observed, body = record.observed_time_unix_nano, record.body
    time = record.time_unix_nano or observed or now
    row = {
        "time_unix_nano": time if time >= PLAIN_NANOSECONDS else instant(time),
        "body": body.string_value or plain(body),
    }
    if observed:
        row["observed_time_unix_nano"] = instant(observed)
    if severity := record.severity_number:
        row["severity_number"] = severity
    if text := record.severity_text or _SEVERITIES.get(severity):
        row["severity_text"] = text
    if trace := record.trace_id:
        row["trace_id"] = trace.hex()
    if span := record.span_id:
        row["span_id"] = span.hex()
    if flags := record.flags:
        row["flags"] = flags
    if name := record.event_name:
        row["event_name"] = name
    if dropped := record.dropped_attributes_count:
        row["log_record_dropped_attributes_count"] = dropped
    return row


def _fill(records: list[bytes], columns: Columns) -> None:
    """The same as `_fields`, by column."""
    fields = Fields(Spans.of(records), _TAGS)
    time, observed = fields.one(_TIME).fixed64(), fields.one(_OBSERVED).fixed64()
    time = np.where(time, time, np.where(observed, observed, columns.now))
    columns.add_times("time_unix_nano", time)
    columns.add_times("observed_time_unix_nano", observed)

    rows = np.arange(len(records))
    bodies = Values(columns, rows, fields.one(_BODY))
    bodies.add("body", rows)
    bodies.finish()

    severities, texts = fields.one(_SEVERITY).int32(), fields.one(_SEVERITY_TEXT).text()
    texts = pc.if_else(pc.equal(texts, ""), names_of(severities, _SEVERITIES), texts)
    columns.add_set("severity_number", severities)
    columns.add_set("severity_text", texts)
    columns.add_set("trace_id", fields.one(_TRACE).hex())
    columns.add_set("span_id", fields.one(_SPAN).hex())
    columns.add_set("flags", fields.one(_FLAGS).fixed32())
    columns.add_set("event_name", fields.one(_EVENT).text())
    columns.add_set("log_record_dropped_attributes_count", fields.one(_DROPPED).uint32())
    add_attributes(columns, *fields.every(_ATTRIBUTES))


LOGS = Signal(
    "logs",
    LogsData,
    _read,
    times=("time_unix_nano", "observed_time_unix_nano"),
    columns=[
        *("body", "severity_number", "severity_text", "trace_id", "span_id", "flags"),
        *("event_name", "log_record_dropped_attributes_count"),
    ],
    fill=_fill,
)
