"""Loki's push, as Promtail, Alloy, Vector and Fluent Bit send it."""

import gzip
import json
import zlib

import pytest

from tests.support.api import ok, refused
from tests.support.protocols import (
    JSON,
    NANOS,
    THAT_DAY,
    WHEN,
    call,
    kept,
    loki,
    loki_protobuf,
    original,
)

PUSH = {"streams": [{"stream": {"app": "a"}, "values": [[str(NANOS), "hi", {"trace": "t"}]]}]}
AS_JSON = json.dumps(PUSH).encode()
AS_PROTOBUF = loki_protobuf((b'{app="a"}', [(NANOS, b"hi", [(b"trace", b"t")])]))


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        pytest.param(AS_PROTOBUF, {}, id="protobuf"),
        pytest.param(AS_PROTOBUF, {"Content-Encoding": "snappy"}, id="said to be snappy"),
        pytest.param(gzip.compress(AS_PROTOBUF), {"Content-Encoding": "gzip"}, id="gzip on snappy"),
        pytest.param(AS_JSON, JSON, id="JSON"),
        pytest.param(gzip.compress(AS_JSON), JSON | {"Content-Encoding": "gzip"}, id="gzip"),
        pytest.param(
            zlib.compress(AS_JSON)[2:-4], JSON | {"Content-Encoding": "deflate"}, id="raw"
        ),
    ],
)
def test_every_encoding_gives_the_same_row(api, stream, body, headers):
    assert loki(api, stream, body, headers).status_code == 204
    assert api.events(stream) == [{"timestamp": WHEN, "message": "hi", "app": "a", "trace": "t"}]
    assert api.column(f"SELECT message FROM {stream}", **THAT_DAY) == ["hi"]


def test_the_stream_is_the_tenant_or_else_loki(api, stream):
    ok(call(api, "GET", "/ready", auth=None))
    for headers, name in [({"X-Scope-OrgID": stream}, stream), ({}, "loki")]:
        assert call(api, "POST", "/loki/api/v1/push", AS_PROTOBUF, headers).status_code == 204
        assert api.count(name) == 1


def test_labels_are_read_as_go_writes_them(api, stream):
    labels = r'{a="x\"y, b=\"z\"}", "k.8s"="\\n\n\u00e9\xc3\xa9\U0001F600é",empty="" ,}'.encode()
    assert loki(api, stream, loki_protobuf((labels, [(NANOS, b"")]))).status_code == 204
    assert api.events(stream) == [
        {"timestamp": WHEN, "message": "", "a": 'x"y, b="z"}', "k.8s": "\\n\néé😀é", "empty": ""}
    ]


def test_no_label_overwrites_another(api, stream):
    metadata = [(b"app", b"m1"), (b"k", b"m2"), (b"k", b"m3"), (b"timestamp", b"m4")]
    body = loki_protobuf((b'{app="l1", message="l2"}', [(NANOS, b"line", metadata)]))
    assert loki(api, stream, body).status_code == 204
    assert api.events(stream) == [
        {"timestamp": WHEN, "message": "line", "app": "l1", "label_message": "l2"}
        | {"metadata_app": "m1", "k": "m2", "k_2": "m3", "metadata_timestamp": "m4"}
    ]


def test_bytes_that_are_not_utf8_are_kept_beside_the_text(api, stream):
    body = loki_protobuf((rb'{f="\xff"}', [(NANOS, b"caf\xe9"), (NANOS + 1, b"fine")]))
    assert loki(api, stream, body).status_code == 204
    assert api.rows(f"SELECT message, message_base64, f_base64 FROM {stream}") == [
        {"message": "caf\ufffd", "message_base64": "Y2Fm6Q==", "f_base64": "/w=="},
        {"message": "fine", "f_base64": "/w=="},
    ]


def test_bad_entries_get_a_400_and_the_rest_are_stored(api, stream):
    values = [[str(NANOS), "a"], ["soon", "b"], ["9" * 30, "c"], [str(NANOS)], [NANOS, "e"]]
    response = loki(api, stream, {"streams": [{"stream": {}, "values": values}]})
    refused(response, 400, "3 of 5 entries were refused, and are kept", "number 2")
    assert api.column(f"SELECT message FROM {stream}") == ["a", "e"]
    assert [record["position"] for record in kept(api, stream)] == [2, 3, 4]

    body = loki_protobuf((b"app=a", [(NANOS, b"lost?")]), (b"{}", [(NANOS, b"f")]))
    refused(loki(api, stream, body), 400, "the labels 'app=a' are not like")
    assert api.count(stream) == 3
    assert b"lost?" in original(kept(api, stream)[-1])


@pytest.mark.parametrize("body", [AS_PROTOBUF[:-3], AS_JSON, b"\x02\x04\xff\xff", "{}", "{"])
def test_a_body_that_cannot_be_read_is_kept(api, stream, body):
    refused(loki(api, stream, body), 400, "the body is not a")
    [record] = kept(api, stream)
    assert original(record) == (body if isinstance(body, bytes) else body.encode())


def test_limits_and_credentials(api, stream):
    refused(loki(api, stream, b"\xff\xff\xff\xff\x07"), 413, "uncompressed")
    wide = loki_protobuf((b'{a="%b"}' % (b"x" * 100_000), [(NANOS, b"")] * 1000))
    refused(loki(api, stream, wide), 413, "send smaller batches")
    refused(loki(api, stream, AS_PROTOBUF, auth=None), 401)
