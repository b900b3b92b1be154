"""Framing, compression, headers and bad input."""

import gzip
import json
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from common.web.bodies import zstd
from tests.support.api import Api, ok, refused, unordered

CLEAN = [{"a": 1, "b": {"c": "x,{y"}}, {"a": 2, "b": {"c": "z"}}]
FLAT = [{"a": 1, "b_c": "x,{y"}, {"a": 2, "b_c": "z"}]
ONE, TWO = (json.dumps(event) for event in CLEAN)
LINES = f"{ONE}\n{TWO}\n".encode()

FRAMINGS = {
    "lines": LINES,
    "array": json.dumps(CLEAN),
    "CRLF": f"{ONE}\r\n{TWO}\r\n",
    "BOM": b"\xef\xbb\xbf" + LINES,
    "BOM before an array": "\ufeff" + json.dumps(CLEAN),
    "blank lines": f"\n\n{ONE}\n \n\n{TWO}\n\n",
    "no final newline": f"{ONE}\n{TWO}",
    "back to back": ONE + TWO,
    "pretty-printed": "".join(json.dumps(event, indent=2) for event in CLEAN),
    "pretty-printed array": "\n" + json.dumps(CLEAN, indent="\t"),
    "two arrays": f"[{ONE}]\n[{TWO}]",
}
COMPRESSORS = {
    "gzip": gzip.compress,
    "zstd": zstd.compress,
    "deflate": zlib.compress,
}


@pytest.mark.parametrize("body", FRAMINGS.values(), ids=FRAMINGS)
def test_framing_makes_no_difference(api, stream, body):
    for _ in ("first sight", "familiar shape"):
        assert api.ingest(stream, body) == 2
    assert api.events(stream) == FLAT * 2


@pytest.mark.parametrize("encoding", COMPRESSORS)
def test_compressed_bodies(api, stream, encoding):
    compress, headers = COMPRESSORS[encoding], {"Content-Encoding": encoding}
    assert api.ingest(stream, compress(LINES), headers) == 2
    refused(api.post(stream, compress(LINES * 1000)[:-5], headers), 400, "cut short")
    refused(api.post(stream, LINES, headers), 400, "Content-Encoding")
    refused(api.post(stream, compress(b" " * 50_000_000), headers), 413, "10485760")
    assert api.events(stream) == FLAT


@pytest.mark.parametrize("encoding", ["gzip", "zstd"])
def test_every_member_of_a_compressed_body_is_read(api, stream, encoding):
    assert api.ingest(stream, COMPRESSORS[encoding](LINES) * 2, {"Content-Encoding": encoding}) == 4


def test_chunked_bodies_have_the_same_limit(api, stream):
    def post(chunks):
        return api.http.post("/ingest", content=iter(chunks), headers={"X-P-Stream": stream})

    assert ok(post([LINES[:9], LINES[9:]])).json() == {"accepted": 2}
    refused(post([b" " * 2**20] * 11), 413)
    refused(api.post(stream, b" " * (10 * 2**20 + 1)), 413)


BAD_RECORDS = {
    "cut short": (b'{"a":', "ends too early"),
    "repeated key": (b'{"k":1,"k":2}', "'k' appears twice"),
    "repeated nested key": (b'{"n":{"k":1,"k":2}}', "'k' appears twice"),
    "repeated key and an escaped colon": (b'{"k":1,"k":"\\u003a"}', "'k' appears twice"),
    "broken and not indented": (b'{\n"items":[\n{"a":8},\n{"a":9}\n],\n"x":oops\n}', "not valid"),
    "an array cut short": (b'[{"x":1},{"x":', "not valid JSON"),
    "text that starts like an array": (b"[{thread-1}] started,", "not valid JSON"),
    "a missing comma": (b'{\n "l": [\n  {\n  }\n  {\n   "a":9\n  }\n ]\n}', "not valid JSON"),
    "a lone brace": (b"{", "not valid JSON"),
    "not an object": (b"17", "must be a JSON object"),
    "plain text": (b"2026-01-02 started [ok]", "not valid JSON"),
    "text in brackets": (b"[INFO] started", "not valid JSON"),
    "reserved key": (b'{"p_timestamp":1}', "'p_timestamp' is reserved"),
    "not UTF-8": (b'{"m":"caf\xe9"}', "not valid UTF-8"),
    "half a surrogate pair": (b'{"m":"\\ud83d"}', "not valid UTF-8"),
    "bottomless": (b'{"a":' * 100_000, "nested too deeply"),
    "endless number": (b'{"a":%b}' % (b"9" * 5000), "too many digits"),
    "broken and pretty-printed": (b'{\n  "x": oops,\n  "y": [\n    {"a": 9}\n  ]\n}', "not valid"),
}


@pytest.mark.parametrize(("record", "reason"), BAD_RECORDS.values(), ids=BAD_RECORDS)
def test_a_bad_record_is_named_and_kept_and_its_neighbours_are_stored(api, stream, record, reason):
    reply = ok(api.post(stream, b'{"a":1}\n%b\n{"a":3}\n' % record)).json()
    assert reply["accepted"] == 2
    [rejected] = reply["rejected"]
    assert rejected["position"] == 2
    assert rejected["reason"].startswith("line 2: ")
    assert reason in rejected["reason"]
    assert api.events(stream) == [{"a": 1}, {"a": 3}]

    kept = api.rows(f"SELECT position, reason, record FROM prejected WHERE stream = '{stream}'")
    assert kept == [rejected | {"record": record.decode(errors="backslashreplace")}]
    refused(api.post(stream, record), 400, reason, '"position":1')


