"""Elasticsearch's _bulk, from elasticsearch-py and as the shippers send it."""

import gzip
import json

import elasticsearch
import pytest
from elasticsearch import helpers

from tests.support.api import ok, unordered
from tests.support.protocols import (
    THAT_DAY,
    WHEN,
    bulk,
    bulk_body,
    call,
    kept,
    original,
    statuses,
)

DATED = {"@timestamp": WHEN + "Z"}


def test_elasticsearch_py(server, api, stream):
    client = elasticsearch.Elasticsearch(server.url, basic_auth=("admin", "admin"))
    assert client.ping()
    assert client.info()["version"]["number"].startswith("8.")
    documents = [{"_index": stream, "_id": f"d{n}", "n": n, **DATED} for n in range(1200)]
    documents[700]["@timestamp"] = "yesterday"
    stored, [error] = helpers.bulk(client, documents, raise_on_error=False)
    assert (stored, error["index"]["status"]) == (1199, 400)
    assert error["index"]["error"]["reason"] == "'yesterday' in '@timestamp' is not a time"
    assert not client.bulk(index=stream, operations=[{"create": {}}, {"n": -1}])["errors"]

    rows = api.rows(f'SELECT n, "_id" FROM {stream} ORDER BY n', **THAT_DAY)
    assert rows == [{"n": n, "_id": f"d{n}"} for n in range(1200) if n != 700]
    assert api.count(stream) == 1200
    with pytest.raises(elasticsearch.AuthenticationException, match="security_exception"):
        helpers.bulk(client.options(basic_auth=("admin", "wrong")), documents[:1])


def ask(api, method, path):
    response = ok(call(api, method, path, headers={"Accept": "application/json"}))
    assert response.headers["X-Elastic-Product"] == "Elasticsearch"
    return response.json() if method != "HEAD" else None


def test_filebeat(api):
    assert ask(api, "GET", "/")["version"]["build_flavor"] == "default"
    assert ask(api, "GET", "/_license?human=false")["license"]["status"] == "active"
    assert ask(api, "GET", "/_xpack")["features"]["ilm"]["available"]
    ask(api, "GET", "/_ilm/policy/filebeat")
    ask(api, "HEAD", "/_index_template/filebeat-9.1.0")
    assert ask(api, "PUT", "/_index_template/filebeat-9.1.0")["acknowledged"]
    ask(api, "GET", "/_data_stream/filebeat-9.1.0")
    ask(api, "GET", "/_ingest/pipeline/filebeat-9.1.0-nginx-access-pipeline")

    event = DATED | {"message": "hello", "log": {"file": {"path": "/a.log"}, "offset": 0}}
    body = gzip.compress(bulk_body("filebeat-9.1.0", [event]), 1)
    headers = {"Content-Encoding": "gzip", "Content-Type": "application/json; charset=UTF-8"}
    query = {"filter_path": "errors,items.*.error,items.*.status"}
    assert statuses(bulk(api, body, headers, params=query)) == [201]
    assert api.events("filebeat-9_1_0") == [
        {"@timestamp": WHEN, "message": "hello", "log_file_path": "/a.log", "log_offset": 0}
        | {"_index": "filebeat-9.1.0"}
    ]


def test_logstash(api):
    ask(api, "HEAD", "/")
    assert ask(api, "GET", "/")["tagline"] == "You Know, for Search"
    assert ask(api, "GET", "/_license")["license"]["status"] == "active"
    assert ask(api, "GET", "/_nodes/http") == {"nodes": {}}
    ask(api, "HEAD", "/_alias/ecs-logstash")
    action = {"create": {"_id": None, "_index": "logs-generic-default", "routing": None}}
    body = f"{json.dumps(action)}\n{json.dumps(DATED | {'@version': '1'})}\n"
    assert ok(bulk(api, body)).json()["errors"] is False
    assert api.events("logs-generic-default") == [{"@timestamp": WHEN, "@version": "1"}]


def test_vector(api):
    assert ask(api, "GET", "/_cluster/health")["status"] == "green"
    body = bulk_body("vector-2023.11.14", [{"message": "a", "timestamp": WHEN + "Z"}], "index")
    body += bulk_body("vector-2023.11.15", [{"p_tags": "reserved"}], "index")
    response = bulk(api, body, params={"timeout": "60s"})
    assert '"errors":true' in response.text
    assert statuses(response) == [201, 400]
    assert api.column("SELECT message FROM vector", **THAT_DAY) == ["a"]


def test_fluent_bit_is_not_made_to_resend_the_good_with_the_bad(api):
    action = b'{"create":{"_index":"fluent-bit","_type":"_doc"}}\n'
    good, agent = action + json.dumps(DATED).encode() + b"\n", {"User-Agent": "Fluent-Bit"}
    assert '"errors":false,"items":[' in bulk(api, good, agent).text
    assert statuses(bulk(api, good + action + b'{"k":1,"k":2}\n', agent)) == [201, 409]
    assert api.count("fluent-bit") == 2
    assert [original(record) for record in kept(api, "fluent-bit")] == [b'{"k":1,"k":2}']


def test_the_root_is_left_to_browsers_that_want_a_page(api):
    assert "version" in ok(call(api, "GET", "/", auth=None)).json()
    assert "version" not in call(api, "GET", "/", headers={"Accept": "text/html,*/*"}).text


