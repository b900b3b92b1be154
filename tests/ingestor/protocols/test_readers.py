"""Reading by column gives what reading by row does, or gives up. JSON gives what protobuf does."""

import json

import pytest
from google.protobuf import json_format
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from ingestor.protocols.loki import by_column, rows
from ingestor.protocols.otlp.logs import LOGS
from ingestor.protocols.otlp.traces import TRACES
from tests.support.api import ok
from tests.support.protocols import (
    NANOS,
    THAT_DAY,
    any_value,
    kept,
    loki,
    loki_protobuf,
    otlp,
    otlp_logs,
    pairs,
)
from tests.support.readers import DEPTH, LIMIT, NOW, check_alike, push_in_json, push_in_protobuf

TEXT = st.text(max_size=3) | st.just("long " * 40)
KEYS = st.sampled_from(["a", "a_2", "b", "é", ""])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats() | TEXT,
    lambda inner: (
        st.binary(max_size=2)
        | st.lists(inner, max_size=2)
        | st.dictionaries(KEYS, inner, max_size=2)
    ),
    max_leaves=3,
)
ATTRIBUTES = st.dictionaries(KEYS, VALUES, max_size=3).map(pairs)
TIMES = st.sampled_from([0, NANOS, 2**63 - 1])
COUNTS = st.sampled_from([0, 1, 300, 2**32 - 1])
ENUMS = st.sampled_from([0, 1, 2, 24, 25, -1])
IDS = st.binary(max_size=16)


def message(**fields):
    return st.fixed_dictionaries({}, optional=fields)


RECORD = message(
    time_unix_nano=TIMES,
    observed_time_unix_nano=TIMES,
    severity_number=ENUMS,
    severity_text=TEXT,
    body=VALUES.map(any_value),
    attributes=ATTRIBUTES,
    dropped_attributes_count=COUNTS,
    flags=COUNTS,
    trace_id=IDS,
    span_id=IDS,
    event_name=TEXT,
)
SPAN = message(
    **dict.fromkeys(["trace_id", "span_id", "parent_span_id"], IDS),
    **dict.fromkeys(["start_time_unix_nano", "end_time_unix_nano"], TIMES),
    **{f"dropped_{what}_count": COUNTS for what in ("attributes", "events", "links")},
    trace_state=TEXT,
    name=TEXT,
    flags=COUNTS,
    kind=ENUMS,
    attributes=ATTRIBUTES,
    events=st.lists(message(name=TEXT, attributes=ATTRIBUTES), max_size=2),
    links=st.lists(message(span_id=IDS), max_size=1),
    status=message(code=ENUMS, message=TEXT),
)


def requests(kind, outer, inner, key, records):
    scope = st.fixed_dictionaries(
        {key: st.lists(records, min_size=1, max_size=3)},
        optional={"scope": message(name=st.just("s")), "schema_url": st.just("u")},
    )
    origin = st.sampled_from([{}, {"r": 1}, {"r": 0.5, "s": {"t": "u"}}])
    resource = st.builds(
        lambda own, scopes: {"resource": {"attributes": pairs(own)}, inner: scopes},
        origin,
        st.lists(scope, min_size=1, max_size=2),
    )
    return st.lists(resource, min_size=1, max_size=2).map(
        lambda resources: kind(**{outer: resources}).SerializeToString()
    )


