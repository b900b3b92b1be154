"""text/plain."""

from hypothesis import given
from hypothesis import strategies as st

from ingestor.protocols import documents
from ingestor.protocols.text import decode
from tests.support.api import ok, refused
from tests.support.protocols import text


def test_each_line_is_an_event(api, stream):
    body = '\ufeffone\r\n\n  \n\t"two" \\ \x00\u2028é \n{"three":3}'.encode()
    assert ok(text(api, stream, body)).json() == {"accepted": 3}
    assert api.column(f"SELECT message FROM {stream}") == [
        "one",
        '\t"two" \\ \x00\u2028é ',
        '{"three":3}',
    ]


def test_a_byte_that_is_not_utf8_and_a_very_long_line(api, stream):
    ok(text(api, stream, b"caf\xe9!\n" + b"x" * 5_000_000 + b"\nend\n"))
    assert api.events(stream) == [
        {"message": "caf\ufffd!", "message_base64": "Y2Fm6SE="},
        {"message": "x" * 5_000_000},
        {"message": "end"},
    ]


def test_a_stream_with_a_time_column_dates_lines_by_their_arrival(api, stream):
    ok(api.create(stream, {"X-P-Time-Partition": "ts"}))
    ok(text(api, stream, "line"))
    assert api.column(f"SELECT message FROM {stream}", startTime="1m", endTime="now") == ["line"]


def test_what_is_refused(api, stream):
    plain = {"Content-Type": "text/plain"}
    refused(api.http.post(f"/logstream/{stream}", content="a", headers=plain), 404)
    refused(text(api, stream, "a\n" * 500_001), 413, "500000 lines")
    ok(api.create(stream, fields={"message": "int"}))
    assert ok(text(api, stream, "1\n\nx\n")).json()["rejected"] == [
        {"position": 3, "reason": "'x' in 'message' is not of type int64"}
    ]


@given(st.binary(max_size=40))
def test_any_bytes_make_one_valid_object_of_each_line(body):
    for line in decode(body).lines:
        assert list(documents.split(line)) == [(line, None)]
