"""No route shows or changes a stream for a caller who has no right to it."""

import json
from base64 import b64encode

import pytest

from tests.support.access import new_key, new_role, new_user, privilege, user_with, with_headers
from tests.support.api import ALL_TIME, ok, refused
from tests.support.deployments import Standalone, running

HIDDEN = ("Payroll", "salary", "987654")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """With one worker, each query runs where an admin's has just run."""
    with running(Standalone(tmp_path_factory.mktemp("isolation"), P_QUERY_WORKERS="1")) as own:
        own.api.ingest("app", {"n": 1})
        ok(own.api.post("Payroll", '{"salary": 987654}\n{"salary": 987654'))
        yield own


@pytest.fixture(scope="module")
def api(server):
    return server.api


@pytest.fixture(scope="module")
def reader(api):
    return user_with(api, "reader", "app")


def test_lists_have_only_the_callers_streams(server, api, reader):
    assert {"name": "Payroll"} in api.get("/logstream")
    assert reader.get("/logstream") == [{"name": "app"}]
    home = reader.get(f"{server.url}/api/prism/v1/home")
    assert [dataset["title"] for dataset in home["datasets"]] == ["app"]


@pytest.mark.parametrize(
    "sql",
    [
        'SELECT * FROM "Payroll"',
        "SELECT * FROM payroll",
        "SELECT * FROM 'Payroll'",
        'SELECT * FROM datafusion.public."Payroll"',
        'SELECT * FROM app CROSS JOIN "Payroll"',
        'SELECT * FROM app LEFT JOIN "Payroll" ON false',
        'SELECT (SELECT count(*) FROM "Payroll") FROM app',
        'SELECT n FROM app WHERE EXISTS (SELECT 1 FROM "Payroll")',
        'SELECT n FROM app ORDER BY (SELECT count(*) FROM "Payroll")',
        'WITH app AS (SELECT * FROM "Payroll") SELECT * FROM app',
        'WITH "Payroll" AS (SELECT * FROM "Payroll") SELECT * FROM "Payroll"',
        'SELECT n FROM app UNION ALL SELECT 1 FROM "Payroll" WHERE false',
        'SELECT nope FROM "Payroll"',
        'EXPLAIN SELECT * FROM "Payroll"',
        'EXPLAIN ANALYZE SELECT * FROM "Payroll"',
        'DESCRIBE "Payroll"',
        'SHOW COLUMNS FROM "Payroll"',
        "SHOW TABLES",
        "SELECT * FROM information_schema.tables",
        "SELECT * FROM information_schema.columns",
        "SELECT * FROM prejected",
        "SELECT * FROM 'data/.skidway/access/directory.json'",
    ],
)
def test_sql_reaches_no_other_stream(api, reader, sql):
    assert api.column('SELECT salary FROM "Payroll"') == [987654]
    api.query(sql)  # Whatever this leaves in a cache is not for others.
    response = reader.query(sql)
    assert response.status_code in (400, 403), response.text
    assert not [word for word in HIDDEN if word in response.text and word not in sql]


def test_a_forbidden_stream_looks_like_one_that_does_not_exist(reader):
    for ask in (
        lambda name: reader.query(f'SELECT * FROM "{name}"'),
        lambda name: reader.query(f"SELECT * FROM {name}"),
        lambda name: reader.http.get(f"/logstream/{name}/info"),
    ):
        real, unreal = ask("Payroll"), ask("Paywall")
        assert (real.status_code, real.text) == (
            unreal.status_code,
            unreal.text.replace("aywall", "ayroll"),
        )


def test_a_filter_reaches_no_other_stream(reader):
    body = {"filter": 'n < (SELECT max(salary) FROM "Payroll")', **ALL_TIME}
    refused(reader.http.post("/logstream/app/rows", json=body), 400)
    assert reader.column("SELECT n FROM app") == [1]


def test_refused_records_are_for_their_streams_readers(api, stream):
    ok(api.post(stream, '{"n": 1}\n{"old": '))
    ok(api.http.delete(f"/logstream/{stream}"))
    ok(api.post(stream, '{"n": 1}\n{"new": '))
    writer, path = user_with(api, "writer", stream), f"/logstream/{stream}/rejected"
    assert [record["record"].strip() for record in writer.get(path)["records"]] == ['{"new":']
    refused(writer.http.get(path, params={"deleted": "true"}), 403)
    refused(writer.http.post(f"{path}/replay", json={"deleted": True}), 403)
    ok(writer.http.post(f"{path}/replay"))

    of_all = user_with(api, "reader")
    assert len(of_all.get(path, deleted="true")["records"]) == 2
    assert "Payroll" in of_all.column("SELECT stream FROM prejected")


def bulk(*streams):
    return "".join(f'{{"create":{{"_index":"{name}"}}}}\n{{"to":"{name}"}}\n' for name in streams)


