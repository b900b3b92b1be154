"""The other ingest protocols. Whatever is sent, each record becomes one line or one refusal."""

import gzip
import json
from base64 import b64encode
from functools import partial

import pyarrow as pa
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from common.errors import ServiceError
from common.events.splitter import Splitter
from ingestor.protocols import bulk, firehose
from ingestor.protocols.dating import with_time
from ingestor.protocols.loki import by_column, rows
from ingestor.protocols.loki.labels import read_labels
from ingestor.protocols.otlp.logs import LOGS
from ingestor.protocols.otlp.metrics import METRICS
from ingestor.protocols.otlp.traces import TRACES
from tests.fuzz.engine import Target
from tests.fuzz.mutation import encoded, vary_json, vary_wire
from tests.fuzz.targets.events import BODIES, WORDS
from tests.support.protocols import NANOS, any_value, bulk_body, otlp_logs, pairs
from tests.support.readers import DEPTH, NOW, check_alike, push_in_json, push_in_protobuf

LIMIT = 10 * 2**20
OWN = pairs({"a": "x", "b": 300, "c": 0.5, "d": [True, "é"], "e": {"f": b"\xff"}})
TIMES = {"start_time_unix_nano": NANOS, "time_unix_nano": NANOS, "attributes": OWN[:2]}
RECORD = {"time_unix_nano": NANOS, "body": any_value("é"), "attributes": OWN, "severity_number": 9}
SPAN = {"trace_id": bytes(16), "name": "n", "kind": 2, "attributes": OWN, "status": {"code": 2}}
SPAN |= {"start_time_unix_nano": NANOS, "end_time_unix_nano": NANOS + 9, "flags": 1}
SPAN |= {"events": [{"name": "e", "time_unix_nano": NANOS}], "links": [{"span_id": bytes(6)}]}
POINTS = {
    "gauge": {"as_double": 0.5, "exemplars": [{"as_int": 1, "time_unix_nano": NANOS}]},
    "sum": {"as_int": 7},
    "histogram": {"count": 3, "sum": 1.5, "bucket_counts": [1, 2], "explicit_bounds": [0.5]},
    "exponential_histogram": {"scale": 2, "positive": {"offset": -1, "bucket_counts": [1]}},
    "summary": {"count": 2, "quantile_values": [{"quantile": 0.5, "value": 2}]},
}
MEASURED = [{"name": "m", kind: {"data_points": [TIMES | own]}} for kind, own in POINTS.items()]
REQUESTS = {
    LOGS: LogsData.FromString(
        otlp_logs([RECORD, {"body": any_value({"k": 1})}], {"r": 1}, OWN[:0])
    ),
    TRACES: TracesData(resource_spans=[{"scope_spans": [{"spans": [SPAN, {"name": "o"}]}]}]),
    METRICS: MetricsData(resource_metrics=[{"scope_metrics": [{"metrics": MEASURED}]}]),
}
PUSH = [({"app": "x"}, [(NANOS, "line", {"a": "1", "b": "2"}), (0, "é", {})]), ({}, [(5, "", {})])]


def check_lines(batch):
    """The write path names a bad record by its place, so no line may be none or two."""
    assert len(batch.lines) == len(batch.positions)
    for lines in (batch.lines, with_time(batch, "at_ns", NOW).lines):
        assert len(Splitter(b"\n".join(lines)).records) == len(lines)
    return batch.lines


def by_row_and_column(decode, reader, data):
    """If the reader by column answers, the one by row must take the body too, and agree."""
    if reader and (read := reader([data], NOW, DEPTH)):
        try:
            check_alike(read, [data], decode)
        except ServiceError as error:
            raise AssertionError("only the reader by column takes it") from error
    batch = decode(data, LIMIT, NOW)
    places = sorted([*batch.positions, *(each.position for each in batch.refused)])
    assert places == list(range(1, len(places) + 1))
    return check_lines(batch)


def bulk_items(data):
    read = bulk.decode(data, LIMIT, None, None)
    places = []
    for batch in read.batches.values():
        check_lines(batch)
        assert all(original in data for original in batch.originals)
        places += [*batch.positions, *(each.position for each in batch.refused)]
    assert sorted(places) == list(range(1, len(read.verbs) + 1))
    return places


