"""The limits of docs/api.md, protocols.md and formats.md on one ingest request."""

import gzip
import json

import msgspec
import pyarrow as pa

from common.events import parcel
from tests.limits.limit import MIB, Limit, names, padded
from tests.support.protocols import bulk, bulk_body, firehose, loki, loki_protobuf, nest, otlp, text

RECORD = b"\x12\x00"  # An empty one, in a scope.
ONE_LOG = nest((1, 2), RECORD)


def events(body, headers=lambda _: {}):
    return lambda api, stream, n: api.post(stream, body(n), headers(n))


def logs(body):
    return lambda api, stream, n: otlp(api, stream, body(n))


def pushes(body):
    return lambda api, stream, n: loki(api, stream, body(n))


def records(listed):
    return lambda api, stream, n: firehose(api, stream, listed(n))


def one_event(size):
    return padded('{"m":"', size, '"}').encode()


def labelled(kind):
    return events(lambda _: "{}", lambda n: dict.fromkeys(names(n, f"X-P-{kind}-k{{}}"), "v"))


def parcel_of(count, columns, origin):
    packed = parcel.pack(pa.array([1] * count))
    sent = parcel.Parcel(parcel.FORMAT, count, 10**18, origin, dict.fromkeys(columns, packed))
    return msgspec.msgpack.encode(sent)


def parcels(body):
    return events(body, lambda _: {"Content-Type": parcel.CONTENT_TYPE})


def array_items(count):
    """In the body of one record."""
    return nest((1, 2, 2, 5, 5), b"\x0a\x00" * count)


def blank_lines(count):
    """Each record stays within the limit on the lines of one text."""
    return [b"a", *[gzip.compress(b"\n" * (count // 10))] * 10]


LIMITS = {
    "body": Limit(10 * MIB, 40 * MIB, 413, "10485760", events(one_event)),
    "body, inflated": Limit(
        *(10 * MIB, 100 * MIB, 413, "10485760"),
        events(lambda n: gzip.compress(one_event(n), 1), lambda _: {"Content-Encoding": "gzip"}),
    ),
    "body, out of snappy": Limit(
        *(10 * MIB - 100, 100 * MIB, 413, "uncompressed"),
        pushes(lambda n: loki_protobuf((b"{}", [(0, b"x" * n)]))),
    ),
    "events": Limit(500_000, 5_000_000, 413, "500000 events", events(lambda n: "{}" * n)),
    "different keys": Limit(
        *(100_000, 700_000, 413, "different keys"),
        events(lambda n: json.dumps(dict.fromkeys(names(n), 1))),
    ),
    "cells": Limit(
        *(25_000_000, 400_000_000, 413, "cells"),
        events(lambda n: json.dumps([{f"k{row % 800}": 1} for row in range(n // 800)])),
    ),
    "events times metadata": Limit(
        *(50_000_000, 500_000_000, 413, "X-P-Meta-*"),
        events(lambda n: "{}" * (n // 1000), lambda _: {"X-P-Meta-A": "x" * 998}),
    ),
    "bad records": Limit(
        20_000, 2_000_000, 400, "none was stored", events(lambda n: "{}\n" + "x\n" * n)
    ),
    "tag headers": Limit(10, 50, 400, "10 X-P-Tag-*", labelled("Tag")),
    "metadata headers": Limit(10, 50, 400, "10 X-P-Meta-*", labelled("Meta")),
    "what rows repeat": Limit(
        *(79 * MIB, 8000 * MIB, 413, "what the rows share"),
        pushes(lambda n: loki_protobuf((b'{a="%b"}' % (b"x" * 2**15), [(0, b"")] * (n >> 15)))),
    ),
    "resources and scopes": Limit(
        *(100_000, 900_000, 413, "100000 resources"),
        logs(lambda n: ONE_LOG + b"\x0a\x00" * (n - 2)),
    ),
    "Loki streams": Limit(
        *(100_000, 600_000, 413, "100000 resources"),
        pushes(lambda n: {"streams": [{"values": []}] * n}),
    ),
    "Firehose records": Limit(
        100_000, 600_000, 400, "100000 resources", records(lambda n: [b"a"] + [""] * (n - 1))
    ),
    "attributes in one list": Limit(
        *(99_990, 800_000, 413, "100000"),  # The record's own keys count as well.
        logs(lambda n: nest((1, 2, 2), b"\x32\x07\x0a\x01k\x12\x02\x18\x01" * n)),
    ),
    "items of lists": Limit(999_997, 5_000_000, 413, "items of lists", logs(array_items)),
    "bytes in gzipped records": Limit(
        *(79 * MIB, 800 * MIB, 400, "83886080 bytes"),
        records(lambda n: [b"a", *[gzip.compress(b" " * MIB)] * (n // MIB)]),
    ),
    "lines in gzipped records": Limit(
        1_000_000, 4_000_000, 400, "items of lists", records(blank_lines)
    ),
    "a Loki stream's labels": Limit(
        *(MIB, 9 * MIB, 413, "bytes of labels"),
        pushes(lambda n: loki_protobuf((padded('{a="', n, '"}').encode(), [(0, b"")]))),
    ),
    "records that cannot be read": Limit(
        *(20_000, 400_000, 413, "cannot be read"),
        logs(lambda n: {"resourceLogs": [{"scopeLogs": [{"logRecords": [{}] + [1] * n}]}]}),
    ),
    "streams in one _bulk": Limit(
        *(100, 10_000, 413, "100 streams"),
        lambda api, stream, n: bulk(api, b"".join(bulk_body(stream + k, [{}]) for k in names(n))),
    ),
    "lines of text": Limit(
        *(500_000, 5_000_000, 413, "500000 lines"),
        lambda api, stream, n: text(api, stream, "a\n" * n),
    ),
    "lines in _bulk": Limit(
        *(1_000_000, 10_000_000, 413, "1000000 lines"),
        lambda api, stream, n: bulk(api, bulk_body(stream, [{}]) + b"\n" * (n - 2)),
    ),
    "a parcel's columns": Limit(
        10_000, 100_000, 413, "10000 columns", parcels(lambda n: parcel_of(1, names(n), {}))
    ),
    "what a parcel repeats": Limit(
        *(79_000_000, 4_000_000_000, 413, "80000000 bytes"),
        parcels(lambda n: parcel_of(n // 10_000, ["n"], {"file": "x" * 10_000})),
    ),
}
