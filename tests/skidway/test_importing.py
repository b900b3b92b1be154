"""`skidway import-parseable`, into the store of a running server."""

import signal
from datetime import date

import duckdb
import pyarrow as pa
import pytest

from common.errors import CommandError
from common.store.local import LocalStore
from querier.catalog.reader import Catalog
from querier.catalog.sweeping import sweep
from skidway.cli import main
from skidway.importing.run import run
from tests.support.api import ok, unordered
from tests.support.parseable import MILLISECONDS, Stream, contents, import_parseable, times

MONDAY, TUESDAY = "2024-06-03T10:20:30.456", "2024-06-04T00:00:00.001"


@pytest.fixture
def root(tmp_path):
    return tmp_path / "parseable"


@pytest.fixture
def bring(server, root, capsys):
    """Run the command in this process, which is quicker. Return its output and its complaint."""

    def bring(*options, source=root, destination=server.data):
        try:
            main(["import-parseable", str(source), str(destination), *options])
        except SystemExit as end:
            return "".join(capsys.readouterr()), end.code or None
        return "".join(capsys.readouterr()), None

    return bring


@pytest.mark.parametrize(("release", "codec"), [("1.3", "LZ4"), ("2.9", "LZ4_RAW")])
def test_rows_come_across_with_their_times_and_the_source_is_untouched(
    api, stream, root, bring, release, codec
):
    old = Stream(root, stream, release, {"msg": "Utf8", "never_filled": "Int64"})
    tags = {"p_tags": ["env=prod", ""], "p_metadata": ["", ""]} if release == "1.3" else {}
    received = times(MONDAY, "2024-06-03T10:20:00")
    path = old.add(MONDAY, {"p_timestamp": received, "msg": ["é" * 5000, None], **tags})
    old.add(TUESDAY, {"n": [7], "ok": [True], "list": [["a", None]]}, listed=False)
    old.add(TUESDAY, {"n": pa.array([], pa.int64())})
    Stream(root, "pmeta", release).add(MONDAY, {"n": [1]})
    Stream(root, "pstats", release, stream_type="Internal").add(MONDAY, {"n": [1]})
    codecs = duckdb.sql(f"SELECT DISTINCT compression FROM parquet_metadata('{path}')")
    assert codecs.fetchall() == [(codec,)]
    before = contents(root)

    output, complaint = bring()
    assert not complaint, output
    assert f"{stream}: 3 rows in Parseable, 3 in Skidway" in output
    assert "day 1 of 2, file 1 of 1" in output
    assert "pmeta: skipped" in output
    assert "pstats: skipped" in output
    assert contents(root) == before
    rows = api.rows(f"SELECT * FROM {stream} ORDER BY p_timestamp")
    assert [row.pop("p_timestamp")[:23] for row in rows[1:]] == [MONDAY, TUESDAY]
    assert rows[1:] == [
        {"p_tags": "env=prod" if tags else "", "p_metadata": "", "msg": "é" * 5000},
        {"p_tags": "", "p_metadata": "", "n": 7, "ok": True, "list": ["a", None]},
    ]
    assert api.types(stream)["never_filled"] == "Int64"
    assert api.get(f"/logstream/{stream}/info")["createdAt"] == "2024-05-06T01:38:09.123456Z"


def test_settings_come_across(api, server, stream, root, bring):
    fields = {"at": MILLISECONDS, "zone": "Utf8", "ns": {"List": {"data_type": "Int64"}}}
    retention = [{"description": "long", "action": "delete", "duration": "36500d"}]
    old = Stream(
        root,
        stream,
        fields=fields,
        time_partition="at",
        time_partition_limit="36500",
        custom_partition="zone",
        static_schema_flag="true",
        telemetry_type="metrics",
        retention=retention,
    )
    columns = {"p_timestamp": times(TUESDAY), "at": times(MONDAY), "zone": ["a/b"]}
    old.add(MONDAY, columns | {"p_src_ip": ["10.0.0.1"]}, partition="zone=a/")
    assert not bring()[1]

    info = api.get(f"/logstream/{stream}/info")
    keys = "timePartition", "timePartitionLimit", "customPartition", "staticSchemaFlag"
    assert [info[key] for key in (*keys, "telemetryType")] == [
        *("at", "36500", "zone", "true", "metrics")
    ]
    assert api.get(f"/logstream/{stream}/retention") == retention
    assert "/date=2024-06-03/hour=10/minute=20/zone=a~2Fb/" in server.files(stream)[0]
    on_monday = {"startTime": "2024-06-03T00:00:00Z", "endTime": "2024-06-04T00:00:00Z"}
    [row] = api.rows(f"SELECT p_timestamp, p_src_ip FROM {stream}", **on_monday)
    assert (row["p_timestamp"][:23], row["p_src_ip"]) == (TUESDAY, "10.0.0.1")
    api.ingest(stream, {"at": MONDAY, "zone": "c", "ns": [1]})
    assert api.post(stream, {"at": MONDAY, "undeclared": 1}).status_code == 400