def delivery_of(*records):
    listed = [{"data": b64encode(record).decode()} for record in records]
    return json.dumps({"requestId": "r", "timestamp": 1, "records": listed}).encode()


def delivery(data):
    batch = firehose.decode(firehose.read_delivery(data), {"env": "a"}, LIMIT)
    check_lines(batch)
    return batch.lines, [each.position for each in batch.refused]


def firehose_record(data):
    """Gzip changes nothing, and a record spoils no other."""
    lines, refused = delivery(delivery_of(data, b"last"))
    assert json.loads(lines[-1])["message"] == "last"
    if not data.startswith(b"\x1f\x8b"):
        assert delivery(delivery_of(gzip.compress(data, 1), b"last")) == (lines, refused)
    return lines[:-1]


def labels(data):
    """Any bytes, quoted as Go would, come back. And what is read reads the same when respelled."""
    quoted = b'{a="%b"}' % b"".join(b"\\x%02x" % byte for byte in data[:500])
    assert read_labels(quoted).members["a"] == data[:500].decode(errors="replace")
    if read := read_labels(data):
        spell = partial(json.dumps, ensure_ascii=False)
        again = ", ".join(f"{spell(name)}={spell(value)}" for name, value in read.members.items())
        assert read_labels(f"{{{again}}}".encode()).members == read.members
    return read


def snappy(data):
    assert rows.unsnap(pa.compress(data, "snappy", asbytes=True), LIMIT) == data
    plain = rows.unsnap(data, LIMIT)
    assert len(plain) <= 32 * len(data)  # A size that lies would hand out memory that is not set.
    return True


def in_json(request):
    return json.dumps(MessageToDict(request)).replace("A" * 22 + "==", "ab" * 16).encode()


def rows_target(decode, reader, seed, vary):
    words = WORDS if vary is vary_json else ()
    check = partial(by_row_and_column, decode, reader)
    return Target(check, [seed], words, vary, quick=200 if reader else 500, largest=20_000)


BULK = bulk_body("app-2026.03.04", [{"@timestamp": "2026-03-04", "a": 1}, {"at": {"ns": 1}}])
BULK += b'{"index":{"_id":7}}\n{}\n{"delete":{"_index":"a"}}\n{"update":{}}\n{"doc":{"a":NaN}}\n'
WATCHED = b'{"messageType":"DATA_MESSAGE","logGroup":"g","logEvents":[{"id":"1","message":"m"}]}'
LABELS = encoded('{app="a", env="b"}', r'{"a.b"="\u00e9\n\"", message="\xff\101",}', "{}")
TARGETS = {
    "bulk": Target(bulk_items, [BULK], [*WORDS, b'{"create":{}}\n'], vary_json, quick=1500),
    "firehose": Target(
        lambda data: delivery(data)[0],
        [delivery_of(BODIES[0], b"text\n", gzip.compress(WATCHED, mtime=0))],
        WORDS,
        vary_json,
    ),
    "firehose-record": Target(
        firehose_record, [*BODIES, WATCHED, b"[INFO] a\nb"], WORDS, vary_json, largest=20_000
    ),
    "loki-labels": Target(labels, LABELS, rb'{ } = , " \ a="b" \U0010ffff \ud800 \400'.split()),
    "loki-snappy": Target(snappy, [pa.compress(BULK * 3, "snappy", asbytes=True)], quick=2000),
    "loki": rows_target(
        rows.decode_protobuf, by_column.PROTOBUF, push_in_protobuf(PUSH), vary_wire
    ),
    "loki-json": rows_target(rows.decode_json, by_column.JSON, push_in_json(PUSH), vary_json),
}
for signal, request in REQUESTS.items():
    TARGETS[f"otlp-{signal.name}"] = rows_target(
        signal.decode_protobuf, signal.by_column, request.SerializeToString(), vary_wire
    )
    TARGETS[f"otlp-{signal.name}-json"] = rows_target(
        signal.decode_json, None, in_json(request), vary_json
    )
