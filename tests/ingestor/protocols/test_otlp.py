"""OpenTelemetry, from its Python SDK and from requests made by hand."""

import json
import logging
import math

import pytest
from google.protobuf import json_format
from google.rpc.status_pb2 import Status
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.logs import SeverityNumber
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.metrics.view import ExponentialBucketHistogramAggregation, View
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from tests.support.api import ok
from tests.support.protocols import (
    AUTHORIZATION,
    JSON,
    NANOS,
    THAT_DAY,
    WHEN,
    any_value,
    call,
    kept,
    original,
    otlp,
    otlp_logs,
    pairs,
)

RESOURCE = Resource({"service.name": "cart"})


@pytest.fixture
def exporter(server, monkeypatch, caplog):
    """The SDK's exporters get a URL and credentials, and nothing else."""
    monkeypatch.setenv("NO_PROXY", "*")
    yield lambda kind, signal, **options: kind(
        f"{server.url}/v1/{signal}", headers={"Authorization": AUTHORIZATION}, **options
    )
    assert not [r for r in caplog.get_records("call") if r.levelno >= logging.WARNING]


def holds(row, **expected):
    assert {name: row.get(name) for name in expected} == expected


def test_logs_from_the_sdk(api, exporter):
    provider = LoggerProvider(RESOURCE)
    sender = exporter(OTLPLogExporter, "logs", compression=Compression.Gzip)
    provider.add_log_record_processor(BatchLogRecordProcessor(sender))
    for n in range(300):
        provider.get_logger("shop", "1.2").emit(
            timestamp=NANOS + n,
            severity_number=SeverityNumber.WARN2,
            body=f"line {n}",
            attributes={"n": n, "ms": 1.0, "ok": False, "tags": ["a", "b"], "db": {"host": "h"}},
        )
    provider.shutdown()

    rows = api.rows("SELECT * FROM otel_logs ORDER BY n", **THAT_DAY)
    assert [row["body"] for row in rows] == [f"line {n}" for n in range(300)]
    holds(rows[0], time_unix_nano=WHEN, severity_text="WARN2", severity_number=14, n=0, ok=False)
    holds(rows[0], tags=["a", "b"], db_host="h", scope_name="shop", scope_version="1.2")
    assert rows[0]["service.name"] == "cart"
    holds(api.types("otel_logs"), n="Int64", ms="Float64", ok="Boolean")
    assert "Timestamp" in api.types("otel_logs")["observed_time_unix_nano"]


def test_a_span_from_the_sdk_is_one_row(api, exporter):
    provider = TracerProvider(resource=RESOURCE)
    provider.add_span_processor(BatchSpanProcessor(exporter(OTLPSpanExporter, "traces")))
    tracer = provider.get_tracer("shop")
    parent = tracer.start_span("parent", start_time=NANOS - 5)
    ids = parent.get_span_context()
    child = tracer.start_span(
        "child",
        trace.set_span_in_context(parent),
        trace.SpanKind.CLIENT,
        {"http.status": 503, "span_name": "mine"},
        [trace.Link(ids, {"why": "retry"})],
        NANOS,
    )
    child.add_event("first", {"n": 1}, NANOS + 1)
    child.add_event("second", timestamp=NANOS + 2)
    child.set_status(trace.StatusCode.ERROR, "boom")
    child.end(NANOS + 1500)
    parent.end(NANOS + 2000)
    provider.shutdown()

    row, other = api.rows("SELECT * FROM otel_traces ORDER BY span_name", **THAT_DAY)
    holds(row, span_name="child", attribute_span_name="mine", span_kind_description="CLIENT")
    holds(row, span_start_time_unix_nano=WHEN, span_duration_ns=1500, span_status_message="boom")
    holds(row, span_trace_id=f"{ids.trace_id:032x}", span_parent_span_id=other["span_span_id"])
    assert row["http.status"] == 503
    assert json.loads(row["span_events"]) == [
        {"name": "first", "time_unix_nano": NANOS + 1, "attributes": {"n": 1}},
        {"name": "second", "time_unix_nano": NANOS + 2},
    ]
    holds(json.loads(row["span_links"])[0], span_id=f"{ids.span_id:016x}")
    assert api.get("/logstream/otel_traces/info")["telemetryType"] == "traces"


