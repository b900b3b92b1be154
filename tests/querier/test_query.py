"""The query route: its shapes, its ranges, and what SQL can and cannot do."""

import json

import pytest

from tests.support.api import ok, refused


@pytest.fixture(scope="module")
def people(api):
    """One row in a file that lacks `role`, and one that is not flushed."""
    api.ingest("people", {"id": 1, "name": "ann"})
    api.flush("people")
    api.ingest("people", {"id": 2, "role": "ops"})
    return "SELECT role, id, name FROM people ORDER BY id"


def test_rows_follow_the_select_list_and_leave_nulls_out(api, people):
    response = ok(api.query(people + ";", startTime="10m", endTime="now"))
    assert response.text == '[{"id":1,"name":"ann"},{"role":"ops","id":2}]'
    assert response.headers["p-time-elapsed"].endswith("ms")


@pytest.mark.parametrize(
    "option", [{"params": {"sendNull": "true"}}, {"sendNull": True}, {"send_null": True}], ids=str
)
def test_nulls_keep_their_place_on_request(api, people, option):
    expected = '[{"role":null,"id":1,"name":"ann"},{"role":"ops","id":2,"name":null}]'
    assert ok(api.query(people, **option)).text == expected


def test_fields_and_streaming(api, people):
    rows, fields = api.rows(people), ["role", "id", "name"]
    assert api.rows(people, {"fields": "true"}) == {"fields": fields, "records": rows}
    assert api.rows(people + " LIMIT 0", {"fields": "true"}) == {"fields": fields, "records": []}
    response = ok(api.query(people, {"fields": "true", "streaming": "true"}))
    first, *rest = map(json.loads, response.text.splitlines())
    assert response.headers["content-type"] == "application/x-ndjson"
    assert (first, [row for line in rest for row in line]) == ({"fields": fields}, rows)


def test_a_column_that_older_files_lack_is_null_there(api, people):
    assert api.column("SELECT id FROM people WHERE role IS NULL") == [1]
    assert api.column("SELECT id FROM people WHERE role IS NOT NULL") == [2]


def test_joins_and_subqueries_span_streams(api, people):
    api.ingest("Visits-2", [{"id": 1, "page": "/a"}, {"id": 2, "page": "/b"}])
    joined = 'SELECT p.id, v.id, page FROM people p JOIN "Visits-2" v ON p.id = v.id ORDER BY 1'
    assert api.rows(joined)[1] == {"id": 2, "id_2": 2, "page": "/b"}
    nested = "SELECT (SELECT max(name) FROM people) FROM 'Visits-2' WHERE id IN "
    assert api.column(nested + "(SELECT id FROM people WHERE role = 'ops')") == ["ann"]


def test_an_unquoted_stream_name_finds_its_spelling(api):
    api.ingest("CamelCase", {"Level": "upper", "level": "lower", "Order": 1})
    sql = 'SELECT Level, "Level", CamelCase.Order FROM CamelCase ORDER BY 1'
    assert api.rows(sql) == [{"level": "lower", "Level": "upper", "Order": 1}]


def test_text_compares_as_a_number_only_with_numbers(api, stream):
    api.ingest(stream, [{"s": text, "n": 100} for text in ["-", "NaN", "inf", "60", "503", "99.5"]])
    for condition, expected in {
        "s > 99": ["503", "99.5"],
        "(s)<=-1 + 61": ["60"],
        "500 < x.s": ["503"],
        "s > n": ["503"],
        "s NOT IN (60, 503)": ["99.5"],
        "s > '7'": ["99.5", "NaN", "inf"],
        "s !~ 'x' AND s >= 500::INT": ["503"],
        f"s > (SELECT max(n) FROM {stream})": ["503"],
        f"s IN (SELECT n - 40 FROM {stream})": ["60"],
        "CASE s WHEN 503 THEN true END": ["503"],
        "n = '100' AND s = '-'": ["-"],
    }.items():
        assert api.column(f"SELECT s FROM {stream} x WHERE {condition} ORDER BY s") == expected
    renamed = f"SELECT code FROM (SELECT s AS code FROM {stream}) WHERE code >= 500"
    assert api.column(renamed) == ["503"]
    listed = f"WITH T(c) AS (SELECT lower(s) FROM {stream}) SELECT c FROM t WHERE c >= 500"
    assert api.column(listed) == ["503"]