MIXED = [
    (pa.array([2**53 + 1]), {"v": 2**53 + 1}),
    (pa.array([0.5]), {"v_float64": 0.5}),
    (pa.array([3], pa.int8()), {"v": 3}),
    (pa.array(["07"]).dictionary_encode(), {"v_utf8": "07"}),
    (pa.array([2**64 - 1], pa.uint64()), {"v_utf8": "18446744073709551615"}),
    (pa.array([True]), {"v_bool": True}),
    (pa.array([[1.5]]), {"v_list": [1.5]}),
    (pa.array([[[1], [2]]]), {"v_utf8": "[[1],[2]]"}),
    (pa.array([{"a": 1}]), {"v_utf8": '{"a":1}'}),
    (pa.array([date(2024, 1, 2)]), {"v_date": "2024-01-02"}),
    (times("2024-01-02T03:04:05.678"), {"v_timestamp_ns": "2024-01-02T03:04:05.678"}),
    (times("0001-01-01T00:00:00"), {"v_utf8": "0001-01-01T00:00:00.000Z"}),
    (pa.array([[]]), {}),
    (pa.nulls(1), {}),
]


@pytest.mark.parametrize("days_apart", [0, 1], ids=["in one commit", "in one each"])
def test_every_value_survives_files_that_disagree_on_a_type(api, stream, root, bring, days_apart):
    old = Stream(root, stream, fields={"v": "Int64"})
    for n, (values, _) in enumerate(MIXED):
        old.add(f"2024-06-{1 + n * days_apart:02d}T00:{n:02d}", {"v": values, "n": [n]})
    assert not bring()[1]
    for _ in range(2):
        rows = sorted(api.events(stream), key=lambda row: row["n"])
        assert rows == [{"n": n} | expected for n, (_, expected) in enumerate(MIXED)]
        api.compact(stream)


def test_awkward_names_and_too_many_columns_lose_nothing(api, stream, root, bring, monkeypatch):
    monkeypatch.setenv("P_DATASET_FIELD_COUNT_LIMIT", "3")
    old = Stream(root, stream)
    for when in (MONDAY, TUESDAY):
        old.add(when, {"p_overflow": ["a"], "p_tags": [1], "x\ny": [2], "late": [0.1]})
    assert not bring()[1]
    row = {"p_overflow_2": "a", "p_tags_2": 1, "x_y": 2, "p_overflow": '{"late":0.1}'}
    assert api.events(stream) == [row, row]


def test_new_events_land_in_the_imported_columns(api, stream, root, bring):
    old = Stream(root, stream, fields={"http_status": "Float64"})
    old.add(MONDAY, {"http_status": [200.0], "db_rows": [1]})
    old.add(MONDAY, {"db_rows": ["many"]})
    assert not bring()[1]
    api.ingest(stream, [{"http": {"status": 404}, "db": {"rows": "few"}}, {"db": {"rows": 1.5}}])
    old.add(TUESDAY, {"http_status": [500.0], "db_rows": ["none"]})
    output, complaint = bring("--merge")
    assert not complaint, output
    assert unordered(api.events(stream)) == unordered(
        [
            {"http_status": 200.0, "db_rows": 1.0},
            {"db_rows_utf8": "many"},
            {"http_status": 404.0, "db_rows_utf8": "few"},
            {"db_rows": 1.5},
            {"http_status": 500.0, "db_rows_utf8": "none"},
        ]
    )


def test_a_stream_with_rows_of_its_own_takes_more_only_when_asked(api, new_stream, root, bring):
    stream, other = new_stream(), new_stream()
    api.ingest(stream, {"a": {"b": 1}, "at": "noon"})
    api.flush(stream)
    Stream(root, stream).add(MONDAY, {"a_b": [2], "at": times(MONDAY)})
    output, complaint = bring()
    assert complaint
    assert "already has rows; pass --merge" in output
    assert not bring("--stream", f"{stream}={other}")[1]
    assert (api.count(stream), api.count(other)) == (1, 1)
    assert not bring("--merge")[1]
    expected = [{"a_b": 1, "at": "noon"}, {"a_b": 2, "at": f"{MONDAY}Z"}]
    assert unordered(api.events(stream)) == expected
    assert "1 rows too many" in bring()[0]