def test_metrics_from_the_sdk(api, exporter):
    reader = PeriodicExportingMetricReader(exporter(OTLPMetricExporter, "metrics"), math.inf)
    view = View(instrument_name="size", aggregation=ExponentialBucketHistogramAggregation())
    provider = MeterProvider([reader], RESOURCE, views=[view])
    meter = provider.get_meter("shop")
    meter.create_counter("orders", "1", "Orders taken").add(3, {"shop": "a"})
    meter.create_gauge("load").set(0.5)
    meter.create_histogram("ms", explicit_bucket_boundaries_advisory=[1, 10]).record(7)
    meter.create_histogram("size").record(4)
    provider.force_flush()

    rows = {row["metric_name"]: row for row in api.rows("SELECT * FROM otel_metrics")}
    provider.shutdown()
    holds(rows["orders"], metric_type="sum", data_point_value=3, is_monotonic=True, shop="a")
    holds(rows["orders"], aggregation_temporality_description="CUMULATIVE", metric_unit="1")
    holds(rows["load"], metric_type="gauge", data_point_value=0.5)
    holds(rows["ms"], data_point_bucket_counts=[0, 1, 0], data_point_explicit_bounds=[1, 10])
    holds(rows["ms"], data_point_count=1, data_point_sum=7, data_point_min=7)
    holds(rows["size"], metric_type="exponential_histogram", data_point_max=4)
    assert sum(rows["size"]["positive_bucket_count"]) == 1


@pytest.mark.parametrize("as_json", [False, True])
def test_summaries_exemplars_and_zeros(api, stream, as_json):
    exemplar = {"as_double": 0.25, "filtered_attributes": pairs({"k": "v"})}
    point = {"time_unix_nano": NANOS, "as_int": 0, "exemplars": [exemplar]}
    summary = {"count": 2, "quantile_values": [{"quantile": 0, "value": 1.5}]}
    metrics = [
        {"name": "g", "gauge": {"data_points": [point]}, "metadata": pairs({"origin": "prom"})},
        {"name": "s", "summary": {"data_points": [summary]}},
    ]
    request = MetricsData(resource_metrics=[{"scope_metrics": [{"metrics": metrics}]}])
    body = json_format.MessageToDict(request) if as_json else request.SerializeToString()
    ok(otlp(api, stream, body, "metrics"))
    gauge, summed = api.rows(f"SELECT * FROM {stream} ORDER BY metric_name")
    holds(gauge, data_point_value=0, origin="prom", time_unix_nano=WHEN)
    assert json.loads(gauge["exemplars"]) == [{"value": 0.25, "attributes": {"k": "v"}}]
    holds(summed, data_point_quantile_values_quantile=[0], data_point_quantile_values_value=[1.5])


def json_logs(*records):
    return {"resourceLogs": [{"resource": None, "scopeLogs": [{"logRecords": list(records)}]}]}


def test_the_quirks_of_json(api, stream):
    record = {
        "timeUnixNano": str(NANOS),
        "observedTimeUnixNano": NANOS,
        "severityNumber": "SEVERITY_NUMBER_ERROR",
        "traceId": "5B8EFFF798038103D269B633813FC60C",
        "spanId": "",
        "flags": None,
        "fromTheFuture": {"a": 1},
        "body": {"kvlistValue": {"values": [{"key": "k", "value": {"boolValue": False}}]}},
        "attributes": [
            {"key": "big", "value": {"intValue": "9007199254740993"}},
            {"key": "small", "value": {"intValue": 0}},
            {"key": "whole", "value": {"doubleValue": 2}},
            {"key": "far", "value": {"doubleValue": "-Infinity"}},
            {"key": "blob", "value": {"bytesValue": "/wA="}},
            {"key": "empty", "value": {"stringValue": ""}},
            {"key": "none", "value": {}},
        ],
    }
    assert ok(otlp(api, stream, json_logs(record))).json() == {}
    assert api.events(stream) == [
        {"time_unix_nano": WHEN, "observed_time_unix_nano": WHEN, "body_k": False}
        | {"severity_number": 17, "severity_text": "ERROR", "trace_id": record["traceId"].lower()}
        | {"big": 2**53 + 1, "small": 0, "whole": 2, "far": "-Infinity", "blob": "/wA="}
        | {"empty": ""}
    ]
    assert api.types(stream)["whole"] == "Float64"


@pytest.mark.parametrize("copies", [1, 1000], ids=["small", "large"])
def test_no_attribute_overwrites_another(api, stream, copies):
    own = [("k", "r1"), ("k", "r2"), ("k_2", "r3"), ("body", "r4"), ("p_timestamp", "r5")]
    own += [("attribute_k", "r6"), ("a", {"b": "r7"}), ("a_b", "r8")]
    record = {"body": any_value("text"), "attributes": pairs(own)}
    ok(otlp(api, stream, otlp_logs([record] * copies, {"k": "res", "body": "res2"}, {"k": "sc"})))
    rows = api.events(stream)
    assert rows == [rows[0]] * copies
    holds(rows[0], body="text", k="res", resource_body="res2", scope_k="sc", attribute_body="r4")
    assert {value for _, value in own if isinstance(value, str)} | {"r7"} < set(rows[0].values())