def test_each_stream_in_a_join_keeps_its_own_types_and_spellings(api, new_stream):
    texts, numbers = new_stream(), new_stream()
    api.ingest(texts, [{"userId": text, "Zone": 1} for text in ("-", str(2**53), str(2**53 + 1))])
    api.ingest(numbers, {"userid": 2**53, "Zone": 1})
    on_id = f"SELECT a.userId FROM {texts} a JOIN {numbers} b ON a.userId = b.userId"
    assert api.column(on_id) == [str(2**53)]
    assert api.column(f"SELECT count(*) FROM {texts} JOIN {numbers} USING (zone)") == [3]
    by_alias = f"SELECT max(userId) AS userId FROM {texts} GROUP BY zone ORDER BY userId"
    assert api.column(by_alias) == [str(2**53 + 1)]
    assert api.rows(f"/* why */ EXPLAIN FORMAT indent SELECT zone FROM {texts}")


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT lower(Level) AS level FROM Edits GROUP BY level", ["error"]),
        ("SELECT upper(Level) AS level FROM Edits GROUP BY upper(level)", ["ERROR"]),
        ("SELECT level FROM Edits JOIN (VALUES (500, 'mine')) v(k, level) ON k = code", ["mine"]),
        ("SELECT code FROM Edits WHERE statusText = code", [500]),
        ("SELECT code FROM Edits WHERE statusText IN (500, NULL)", [500]),
        (
            "SELECT code FROM Edits WHERE statusText = 1000000000000000000 / 1999999999999999",
            [500],
        ),
        ("SELECT n FROM (SELECT count(*) n FROM Edits WHERE statusText > 1), (SELECT 1)", [1]),
        ("SELECT a.code FROM Edits a LEFT SEMI JOIN Edits b ON b.statusText = a.code", [500]),
        ("FROM Edits SELECT level WHERE statusText > floor(1.5)", ["error"]),
    ],
)
def test_edits_keep_the_meaning_of_a_statement(api, sql, expected):
    rows = [{"Level": "error", "statusText": "5e2", "code": 500}]
    rows += [{"Level": "ERROR", "statusText": "-", "code": 1}]
    api.ingest("Edits", rows, {"Idempotency-Key": "once"})
    assert api.column(sql) == expected


def test_a_regular_expression_finds_a_backslash(api, stream):
    api.ingest(stream, [{"m": r"in C:\Users"}, {"m": "in C:Users"}])
    for condition in [
        r"m ~ 'C:\\Users'",
        r"m ~* ('c:\x5cusers|none')",
        r"m ~ E'C:\\\\Users'",
        r"m ~ $$C:\\Users$$",
        r"m ~ 'C:\\Users'::text",
        r"m ~ ('C:' || '\\Users')",
        r"NOT m !~ '^in C:[\\]'",
        r"NOT (m !~* 'c:\\u')",
        r"regexp_like(m, 'c:\\u', 'i')",
        r"search(m, '\')",
    ]:
        assert api.column(f"SELECT m FROM {stream} WHERE {condition}") == [r"in C:\Users"], (
            condition
        )


def test_a_scalar_subquery_is_one_value_wherever_it_stands(api, people):
    assert api.column("SELECT sum(id * 10 / (SELECT max(id) FROM people)) FROM people") == [15]
    twice = "SELECT count(*) FROM people WHERE id >= (SELECT id FROM people)"
    refused(api.query(twice), 400, "more than one row")


def test_a_large_result_is_compressed_on_request(api):
    body = {"query": "SELECT value FROM range(9999)", "startTime": "1m", "endTime": "now"}
    zipped, plain = (
        ok(api.http.post("/query", json=body, headers={"Accept-Encoding": encoding}))
        for encoding in ("gzip", "identity")
    )
    assert zipped.json() == plain.json()
    assert zipped.num_bytes_downloaded < plain.num_bytes_downloaded / 3


@pytest.mark.parametrize(
    ("expression", "encoded"),
    [
        ("9223372036854775807", "9223372036854775807"),
        ("200.0", "200.0"),
        ("CAST('-inf' AS DOUBLE)", '"-Infinity"'),
        ("CAST('12345678901234567890.12' AS DECIMAL(30, 2))", "12345678901234567890.12"),
        ("'a\"b\\' || chr(10) || '<é>'", '"a\\"b\\\\\\n<é>"'),
        ("TIMESTAMP '2024-06-12 04:58:00'", '"2024-06-12T04:58:00"'),
        ("TIMESTAMP '2024-06-12 04:58:01.100'", '"2024-06-12T04:58:01.100"'),
        ("TIMESTAMP '2024-06-12 04:00:00' AT TIME ZONE '+02:00'", '"2024-06-12T02:00:00Z"'),
        ("DATE '2024-06-12'", '"2024-06-12"'),
        ("TIMESTAMP '2024-06-12 00:01:40.5' - TIMESTAMP '2024-06-12'", '"PT100.5S"'),
        ("INTERVAL '1 month 2 days 3 seconds'", '"P1M2DT3S"'),
        ("[[1, NULL], [], NULL]", "[[1,null],[],null]"),
        (
            "named_struct('a', 'x', 'b', [TIMESTAMP '2024-01-01'])",
            '{"a":"x","b":["2024-01-01T00:00:00"]}',
        ),
        ("map(['k'], [1.5])", '{"k":1.5}'),
        ("decode('00ff', 'hex')", '"00ff"'),
        ("NULL", "null"),
    ],
)
def test_values_are_encoded_exactly(api, expression, encoded):
    assert ok(api.query(f"SELECT {expression} AS v", sendNull=True)).text == f'[{{"v":{encoded}}}]'


