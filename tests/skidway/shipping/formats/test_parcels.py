"""Parcels at a real server."""

import json

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from common.events.parcel import DOCUMENT, OFFSET, Holds, Parcel
from tests.support.api import ok, refused
from tests.support.formats import events, post, requests

AT = "2026-03-04T10:00:00"
THAT_DAY = {"startTime": "2026-03-04T00:00:00Z", "endTime": "2026-03-05T00:00:00Z"}
FILES = {
    "json": f'{{"time":"{AT}Z","level":"INFO","n":1.5,"file":"a"}}\n{{"n":2.5,"tags":["a"]}}\n',
    "broken json": f'{{"timestamp":"{AT}Z"}}\n{{"n":}}\n{{"a":1}}{{"a":2}}\n{{"n":1}}\n',
    "access": '::1 - - [04/Mar/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 5\n' * 2 + "torn\n",
    "syslog": "Mar  4 10:00:00 web sshd[1]: error: é\n",
    "csv": f"at,zip,n\n{AT},01234,1\n{AT},12345,2.5\n",
    "cri": f'{AT}Z stdout F {{"stream":"own","n":1}}\n{AT}Z stderr F WARN a\n',
}


@pytest.mark.parametrize("text", FILES.values(), ids=FILES)
def test_the_stream_holds_what_the_preview_shows_under_its_own_date(api, stream, text):
    [request] = requests(text)
    expected = [event | {"timestamp": AT} for event in events(text)]
    for key in "aabc":  # By the third, the server has learned the shape.
        reply = post(api, stream, request, **{"Idempotency-Key": key})
        assert ok(reply).json() == {"accepted": len(expected)}
    assert sorted(api.events(stream), key=lambda row: row["offset"]) == [
        event for event in expected for _ in "abc"
    ]
    assert api.column(f"SELECT count(*) FROM {stream}", **THAT_DAY) == [3 * len(expected)]


def test_lines_of_one_second_page_in_their_order(api, stream):
    lines = [f"{AT} line {number}" for number in range(300)]
    for request in requests("\n".join(lines), step=2000):
        ok(post(api, stream, request))
    body = THAT_DAY | {"order": "oldest", "limit": 300}
    page = ok(api.http.post(f"/logstream/{stream}/rows", json=body)).json()
    assert [row["message"] for row in page["records"]] == lines


def test_a_stream_with_no_time_column(api, stream):
    ok(api.create(stream))
    [request] = requests(f'{{"timestamp":1772618400}}\n{AT} text\n')
    ok(post(api, stream, request))
    own, text = api.events(stream)
    assert (own["timestamp"], text["timestamp_utf8"]) == (1772618400, f"{AT}.000000000Z")


def test_a_stream_with_another_time_column(api, stream):
    ok(api.create(stream, {"X-P-Time-Partition": "meta_at"}))
    lines = [{"meta": {"at": f"{AT}Z"}}, {"meta": {"at": "soon"}, "timestamp": "2026-03-04 11:00"}]
    [request] = requests("\n".join(map(json.dumps, lines)))
    assert ok(post(api, stream, request)).json() == {"accepted": 2}
    assert api.rows(f"SELECT meta_at, meta_at_raw FROM {stream} ORDER BY 1", **THAT_DAY) == [
        {"meta_at": AT},
        {"meta_at": "2026-03-04T11:00:00", "meta_at_raw": "soon"},
    ]


def test_what_a_stream_refuses_is_named_and_kept_once(api, stream):
    ok(api.create(stream, fields={"n": "int", "host": "string"}))
    [request] = requests('{"n":1}\n{"n":"x"}\n')
    for _ in range(2):
        assert ok(post(api, stream, request, **{"Idempotency-Key": "k"})).json() == {
            "accepted": 1,
            "rejected": [{"position": 2, "reason": "'x' in 'n' is not of type int64"}],
        }
    assert api.events(stream) == [{"n": 1, "host": "box"}]
    assert api.column(f"SELECT count(*) FROM prejected WHERE stream = '{stream}'") == [1]


def bounds(*numbers):
    return {"bounds": np.array(numbers, "<i4").tobytes()}


@pytest.mark.parametrize(
    ("name", "change", "status"),
    [
        (None, {"format": 2}, 400),
        (None, {"count": 0}, 400),
        (None, {"count": 10**9}, 413),
        (None, {"origin": {"p_tags": "x"}}, 400),
        (None, {"count": 400_000, "origin": {"file": "x" * 1000}}, 413),
        (DOCUMENT, bounds(0, 7, 99), 400),
        (DOCUMENT, bounds(-1, 7, 14), 400),
        (DOCUMENT, bounds(0, 14, 7), 400),
        (DOCUMENT, bounds(0, 14), 400),
        (DOCUMENT, bounds(), 400),
        (DOCUMENT, {"values": b"\xff" * 14}, 400),
        (DOCUMENT, {"present": b""}, 400),
        (OFFSET, {"values": b"abc"}, 400),
        (OFFSET, {"holds": Holds.TEXT}, 400),
    ],
)
def test_a_malformed_parcel_stores_nothing(api, stream, name, change, status):
    [request] = requests('{"n":1}\n{"n":2}\n')
    sent = msgspec.msgpack.decode(request.body, type=Parcel)
    if name:
        change = {"columns": sent.columns | {name: replace(sent.columns[name], **change)}}
    ok(api.create(stream))
    body = msgspec.msgpack.encode(replace(sent, **change))
    refused(post(api, stream, request._replace(body=body)), status)
    refused(post(api, stream, request._replace(body=request.body[:-1])), 400, "not a parcel")
    assert api.count(stream) == 0
