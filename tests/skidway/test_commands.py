"""query, tail, stream, cluster, demo and completion."""

import json
import subprocess
from types import SimpleNamespace

import pyarrow.parquet
import pytest

from deploy.processes import free_port
from tests.support.access import new_key, new_role, privilege
from tests.support.alerting import receiving
from tests.support.api import ok
from tests.support.command import on_a_terminal, records, run, started

EVENTS = [
    {"at": "2026-03-04T10:00:00.5Z", "level": "info", "message": "started", "id": 2**53 + 1},
    {"at": "2026-03-04T10:01:00Z", "level": "error", "message": "boom\x1b[2J\n\tat main", "id": 2},
    {"at": "2026-03-04T10:01:30Z", "level": "info", "message": "=1+1 \u2028日本", "id": 30},
]


@pytest.fixture(scope="module")
def logs(api, new_stream):
    stream = new_stream()
    ok(api.create(stream, {"X-P-Time-Partition": "at"}))
    api.ingest(stream, EVENTS)
    return stream


def test_in_a_pipe_sql_and_searches_give_exact_json_lines(server, logs):
    rows = records(server, "query", f"SELECT id, message FROM {logs} ORDER BY at")
    assert rows == [{"id": event["id"], "message": event["message"]} for event in EVENTS]
    found = records(server, "query", "-s", logs, "level:info", "id>1")
    assert [row["id"] for row in found] == [30, 2**53 + 1]
    span = ("--from", "2026-03-04 10:00:01", "--to", "2026-03-04T11:02+01:00")
    found = records(server, "query", "-s", logs, *span, "--oldest-first", "-n", 1)
    assert [row["id"] for row in found] == [2]


def test_a_terminal_gets_a_table_in_which_text_stays_text(server, logs):
    assert on_a_terminal(server, "query", f"SELECT id, message, level FROM {logs} ORDER BY at") == [
        "              id  message                 level",
        "9007199254740993  started                 info",
        "               2  boom\\x1b[2J\\n\\tat main  error",
        "              30  =1+1 \\u2028日本         info",
    ]
    wide = on_a_terminal(
        server, "query", "SELECT repeat('x', 200) AS wide, 0.10::decimal(3,2) AS b"
    )
    assert wide == ["wide  " + "x" * 200, "b     0.10", ""]


def test_a_terminal_gets_a_search_as_log_lines_with_the_newest_last(server, logs):
    assert on_a_terminal(server, "query", "-s", logs, "NOT id=30") == [
        "2026-03-04 10:00:00.500 info  started id=9007199254740993",
        "2026-03-04 10:01:00.000 error boom\\x1b[2J id=2",
        "        at main",
    ]


def test_a_histogram_is_a_bar_chart(server, logs):
    by_minute = f"SELECT date_trunc('minute', at) AS t, count(*) AS n FROM {logs} GROUP BY 1"
    _, one, two = on_a_terminal(server, "query", f"{by_minute} ORDER BY 1")
    assert two.count("█") // 2 == one.count("█") > 30
    lines = on_a_terminal(server, "query", "-s", logs, "--histogram", "level:info")
    assert [line[:19] for line in lines if "█" in line] == [
        "2026-03-04T10:00:00",
        "2026-03-04T10:01:30",
    ]


def test_a_file_has_the_format_of_its_name_and_appears_only_when_whole(server, logs, tmp_path):
    statement = f"SELECT id, message FROM {logs} WHERE id = 30"
    run(server, "query", statement, "-o", tmp_path / "a.CSV")
    assert (tmp_path / "a.CSV").read_text() == '"id","message"\n30,"\'=1+1 \u2028日本"\n'
    run(server, "query", statement, "-o", tmp_path / "a.parquet")
    assert pyarrow.parquet.read_table(tmp_path / "a.parquet")["id"].to_pylist() == [30]

    fails_late = "SELECT repeat('x', 99) AS x, 1 / (value - 900000) FROM range(1000000)"
    _, remarks = run(server, "query", fails_late, "-o", tmp_path / "b.json", status=1)
    assert "the result is incomplete" in remarks
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.CSV", "a.parquet"]


@pytest.mark.parametrize("result_format", ["json", "table", "csv", "parquet"])
def test_an_empty_result_says_which_range_was_searched(server, logs, result_format):
    _, remarks = run(server, "query", "-s", logs, "--since", "5m", "--format", result_format)
    assert remarks == "No rows in the last 5m.\n"


def test_failures_name_their_cause(server, logs):
    assert "nothing" in run(server, "query", f"SELECT nothing FROM {logs}", status=1)[1]
    assert "P_PASSWORD" in run(server, "query", "SELECT 1", status=1, P_PASSWORD="wrong")[1]
    nobody = SimpleNamespace(url=f"127.0.0.1:{free_port()}")
    assert "skidway local-store" in run(nobody, "query", "SELECT 1", status=1)[1]


def test_another_programs_page_is_not_taken_for_an_answer():
    with receiving() as site:
        site.replies.append((200, {"Content-Type": "text/html"}))
        assert "a web page; is --url right?" in run(site, "query", "SELECT 1", status=1)[1]