def test_the_sql_that_dashboards_send(api, people):
    binned = """SELECT DATE_BIN('15 minutes', p_timestamp, NOW()) AS time, count(*) FROM people
        WHERE p_timestamp > NOW() - INTERVAL '1 hour' GROUP BY time"""
    assert sum(row["count(*)"] for row in api.rows(binned)) == 2
    assert "projection=[name]" in ok(api.query("EXPLAIN SELECT NAME FROM people")).text
    assert "role" in api.column("DESCRIBE people")


@pytest.mark.parametrize("partitioned", [True, False], ids=["time column", "receive time"])
def test_a_range_holds_its_start_and_not_its_end(api, stream, partitioned):
    column = "t" if partitioned else "p_timestamp"
    ok(api.create(stream, {"X-P-Time-Partition": "t"} if partitioned else {}))
    for n in range(5):
        api.ingest(stream, {"n": n, "t": f"2024-01-01T10:00:{n * 7:02d}.001Z"})
    times = api.column(f"SELECT to_char({column}, '%FT%T%.3f') FROM {stream} ORDER BY n")
    sql = f"SELECT n FROM {stream} WHERE n IN (SELECT n FROM {stream}) ORDER BY n"
    for _ in ("unflushed", "flushed", "flushed, again"):
        for nudge in ("Z", "000001Z"):
            start, end = times[1] + nudge, times[3] + nudge
            inside = [n for n, time in enumerate(times) if start[:-1] <= time < end[:-1]]
            assert api.column(sql, startTime=start, endTime=end) == inside
        api.flush(stream)


@pytest.mark.parametrize("start", ["30s", "1h 30m", "10min", "2days", "1w", "1M", "1000y"])
def test_relative_ranges_reach_the_newest_row(api, stream, start):
    api.ingest(stream, {"n": 1})
    assert api.column(f"SELECT n FROM {stream}", startTime=start, endTime="now") == [1]


@pytest.mark.parametrize(
    ("sql", "body", "phrase"),
    [
        (" ", {}, "empty"),
        ("SELECT 1", {"startTime": "soon"}, "startTime 'soon'"),
        ("SELECT 1", {"startTime": "10 parsecs", "endTime": "now"}, "startTime"),
        ("SELECT 1", {"startTime": "10m"}, "needs endTime 'now'"),
        ("SELECT 1", {"endTime": "1600-01-01T00:00:00Z"}, "after endTime"),
        ("SELECT 1", {"endTime": None}, "endTime"),
        ("SELEC 1", {}, "SELEC"),
        ("SELECT 'open", {}, "Unterminated"),
        ("SELECT * FROM nowhere", {}, "stream 'nowhere' does not exist"),
        ("SELECT nothing FROM people", {}, "No field named nothing"),
        ("SELECT CAST(name AS INT) FROM people", {}, "Cannot cast string 'ann'"),
        ("SELECT id / 0 FROM people", {}, "zero"),
        ("SELECT 1 FROM people WHERE regexp_like(name, '(')", {}, "regex"),
        ("SELECT from_unixtime(1800000000000)", {}, "out of range"),
        ("SELECT abs(-9223372036854775807 - id) FROM people", {}, "overflow"),
        ("SELECT 1 FROM my-stream", {}, "double quotes"),
        ("SELECT 1 FROM people WHERE name = 1 +", {}, "syntax error at the end"),
        ("SELECT 1; SELECT 2", {}, "single SQL statement"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_query_gets_400_with_its_cause(api, people, sql, body, phrase):
    refused(api.query(sql, **body), 400, phrase)


@pytest.mark.parametrize(
    "sql",
    [
        "COPY people TO '{out}'",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO '{out}'",
        "CREATE EXTERNAL TABLE t STORED AS PARQUET LOCATION '{file}'",
        "CREATE VIEW v AS SELECT 1",
        "SELECT 1 AS n INTO t",
        "INSERT INTO people (id) VALUES (3)",
        "DROP VIEW people",
        "SET datafusion.execution.batch_size = 1",
        "SELECT * FROM '{file}'",
        "SELECT * FROM 'file://{file}'",
        'SELECT * FROM "people:files", people',
        "SELECT * FROM information_schema.tables",
    ],
)
def test_sql_only_reads_and_only_streams(server, people, tmp_path, sql):
    out, file = tmp_path / "out.parquet", server.data / server.files("people")[0]
    refused(server.api.query(sql.format(out=out, file=file)), 400)
    assert not out.exists()
    assert server.api.count("people") == 2


def test_a_file_that_has_gone_missing_is_an_error_that_names_it(server, stream):
    for n in range(3):
        server.api.ingest(stream, {"n": n})
        server.api.flush(stream)
    assert server.api.count(stream) == 3
    lost = server.files(stream)[1]
    (server.data / lost).unlink()
    for sql in (
        "SELECT sum(n) FROM {}",
        "SELECT n FROM {} WHERE n < 9",
        "SELECT n FROM {} LIMIT 9",
    ):
        refused(server.api.query(sql.format(stream)), 500, lost)
    assert server.api.count(stream) == 3  # The manifest knows.


def test_data_in_a_folder_with_an_awkward_name(start_server):
    api = start_server(P_FS_DIR="it's [a] *dir? 100% é").api
    api.ingest("app", {"n": 1})
    api.flush("app")
    assert api.column("SELECT n FROM app") == [1]