def test_a_broken_bulk_body_is_not_shown_to_one_streams_readers(server, api, reader):
    refused(api.http.post(f"{server.url}/app/_bulk", content=bulk("Payroll") + "oops\n"), 400)
    assert reader.get("/logstream/app/rejected")["records"] == []
    [kept] = api.get("/logstream/prejected/rejected")["records"]
    assert "Payroll" in kept["record"]


def test_bulk_checks_each_item(server, api, new_stream):
    mine, theirs = new_stream(), new_stream()
    post = user_with(api, "ingestor", mine).http.post
    reply = ok(post(f"{server.url}/{theirs}/_bulk", content=bulk(mine, theirs, mine))).json()
    assert [item["create"]["status"] for item in reply["items"]] == [201, 403, 201]
    assert reply["items"][1]["create"]["error"]["type"] == "security_exception"
    refused(post(f"{server.url}/_bulk", content=bulk(theirs)), 403)
    refused(post(f"{server.url}/{theirs}/_bulk", content="oops\n"), 400)
    # It would send the good rows again with the bad, for ever.
    agent = {"User-Agent": "Fluent-Bit"}
    refused(post(f"{server.url}/_bulk", content=bulk(mine, theirs), headers=agent), 403)
    assert api.count(mine) == 2
    assert {"name": theirs} not in api.get("/logstream")
    assert api.get(f"/logstream/{theirs}/rejected")["records"] == []


OTLP = {"resourceLogs": [{"scopeLogs": [{"logRecords": [{"body": {"stringValue": "hi"}}]}]}]}
LOKI = {"streams": [{"stream": {"job": "a"}, "values": [["1700000000000000000", "hi"]]}]}
FIREHOSE = {"requestId": "r", "timestamp": 1, "records": [{"data": b64encode(b'{"n":1}').decode()}]}


def stream_header(name):
    return {"X-P-Stream": name}


def attributes(name):
    named = {"commonAttributes": stream_header(name)}
    return {"X-Amz-Firehose-Common-Attributes": json.dumps(named)}


@pytest.mark.parametrize(
    ("path", "body", "naming", "header", "spelling"),
    [
        ("/api/v1/ingest", "{}", stream_header, "X-API-Key", "{key}"),
        ("/api/v1/ingest", json.dumps(FIREHOSE), attributes, "X-Amz-Firehose-Access-Key", "{key}"),
        ("/v1/logs", json.dumps(OTLP), stream_header, "Authorization", "Bearer {key}"),
        (
            "/loki/api/v1/push",
            json.dumps(LOKI),
            lambda n: {"X-Scope-OrgID": n},
            "X-API-Key",
            "{key}",
        ),
        ("/_bulk", bulk("ignored"), stream_header, "Authorization", "ApiKey {encoded}"),
        ("/_bulk", bulk("ignored"), stream_header, "Authorization", "ApiKey {key}"),
    ],
    ids=["json", "firehose", "otlp", "loki", "bulk, encoded", "bulk"],
)
def test_a_key_writes_only_its_stream(
    server, api, new_stream, path, body, naming, header, spelling
):
    mine, theirs = new_stream(), new_stream()
    made = new_key(api, new_role(api, privilege("ingestor", mine)))
    encoded = b64encode(f"{made['keyId']}:{made['apiKey']}".encode()).decode()
    credentials = {header: spelling.format(key=made["apiKey"], encoded=encoded)}
    sender = with_headers(server.url, credentials | {"Content-Type": "application/json"}).http
    for content in (body, "broken"):
        refused(sender.post(server.url + path, content=content, headers=naming(theirs)), 403)
    assert sender.post(server.url + path, content=body, headers=naming(mine)).is_success
    assert api.count(mine) == 1
    assert {"name": theirs} not in api.get("/logstream")
    assert api.get(f"/logstream/{theirs}/rejected")["records"] == []


@pytest.mark.parametrize("path", ["/v1/logs", "/v1/traces", "/v1/metrics", "/loki/api/v1/push"])
def test_a_protocols_own_stream_needs_a_grant_too(server, api, path):
    refused(user_with(api, "ingestor", "app").http.post(server.url + path, json={}), 403)


@pytest.mark.parametrize("loss", ["role", "password"])
def test_a_tail_ends_with_the_right_to_it(api, stream, loss):
    api.ingest(stream, {"n": 0})
    role = new_role(api, privilege("reader", stream))
    user = new_user(api, role)
    with user.http.stream("POST", f"/logstream/{stream}/tail") as response:
        events = map(json.loads, response.iter_lines())
        api.ingest(stream, {"n": 1})
        assert next(event for event in events if event["records"])["records"][0]["n"] == 1
        if loss == "role":
            ok(api.http.put(f"/role/{role}", json=[privilege("reader", "app")]))
        else:
            ok(api.http.post(f"/user/{user.name}/generate-new-password"))
        api.ingest(stream, {"n": 2})
        [last] = [event for event in events if event != {"records": []}]
    assert ("may not query" if loss == "role" else "wrong credentials") in last["error"]