def test_each_item_has_its_own_status(api, new_stream):
    one, two = new_stream(), new_stream()
    bad = [b'{"a":', b"1}", b"{}{}", b"[{}]", b"plain", b'{"s":"\xff"}', b'{"k":1,"k":2}']
    body = bulk_body(one, [{"n": 1}, *bad, b'{"n":NaN}'])
    body += b'{"delete":{"_index":"%b","_id":"1"}}\n' % two.encode()
    body += bulk_body(two, [{"doc": {}}], "update") + bulk_body(two, [{"n": 2}])
    body += bulk_body("prejected", [{}]) + b'{"index":{"_index":"%b"}}' % two.encode()
    response = bulk(api, body)
    assert statuses(response) == [201, *[400] * len(bad), 201, 400, 400, 201, 400, 400]
    assert list(response.json()["items"][len(bad) + 2]) == ["delete"]
    assert api.column(f"SELECT n FROM {one}") == [1, "NaN"]
    assert api.column(f"SELECT n FROM {two}") == [2]
    assert [original(record) for record in kept(api, one)] == bad
    assert [record["position"] for record in kept(api, two)] == [10, 11, 14]


def test_documents_over_a_limit_are_kept_if_another_streams_are_stored(api, new_stream):
    wide, narrow = new_stream(), new_stream()
    documents = [{f"{half}{n}": None for n in range(50_001)} for half in "ab"]
    assert bulk(api, bulk_body(wide, documents)).status_code == 413
    response = bulk(api, bulk_body(wide, documents) + bulk_body(narrow, [DATED]))
    assert statuses(response) == [400, 400, 201]
    assert [json.loads(record["record"]) for record in kept(api, wide)] == documents


def test_very_many_bad_documents_never_get_a_400_for_the_request(api, stream):
    response = bulk(api, bulk_body(stream, [b'{"@timestamp":"x"}'] * 20_001 + [b"{}"]))
    assert statuses(response) == [400] * 20_001 + [201]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda body: body.replace(b"\n", b"\r\n"),
        lambda body: b"\xef\xbb\xbf" + body,
        lambda body: body.replace(b"\n", b"\n \n"),
        bytes.rstrip,
    ],
    ids=["CRLF", "BOM", "blank lines", "no final newline"],
)
def test_untidy_bodies_are_like_clean_ones(api, stream, spoil):
    documents = [DATED | {"id": 2**64}, DATED | {"id": "x"}]
    assert statuses(bulk(api, spoil(bulk_body(stream, documents)))) == [201, 201]
    assert api.column(f"SELECT id FROM {stream}") == [str(2**64), "x"]


def test_a_document_without_a_timestamp_gets_one(api, stream):
    dated = [{"time": 1_700_000_000}, {"time": 12.5, "timestamp": WHEN}]
    assert statuses(bulk(api, bulk_body(stream, [*dated, {"time": 12.5}, {}]))) == [201] * 4
    assert api.column(f"SELECT count(*) FROM {stream}", **THAT_DAY) == [2]
    assert api.column(f"SELECT count(*) FROM {stream}", startTime="1m", endTime="now") == [2]


def test_a_stream_that_exists_keeps_its_own_ways(api, new_stream):
    static, nested = new_stream(), new_stream()
    ok(api.create(static, fields={"n": "int"}))
    ok(api.create(nested, {"X-P-Time-Partition": "meta_time"}))
    assert statuses(bulk(api, bulk_body(static, [{"n": 1}]))) == [201]
    documents = [{"meta": {"time": WHEN}}, DATED, DATED | {"meta": {"host": "a"}}]
    for more in ([], [DATED | {"n": float("nan")}]):
        assert set(statuses(bulk(api, bulk_body(nested, documents + more)))) == {201}
    assert api.column(f"SELECT meta_time FROM {nested}") == [WHEN] * 7


def test_the_header_names_the_stream_and_the_key_stops_a_repeat(api, stream):
    body = bulk_body("a", [{}]) + bulk_body("b", [{}, b'{"p_tags":1}'])
    for _ in range(2):
        response = bulk(api, body, {"X-P-Stream": stream, "Idempotency-Key": "k"})
        assert statuses(response) == [201, 201, 400]
    assert unordered(api.rows(f'SELECT "_index" AS i FROM {stream}')) == [{"i": "a"}, {"i": "b"}]
    assert len(kept(api, stream)) == 1


@pytest.mark.parametrize(
    ("body", "status"),
    [
        pytest.param(b'{"create":{}}\n{}\n{"n":1}\n{}\n', 400, id="no action"),
        pytest.param(b"\n", 400, id="empty"),
        pytest.param(b" " * 11_000_000, 413, id="too long"),
        pytest.param(b"".join(bulk_body(f"i{n}", [{}]) for n in range(101)), 413, id="streams"),
    ],
)
def test_a_request_that_is_refused_whole(api, stream, body, status):
    response = call(api, "PUT", f"/{stream}/_bulk", body)
    assert response.status_code == response.json()["status"] == status
    assert response.json()["error"]["reason"]
    assert api.http.get(f"/logstream/{stream}/info").status_code == 404
    assert [original(record) for record in kept(api, stream)] == [body] * (b'"n"' in body)
