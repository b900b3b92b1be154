"""Amazon Data Firehose's requests, as its HTTP endpoint specification has them."""

import gzip
import json
from base64 import b64encode

import pytest

from tests.support.api import ok, unordered
from tests.support.protocols import (
    AUTHORIZATION,
    JSON,
    THAT_DAY,
    call,
    firehose,
    kept,
    original,
)


def check_reply(response, status, request_id):
    reply = response.json()
    assert (response.status_code, reply["requestId"]) == (status, request_id)
    assert type(reply["timestamp"]) is int
    assert ("errorMessage" in reply) == (status != 200)
    assert response.headers["Content-Type"] == "application/json"
    assert int(response.headers["Content-Length"]) == len(response.content)


def test_records_of_json_and_of_text(api, stream):
    records = [b'{"n":1}\n', b'{\n "n": 2\n}{"n":3,"requestId":"own"}', b"[INFO] a\r\nb\n", b""]
    check_reply(firehose(api, stream, records, "r1"), 200, "r1")
    rows = api.rows(f'SELECT n, message, "requestId" AS id FROM {stream}', **THAT_DAY)
    assert rows == [
        *({"n": 1, "id": "r1"}, {"n": 2, "id": "r1"}, {"n": 3, "id": "own"}),
        *({"message": "[INFO] a", "id": "r1"}, {"message": "b", "id": "r1"}),
    ]


def test_cloudwatch_events_are_rows_under_their_own_times(api, stream):
    events = [{"id": str(n), "timestamp": 1_600_000_000_000 + n, "message": "m"} for n in (1, 2)]
    batch = {"messageType": "DATA_MESSAGE", "logGroup": "/aws/lambda/f", "logEvents": events}
    ok(firehose(api, stream, [gzip.compress(json.dumps(batch).encode())]))
    assert api.rows(f'SELECT "@timestamp" AS t, "logGroup" AS g, message FROM {stream}') == [
        {"t": f"2020-09-13T12:26:40.00{n}", "g": "/aws/lambda/f", "message": "m"} for n in (1, 2)
    ]


def test_a_retry_is_stored_once_though_its_timestamp_differs(api, stream):
    for attempt in range(3):
        response = firehose(api, stream, [b'{"n":1}', b'{"p_tags":1}'], "r1", 10**12 + attempt)
        check_reply(response, 200, "r1")
    assert (api.count(stream), len(kept(api, stream))) == (1, 1)
    check_reply(firehose(api, stream, [b'{"n":2}'], "r1"), 422, "r1")


def test_bad_records_are_kept_and_the_request_succeeds(api, stream):
    cut = gzip.compress(b"x" * 100)[:-9]
    ok(firehose(api, stream, [b'{"n":1}\n{"n":\n{"n":3}', "no base64!", cut, b'{"s":"\xff"}']))
    assert api.column(f"SELECT n FROM {stream}") == [1, 3]
    assert [(record["position"], original(record)) for record in kept(api, stream)] == [
        (1, b'{"n":'),
        (2, b"no base64!"),
        (3, cut),
        (4, b'{"s":"\xff"}'),
    ]


def test_parseables_attributes(api, stream):
    attributes = {
        "Authorization": AUTHORIZATION,
        "X-P-Stream": stream,
        "X-P-Tag-A": "b",
        "env": "x",
    }
    headers = JSON | {
        "X-Amz-Firehose-Common-Attributes": json.dumps({"commonAttributes": attributes})
    }
    body = {"requestId": "r", "timestamp": 10**12, "records": [{"data": b64encode(b"{}").decode()}]}
    check_reply(call(api, "POST", "/api/v1/ingest", body, headers, auth=None), 200, "r")
    assert unordered(api.events(stream)) == [
        {
            "@timestamp": "2001-09-09T01:46:40",
            "requestId": "r",
            "timestamp": str(10**12),
            "env": "x",
        }
    ]
    assert api.column(f"SELECT p_tags FROM {stream}") == ["a=b"]


@pytest.mark.parametrize("key", ["", "admin:wrong", "token"])
def test_a_wrong_access_key(api, stream, key):
    check_reply(firehose(api, stream, [b"{}"], "r1", key=key), 401, "r1")


def test_too_much_never_gets_the_413_at_which_firehose_discards_it(api, stream):
    for record in [b"x" * 9_000_000, gzip.compress(b" " * 90_000_000, 1)]:
        response = firehose(api, stream, [record], "r1")
        check_reply(response, 400, "r1")
        assert "send" in response.json()["errorMessage"]


def test_a_body_that_cannot_be_read_is_kept(api, stream):
    headers = {"X-Amz-Firehose-Request-Id": "r1", "X-P-Stream": stream}
    check_reply(call(api, "POST", "/api/v1/ingest", b"\xff{", headers), 400, "r1")
    assert [original(record) for record in kept(api, stream)] == [b"\xff{"]


def test_a_batch_of_log_events_keeps_every_digit(api, stream):
    digits = "3.14159265358979323846"
    batch = f'{{"messageType":"m","a":{digits},"logEvents":[{{"b":{digits},"c":[1,\n2]}}]}}'
    assert firehose(api, stream, [batch.encode()]).status_code == 200
    assert api.rows(f"SELECT a, b, c FROM {stream}") == [{"a": digits, "b": digits, "c": [1, 2]}]