ENTRIES = st.lists(
    st.tuples(
        st.sampled_from([0, NANOS, NANOS // 10**9 * 10**9]),
        TEXT,
        st.dictionaries(KEYS, TEXT, max_size=2),
    ),
    min_size=1,
    max_size=3,
)
STREAMS = st.lists(st.tuples(st.sampled_from([{}, {"app": "x"}]), ENTRIES), min_size=1, max_size=2)


LOG_REQUESTS = requests(LogsData, "resource_logs", "scope_logs", "log_records", RECORD)
SPAN_REQUESTS = requests(TracesData, "resource_spans", "scope_spans", "spans", SPAN)
READERS = {
    "logs": (LOG_REQUESTS, LOGS.by_column, LOGS.decode_protobuf),
    "traces": (SPAN_REQUESTS, TRACES.by_column, TRACES.decode_protobuf),
    "loki": (STREAMS.map(push_in_protobuf), by_column.PROTOBUF, rows.decode_protobuf),
    "loki in JSON": (STREAMS.map(push_in_json), by_column.JSON, rows.decode_json),
}


@pytest.mark.parametrize("name", READERS)
@settings(max_examples=60)
@given(data=st.data())
def test_regular_requests_are_read_by_column(name, data):
    made, reader, decode = READERS[name]
    bodies = data.draw(st.lists(made, min_size=1, max_size=2))
    check_alike(reader(bodies, NOW, DEPTH), bodies, decode)


def test_a_body_with_any_one_byte_changed_is_read_alike_or_not_at_all():
    own = pairs({"a": "x", "b": 300, "c": 0.5, "d": [True]})
    record = {"time_unix_nano": NANOS, "body": any_value("é"), "attributes": own, "flags": 1}
    streams = [({"app": "x"}, [(NANOS, "line", {"a": "1", "b": "2"})])]
    taken = 0
    for name, body in [
        ("logs", otlp_logs([record], {"r": 1})),
        ("loki", push_in_protobuf(streams)),
    ]:
        _, reader, decode = READERS[name]
        for at, byte in enumerate(body):
            for other in {byte ^ 0x80, byte ^ 1, byte ^ 3, byte ^ 8, byte ^ 0x18, 0}:
                changed = body[:at] + bytes([other]) + body[at + 1 :]
                if read := reader([changed], NOW, DEPTH):
                    check_alike(read, [changed], decode)
                    taken += 1
    assert taken > 100


@settings(max_examples=60)
@given(LOG_REQUESTS)
def test_json_gives_the_rows_that_protobuf_does(body):
    request = LogsData.FromString(body)
    spelled = json_format.MessageToDict(request)
    for outer, resource in zip(spelled["resourceLogs"], request.resource_logs, strict=True):
        for inner, scope in zip(outer["scopeLogs"], resource.scope_logs, strict=True):
            for each, record in zip(inner["logRecords"], scope.log_records, strict=True):
                each |= {"traceId": record.trace_id.hex(), "spanId": record.span_id.hex()}
    as_json = json.dumps(spelled).encode()
    assert LOGS.decode_json(as_json, LIMIT, NOW) == LOGS.decode_protobuf(body, LIMIT, NOW)


def test_large_requests_through_the_server(api, stream):
    def records(time):
        body = any_value("x" * 100)
        return [
            {"time_unix_nano": time if n == 7 else NANOS, "body": body}
            | {"attributes": pairs({"n": n, "mixed": n / 2 if n % 2 else "-"})}
            for n in range(1000)
        ]

    ok(api.create(stream, {"X-P-Time-Partition": "time_unix_nano"}))
    assert ok(otlp(api, stream, otlp_logs(records(NANOS)))).content == b""
    assert api.column(f"SELECT mixed FROM {stream} ORDER BY n LIMIT 2", **THAT_DAY) == ["-", "0.5"]

    ok(api.create(stream, {"X-P-Update-Stream": "true", "X-P-Time-Partition-Limit": "9999d"}))
    assert b"1 of 1000" in ok(otlp(api, stream, otlp_logs(records(2 * 10**17)))).content
    assert (api.count(stream), kept(api, stream)[0]["position"]) == (1999, 8)

    push = loki_protobuf((b'{app="a"}', [(NANOS, b"y" * 100)] * 1000))
    assert len(push) < 65_536 < len(rows.unsnap(push, LIMIT))
    assert loki(api, f"{stream}-loki", push).status_code == 204
    assert api.column(f'SELECT count(app) FROM "{stream}-loki"', **THAT_DAY) == [1000]