def test_nan_and_negative_zero_match_the_same_rows_before_and_after_a_flush(api, stream):
    values = [math.nan, -0.0, 1.5, math.inf]
    ok(otlp(api, stream, otlp_logs([{"attributes": pairs({"x": x})} for x in values])))

    def answers():
        filters = ["x > 1", "x = 0", "isnan(x)", "x <> 1.5", "x < 2"]
        return [api.column(f"SELECT x FROM {stream} WHERE {f} ORDER BY x") for f in filters]

    before = answers()
    assert before[0] == [1.5, "Infinity", "NaN"]
    api.flush(stream)
    assert answers() == before


def test_a_record_is_placed_by_its_time_or_else_when_it_was_seen(api, stream):
    records = [{"time_unix_nano": 1500}, {"observed_time_unix_nano": NANOS}, {}]
    ok(otlp(api, stream, otlp_logs(records)))
    times = api.column(f"SELECT time_unix_nano FROM {stream} ORDER BY 1")
    assert times[:2] == ["1970-01-01T00:00:00.000001500", WHEN]
    assert len(api.rows(f"SELECT * FROM {stream}", startTime="1m", endTime="now")) == 1


def test_bytes_that_are_not_utf8_spoil_nothing(api, stream):
    records = [{"body": any_value("caf?!"), "attributes": pairs({"k?!": 1})}, {"flags": 1}]
    ok(otlp(api, stream, otlp_logs(records).replace(b"?!", b"\xe9!")))
    bad, good = api.rows(f"SELECT * FROM {stream} ORDER BY flags DESC")
    holds(bad, body="caf\ufffd!", body_base64="Y2Fm6SE=", **{"k\\xe9!": 1})
    assert good["flags"] == 1


def test_partial_success_in_json(api, stream):
    half = '{"body": {"stringValue": "\\ud83d"}}'
    good = {"body": {"stringValue": "\\ud83d 😀"}}
    body = json.dumps(json_logs(good, {"traceId": "xyz"}, "HALF", good)).replace('"HALF"', half)
    partly = ok(otlp(api, stream, body)).json()["partialSuccess"]
    assert partly["rejectedLogRecords"] == "2"
    assert "number 2: not a LogRecord: the id 'xyz' is not in hex" in partly["errorMessage"]
    assert api.column(f"SELECT body FROM {stream}") == ["\\ud83d 😀"] * 2
    assert [record["position"] for record in kept(api, stream)] == [2, 3]
    assert original(kept(api, stream)[0]) == b'{"traceId": "xyz"}'


def test_partial_success_in_protobuf(api, stream):
    response = ok(otlp(api, stream, otlp_logs([{}, {"time_unix_nano": 2**64 - 1}])))
    partly = ExportLogsServiceResponse.FromString(response.content).partial_success
    assert partly.rejected_log_records == 1
    assert "number 2: '18446744073709551615' in 'time_unix_nano'" in partly.error_message
    assert api.count(stream) == 1


@pytest.mark.parametrize("body", [b"", {}, {"resourceLogs": []}])
def test_an_empty_request_succeeds(api, stream, body):
    assert ok(otlp(api, stream, body)).content == (b"" if body == b"" else b"{}")


@pytest.mark.parametrize(
    "body",
    [
        b"\x0a\xff\xfe",
        b"\x10\x01",
        "{",
        '{"resource_logs": [{}]}',
        '{"resourceLogs": 1}',
        "[" * 9999,
    ],
    ids=lambda body: repr(body[:20]),
)
def test_a_body_that_cannot_be_read_gets_a_status_and_is_kept(api, stream, body):
    response = otlp(api, stream, body)
    is_json = isinstance(body, str)
    status = Status(**response.json()) if is_json else Status.FromString(response.content)
    assert (response.status_code, status.code) == (400, 3)
    assert "is not OTLP logs" in status.message
    assert response.headers["Content-Type"] == response.request.headers["Content-Type"]
    [record] = kept(api, stream)
    assert original(record) == (body.encode() if is_json else body)
    assert (record["source"], record["replayable"]) == ("otlp-logs", False)


def test_errors_are_in_the_requests_encoding(api, stream):
    assert otlp(api, stream, {}, auth=("admin", "wrong")).json()["code"] == 16
    assert call(api, "POST", "/v1/logs", "{}", {"Content-Type": "text/plain"}).status_code == 415
    assert call(api, "POST", "/v1/logs", "{}", JSON | {"X-P-Stream": "pmeta"}).json()["code"] == 3
    repeated = otlp_logs([{}] * 1000, {"k": "x" * 100_000})
    empty_resources = b"\x0a\x00" * 100_001
    for body in [b"x" * 11_000_000, repeated, empty_resources, empty_resources * 10]:
        response = otlp(api, stream, body)
        assert (response.status_code, Status.FromString(response.content).code) == (413, 8)
