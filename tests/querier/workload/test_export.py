"""`skidway export-workload`."""

import json
import time
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from common.clock import DAY, MINUTE
from skidway.client.connection import connect
from skidway.stores import open_address
from skidway.workload.export import Exporter
from tests.support.access import user_with
from tests.support.buckets import Buckets
from tests.support.command import records, run, started
from tests.support.deployments import Standalone, running
from tests.support.views import view
from tests.support.workload import exported

NAME = "table_catalog:string table_schema:string table_name:string"
FLAT = {
    "tables": f"{NAME} table_owner:string row_count:int64 bytes:int64 comment:string "
    "created:int64 last_altered:int64",
    "columns": f"{NAME} column_name:string ordinal_position:int32 is_nullable:string "
    "data_type:string numeric_precision:binary numeric_scale:binary datetime_precision:binary",
    "views": f"{NAME} view_definition:string table_owner:string",
    "query-stats": "stage_id:string node_type:string node_attributes:string execution_time:int64 "
    "input_bytes:int64",
}
FILES = sorted(f"{name}.parquet" for name in [*FLAT, "query-historys"])
DEPTH = 20


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running(Standalone(tmp_path_factory.mktemp("export"))) as own:
        api, deep = own.api, "SELECT n FROM app"
        api.ingest("app", [{"n": n, "tags": ["a"]} for n in range(10)])
        api.flush("app")
        api.ingest("app", {"n": 10})
        view(api, "big", "SELECT n FROM app WHERE n > 6")
        api.query("SELECT nothing FROM app")
        api.rows("SELECT * FROM big")
        for level in range(DEPTH):
            deep = f"SELECT sum(n) AS n FROM ({deep}) AS t{level}"
        api.rows(deep)
        yield own


@pytest.fixture(scope="module")
def tables(server, tmp_path_factory):
    return exported(server, tmp_path_factory.mktemp("files"))


def folder_of(days_ago):
    return f"{datetime.now(UTC) - timedelta(days_ago):%Y/%m/%d}"


def chain_from(node):
    if node["nodeType"] == "Subplan":
        node = json.loads(node["expression"])
    return [node, *(below for child in node.get("children", ()) for below in chain_from(child))]


def test_the_files_have_exactly_the_guides_schemas(tables):
    assert sorted(f"{name}.parquet" for name in tables) == FILES
    for name, fields in FLAT.items():
        assert " ".join(f"{f.name}:{f.type}" for f in tables[name].schema) == fields
    text = pa.string()
    column = pa.struct({"name": text, "dataType": text, "nullable": pa.bool_(), "metadata": text})
    node = pa.struct(tables["query-historys"].schema)
    for _ in range(15):
        assert node.names == ["nodeType", "expression", "children", "schema"]
        assert node["nodeType"].type == node["expression"].type == text
        assert node["schema"].type == pa.struct({"columns": pa.list_(column), "tableName": text})
        node = node["children"].type.value_type


def test_the_catalog_is_the_servers(server, tables):
    (table,) = [row for row in tables["tables"].to_pylist() if row["table_name"] == "app"]
    stored = server.api.get("/logstream/app/stats")["storage"]["size"]
    assert (table["row_count"], f"{table['bytes']} Bytes") == (11, stored)
    assert (
        time.time() - 3600 < table["created"] / 1000 <= table["last_altered"] / 1000 < time.time()
    )
    columns = [tuple(row.values())[3:] for row in tables["columns"].to_pylist()]
    assert ("n", 1, "YES", "bigint", b"19", b"0", None) in columns
    assert ("p_timestamp", 4, "YES", "timestamp", None, None, b"3") in columns
    assert ("tags", 5, "YES", "array<string>", None, None, None) in columns
    assert [tuple(row.values()) for row in tables["views"].to_pylist()] == [
        ("skidway", "public", "big", "SELECT n FROM app WHERE n > ?", None)
    ]


def test_plans_are_whole_and_operators_name_their_plan(tables):
    simple, deep = map(chain_from, tables["query-historys"].to_pylist())
    assert [node["nodeType"] for node in simple] == ["SubqueryAlias", "Filter", "TableScan"]
    column = {"name": "n", "dataType": "int64", "nullable": True, "metadata": None}
    assert simple[-1]["schema"] == {"columns": [column], "tableName": "app"}
    assert [node["nodeType"] for node in deep].count("Aggregate") == DEPTH
    stats = {row["stage_id"]: row for row in tables["query-stats"].to_pylist()}
    rows = [json.loads(stats[top]["node_attributes"])["output_rows"] for top in ("0.0.0", "1.0.0")]
    assert rows == [4, 1]
    assert any(row["execution_time"] and row["input_bytes"] for row in stats.values())


def test_a_bucket_is_reached_by_its_own_settings(server, tmp_path):
    with Buckets(tmp_path) as buckets:
        bucket = buckets.new("minio")
        run(server, "export-workload", f"{bucket.address}/out", **bucket.env_as("EXPORT"))
        assert bucket.open().keys("out/") == [f"out/{folder_of(0)}/{name}" for name in FILES]


def test_a_finished_day_is_written_again_only_if_asked(server, tmp_path):
    command = "export-workload", tmp_path, "--date", folder_of(3).replace("/", "-")
    assert records(server, *command)[0]["query-historys"] == 0
    assert "there already" in run(server, *command)[1]
    assert records(server, *command, "--replace")


def test_daily_begins_with_the_last_finished_day(server, tmp_path):
    with started(server, "export-workload", tmp_path, "--daily") as process:
        written = json.loads(process.stdout.readline())
        assert process.poll() is None
    assert written["folder"] in (f"{tmp_path}/{folder_of(days)}/" for days in (1, 2))


def test_daily_completes_a_day_once_it_is_over_and_catches_up(server, tmp_path, capfd):
    midnight = time.time_ns() // DAY * DAY
    now = midnight + DAY + MINUTE

    def written():
        return [json.loads(line)["folder"][-11:-1] for line in capfd.readouterr().out.splitlines()]

    with connect(server.url, {}) as client:
        store = open_address(str(tmp_path), writable=True)
        exporter = Exporter(client, store, False, lambda: now)
        exporter.export(datetime.now(UTC).date())
        through = exporter.catch_up(None)
        assert written() == [folder_of(1)]
        now += 3 * DAY + 10 * MINUTE
        exporter.catch_up(through)
        assert written() == [folder_of(0), folder_of(-3)]
        exporter.catch_up(None)
        assert written() == []
    assert len(pq.read_table(tmp_path / folder_of(0) / "query-historys.parquet")) == 2


def test_a_refusal_names_its_cause_and_writes_nothing(server, tmp_path):
    editor = user_with(server.api, "editor")
    login = {"P_USERNAME": editor.name, "P_PASSWORD": editor.password}
    for options, env, cause in [
        (["--date", "2026-13-01"], {}, "--date"),
        (["--date", "2999-01-01"], {}, "--date"),
        (["--daily", "--replace"], {}, "--daily"),
        (["--daily"], login, "may not manage queries"),
    ]:
        assert cause in run(server, "export-workload", tmp_path, *options, status=1, **env)[1]
    assert not list(tmp_path.rglob("*.parquet"))