def test_a_kill_at_any_step_doubles_nothing_and_loses_nothing(api, server, stream, root, tmp_path):
    steps = ["begun", "uploaded", "recorded", "begun", "committed", "recorded", "closed"]
    old = Stream(root, stream)
    for day in range(1, 6):
        old.add(f"2024-06-{day:02d}T00:00", {"n": [2 * day - 2, 2 * day - 1]})
    for step in [*(f"import.{step}" for step in steps), "fold.written"]:
        killed = import_parseable(tmp_path, root, server.data, crash_at=step)
        assert killed.returncode == -signal.SIGKILL, (step, killed.stderr)
        sweep(Catalog(LocalStore(server.data)), stream)
        seen = api.column(f"SELECT n FROM {stream} ORDER BY n") if "n" in api.types(stream) else []
        assert seen == list(range(len(seen)))
    assert import_parseable(tmp_path, root, server.data).returncode == 0
    assert api.column(f"SELECT n FROM {stream} ORDER BY n") == list(range(10))


@pytest.mark.parametrize("step", ["begun", "uploaded", "recorded", "committed"])
def test_a_second_import_takes_over_from_one_that_stalls(api, server, stream, root, bring, step):
    old = Stream(root, stream)
    old.add(MONDAY, {"n": [1]})
    old.add(TUESDAY, {"n": [2]})

    def stall(reached):
        if reached == f"import.{step}":
            assert not bring()[1]

    with pytest.raises(CommandError):
        run(str(root), str(server.data), [], False, stall)
    assert api.column(f"SELECT n FROM {stream} ORDER BY n") == [1, 2]
    assert not bring()[1]


def test_running_again_brings_only_what_is_new(api, stream, root, bring):
    old = Stream(root, stream)
    expired = old.add(MONDAY, {"n": [1]}, listed=False)
    old.add(TUESDAY, {"n": [2]})
    assert not bring()[1]
    api.compact(stream)
    expired.unlink()
    old.add(TUESDAY, {"n": [3, 4]})
    output, complaint = bring()
    assert not complaint
    assert "4 rows in Parseable, 4 in Skidway; this run brought 2 from 1 files" in output
    assert api.column(f"SELECT n FROM {stream} ORDER BY n") == [1, 2, 3, 4]
    ok(api.http.delete(f"/logstream/{stream}"))
    assert not bring()[1]
    assert api.count(stream) == 3


def test_damage_is_named_and_the_rest_comes_across(api, new_stream, root, bring):
    stream, broken = new_stream(), new_stream()
    Stream(root, broken).put(".stream/.stream.json", b"{")
    old = Stream(root, stream)
    _, cut, gone = (old.add(MONDAY, {"n": [n]}) for n in range(3))
    timeless = old.add(TUESDAY, {"p_timestamp": times(None)}, listed=False)
    originals = {path: path.read_bytes() for path in (cut, gone)}
    cut.write_bytes(originals[cut][:-9])
    gone.unlink()
    output, complaint = bring()
    assert "2 of 2 streams" in complaint
    for phrase in (cut.name, f"{gone.name}': it is missing", timeless.name, "2 rows are missing"):
        assert phrase in output
    assert f"cannot read '{broken}/.stream/.stream.json'" in output
    assert api.column(f"SELECT n FROM {stream}") == [0]

    timeless.unlink()
    for path, data in originals.items():
        path.write_bytes(data)
    assert not bring("--stream", stream)[1]
    assert api.column(f"SELECT n FROM {stream} ORDER BY n") == [0, 1, 2]


def test_a_file_larger_than_memory_allows_comes_in_parts(api, stream, root, bring):
    old = Stream(root, stream)
    old.add(MONDAY, {"text": ["small"]})
    old.add(MONDAY, {"text": pa.repeat("x" * 3000, 3 * 8192)})  # Its parts are equal.
    assert not bring()[1]
    [sums] = api.rows(f"SELECT count(*) AS n, sum(length(text)) AS size FROM {stream}")
    assert sums == {"n": 3 * 8192 + 1, "size": 3000 * 3 * 8192 + 5}


def test_bad_arguments_change_nothing(stream, root, tmp_path, bring):
    Stream(root, stream).add(MONDAY, {"n": [1]})
    (tmp_path / "empty").mkdir()
    before, new = contents(tmp_path), tmp_path / "new"
    for complaint, options, places in [
        ("is not a folder", [], {"source": tmp_path / "nowhere"}),
        ("holds no stream", [], {"source": tmp_path / "empty"}),
        ("has no stream 'other'", ["--stream", "other"], {}),
        ("cannot name a stream", ["--stream", f"{stream}=../up"], {}),
        ("overlaps", [], {"destination": root}),
        ("overlaps", [], {"destination": root / "inside"}),
        ("overlaps", [], {"destination": tmp_path}),
        ("give no prefix", [], {"destination": "s3://bucket/prefix"}),
    ]:
        assert complaint in bring(*options, **{"destination": new} | places)[1]
    assert contents(tmp_path) == before