def test_an_error_names_the_flag_and_shows_a_log_as_text(server, logs, tmp_path):
    assert "--since '5'" in run(server, "query", "SELECT 1", "--since", "5", status=1)[1]
    nowhere = tmp_path / "missing/a.csv"
    assert f"write {nowhere}: No" in run(server, "query", "SELECT 1", "-o", nowhere, status=1)[1]
    cast = f"SELECT message::int FROM {logs} WHERE id = 2"
    assert "boom\\x1b[2J" in run(server, "query", cast, status=1)[1]


def test_output_goes_through_a_link_and_keeps_a_file_private(server, tmp_path):
    (tmp_path / "a.json").touch(0o600)
    (link := tmp_path / "latest").symlink_to("a.json")
    run(server, "query", "SELECT 1 AS n", "-o", link)
    assert (link.is_symlink(), link.stat().st_mode & 0o777) == (True, 0o600)
    assert json.loads((tmp_path / "a.json").read_text()) == {"n": 1}


def test_credentials_may_end_in_a_newline_and_are_never_shown(server, api, logs):
    key = new_key(api, new_role(api, privilege("reader", logs)))["apiKey"]
    assert len(records(server, "query", "started", P_API_KEY=f"{key}\n")) == 1
    run(server, "query", "SELECT 1", P_PASSWORD="admin\n")
    assert key not in run(server, "query", "SELECT 1", status=1, P_API_KEY=f"{key}\nx")[1]


def test_a_reader_that_stops_early_ends_it_quietly(server):
    with started(server, "query", "SELECT * FROM range(3000000)") as process:
        assert json.loads(process.stdout.readline()) == {"value": 0}
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (141, b"")


def test_tail_shows_the_latest_rows_and_goes_on_after_a_restart(start_server):
    server = start_server()
    server.api.ingest("app", [{"n": n, "offset": n} for n in range(4)])
    with started(server, "tail", "-n", 2, "n!=3") as tail:
        numbers = (json.loads(line)["n"] for line in tail.stdout)
        assert [next(numbers), next(numbers)] == [1, 2]
        server.api.ingest("app", [{"n": 3}, {"n": 4}])
        assert next(numbers) == 4
        server.stop()
        assert b"Lost the server" in tail.stderr.readline()
        server.start()
        assert b"The server is back" in tail.stderr.readline()
        server.api.ingest("app", {"n": 5})
        assert next(numbers) == 5


def test_a_silent_ingestor_shows_in_the_status_and_in_exit_codes(start_cluster):
    cluster = start_cluster()
    for number, direct in enumerate(cluster.direct[:2]):
        direct.ingest("app", {"n": number})
    cluster.ingestors[0].kill()
    querier = cluster.querier
    [down] = [n for n in records(querier, "cluster", "status", status=1) if n["state"] == "down"]
    output, remarks = run(querier, "query", "SELECT n FROM app", "--partial", status=3)
    assert json.loads(output) == {"n": 1}
    assert down["node"] in remarks
    run(querier, "cluster", "forget", down["node"])
    assert {node["state"] for node in records(querier, "cluster", "status")} == {"up"}


def test_a_command_says_when_it_has_the_wrong_kind_of_node(start_cluster):
    cluster = start_cluster()
    querier, ingestor = cluster.querier, cluster.ingestors[0]
    assert "An ingestor only takes events" in run(ingestor, "query", "SELECT 1", status=1)[1]
    assert "this is a query node" in run(querier, "cluster", "drain", status=1)[1]
    demo = ("demo", "--hours", 1, "--rate", 0.05)
    assert "this is a query node" in run(querier, *demo, status=1)[1]
    run(querier, *demo, "--ingest-url", ingestor.url)
    assert cluster.api.count("demo_access") > 0


def test_the_demo_has_an_incident_to_find(start_server):
    server = start_server()
    assert "no streams yet" in run(server, "query", "error", status=1)[1]
    run(server, "demo", "--hours", 1, "--rate", 0.3)
    assert "stream delete demo_access demo_app" in run(server, "demo", status=1)[1]
    assert "demo_access, demo_app, demo_traces" in run(server, "query", "error", status=1)[1]
    failures = records(server, "query", "-s", "demo_app", "PoolTimeout", "--since", "1h")
    assert {row["version"] for row in failures} == {"2.14.0"}
    spans = f"SELECT span_name FROM demo_traces WHERE span_trace_id = '{failures[0]['trace_id']}'"
    assert "charge card" in server.api.column(spans)


def test_streams_are_managed(server, stream):
    run(server, "stream", "create", stream, "--time-column", "at")
    server.api.ingest(stream, EVENTS)
    run(server, "stream", "compact", stream)
    [listed] = [row for row in records(server, "stream", "list") if row["stream"] == stream]
    assert (listed["events"], listed["first"]) == (3, "2026-03-04T10:00:00.500000Z")
    columns = {row["column"]: row["type"] for row in records(server, "stream", "schema", stream)}
    assert (columns["at"], columns["id"]) == ("Timestamp", "Int64")
    run(server, "stream", "delete", stream)
    assert "does not exist" in run(server, "stream", "flush", stream, status=1)[1]


def test_bash_completes_options(server):
    script = run(server, "completion", "bash")[0].decode()
    script += '\nCOMP_WORDS=(skidway query --si); COMP_CWORD=2; _skidway; echo "${COMPREPLY[@]}"'
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == "--since"