def test_a_bad_item_of_an_array_spoils_only_itself(api, stream):
    reply = ok(api.post(stream, '[{"a":1}, "text", {"a":3}]')).json()
    assert (reply["accepted"], reply["rejected"][0]["position"]) == (2, 2)
    refused(api.post(stream, '[{"a":4}, {"a":'), 400, "ends too early")
    refused(api.post(stream, '[\n{"a":4},\n{"a":5},\n]'), 400, "not valid JSON")
    assert api.count(stream) == 2


def test_a_cut_off_object_spares_the_pretty_printed_ones_after_it(api, stream):
    reply = ok(api.post(stream, '{\n  "a": 1,\n{\n  "a": 2\n}\n{\n  "a": 3\n}\n')).json()
    assert len(reply["rejected"]) == 1
    assert api.events(stream) == [{"a": 2}, {"a": 3}]


def test_two_halves_that_arrive_together_make_no_row(server, stream):
    server.api.ingest(stream, '{"a":0}')
    bodies = ['{"a":', "1}", '{"a":2}'] * 8
    start = threading.Barrier(len(bodies))

    def send(body):
        api = Api(server.url)
        start.wait()
        return [api.post(stream, body).status_code for _ in range(5)]

    with ThreadPoolExecutor(len(bodies)) as pool:
        assert list(pool.map(send, bodies)) == [[400] * 5, [400] * 5, [200] * 5] * 8
    assert sorted(server.api.column(f"SELECT a FROM {stream}")) == [0] + [2] * 40


@pytest.mark.parametrize(
    ("body", "status", "phrase"),
    [
        pytest.param(b"{}" * 500_001, 413, "500000 events", id="too many events"),
        pytest.param(b"x\n" * 1_000_000, 400, "none was stored", id="too many bad records"),
        pytest.param(
            json.dumps({f"k{n}": 1 for n in range(100_001)}), 413, "different keys", id="keys"
        ),
        pytest.param(
            json.dumps([{f"k{n % 999}": 1} for n in range(30_000)]), 413, "cells", id="cells"
        ),
        pytest.param(b" \n", 400, "empty", id="nothing"),
    ],
)
def test_a_body_past_a_limit_is_refused_whole(api, stream, body, status, phrase):
    api.ingest(stream, {"a": 1})
    refused(api.post(stream, body), status, phrase)
    assert api.events(stream) == [{"a": 1}]


def test_long_tags_on_very_many_events_are_refused(api, stream):
    tag = {"X-P-Tag-A": "x" * 1000}
    refused(api.post(stream, b"{}" * 50_000, tag), 413, "X-P-Tag-*")
    assert api.ingest(stream, b"{}" * 49_000, tag) == api.count(stream)


def test_an_empty_array_and_an_empty_event(api, stream):
    assert api.ingest(stream, "[]") == 0
    assert api.ingest(stream, "{}") == api.ingest(stream, "[{}]") == 1
    assert api.events(stream) == [{}, {}]


def test_objects_below_the_flatten_level_are_json_text(start_server):
    api = start_server(P_MAX_FLATTEN_LEVEL="2").api
    for _ in range(2):
        api.ingest("app", {"a": {"b": 1, "c": {"d": {"e": 2}}}})
    assert api.events("app") == [{"a_b": 1, "a_c": '{"d":{"e":2}}'}] * 2


def test_tags_and_metadata_reach_every_row_of_their_own_request(server, stream):
    def send(n):
        headers = {"X-P-Tag-Env": f"env{n}", "X-P-Tag-Zone": "a", "x-p-meta-Host": f"h{n}"}
        Api(server.url).ingest(stream, [{"n": n}] * 2, headers if n else None)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(send, range(16)))
    expected = [
        {
            "n": n,
            "p_tags": f"env=env{n}^zone=a" if n else "",
            "p_metadata": f"host=h{n}" if n else "",
        }
        for n in range(16)
    ]
    found = server.api.rows(f"SELECT n, p_tags, p_metadata FROM {stream}")
    assert unordered(found) == unordered(expected * 2)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"X-P-Tag-A": "x^y"}, 400),
        ({"X-P-Meta-": "x"}, 400),
        ({"X-P-Tag-A": b"caf\xe9"}, 400),
        ({f"X-P-Tag-{n}": "x" for n in range(11)}, 400),
        ({"X-P-Log-Source": "otel-logs"}, 400),
        ({"Content-Encoding": "br"}, 415),
        ({"X-P-Stream": "../up"}, 400),
        ({"X-P-Stream": "select"}, 400),
        ({"X-P-Stream": "pmeta"}, 400),
        ({"X-P-Stream": "prejected"}, 400),
    ],
    ids=str,
)
def test_bad_headers_store_nothing(api, stream, headers, status):
    refused(api.post(stream, LINES, headers), status)
    refused(api.http.get(f"/logstream/{stream}/schema"), 404)


def test_the_stream_in_the_path_must_exist(api, stream):
    refused(api.http.post("/ingest", content=LINES), 400, "X-P-Stream")
    refused(api.http.post(f"/logstream/{stream}", content=LINES), 404, "create it first")
    ok(api.create(stream))
    assert ok(api.http.post(f"/logstream/{stream}", content=LINES)).json() == {"accepted": 2}
    ok(api.http.delete(f"/logstream/{stream}"))
    refused(api.http.post(f"/logstream/{stream}", content=LINES), 404)


def test_deleting_prejected_empties_it(start_server):
    api = start_server().api
    refused(api.post("app", "old"), 400)
    ok(api.http.delete("/logstream/prejected"))
    refused(api.post("app", "new"), 400)
    assert api.column("SELECT record FROM prejected") == ["new"]
