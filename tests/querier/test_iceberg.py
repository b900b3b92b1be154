"""A published stream, as PyIceberg reads it through the query node's catalog."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.exceptions import ForbiddenError, NoSuchNamespaceError, NoSuchTableError
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.manifest import ManifestFile

from tests.support.access import new_key, new_role, privilege
from tests.support.api import Api, eventually, ok, refused, unordered
from tests.support.deployments import Standalone, arm, await_crash, running
from tests.support.iceberg import (
    NEW_YEAR,
    catalog_of,
    events,
    instant,
    load,
    publish,
    same_rows,
    status,
)
from tests.support.lifecycle import BRISK, TIMED, days_ago, erased, retain, skidway


@pytest.fixture(scope="module")
def brisk(tmp_path_factory):
    with running(Standalone(tmp_path_factory.mktemp("iceberg"), **BRISK)) as own:
        yield own


def add(api, stream, rows):
    api.ingest(stream, rows)
    api.flush(stream)


def published(api, stream, rows, **body):
    ok(api.create(stream, TIMED))
    ok(publish(api, stream, **body))
    add(api, stream, rows)


def paths(table, **scan):
    return {task.file.file_path.removeprefix("file://") for task in table.scan(**scan).plan_files()}


def manifests(table):
    return {found.manifest_path for found in table.current_snapshot().manifests(table.io)}


def metadata(server, stream):
    return sorted((server.data / stream / ".stream/iceberg/metadata").glob("*"))


def follow_every_change(api, stream, env=None):
    def check(rows):
        same_rows(api, stream, env)
        assert api.count(stream) == rows

    ok(api.create(stream, TIMED | {"X-P-Custom-Partition": "zone"}))
    api.ingest(stream, events(range(40)))
    api.compact(stream)
    add(api, stream, events(range(40, 60)))
    before = unordered(api.events(stream))
    ok(publish(api, stream))
    check(60)
    assert unordered(api.events(stream)) == before
    add(api, stream, events(range(60, 80)))
    check(80)
    api.compact(stream)
    check(80)
    add(api, stream, [{"n": 80, "t": days_ago(0), "load": 0.5}])
    check(81)
    assert erased(api, stream, "n % 4 = 1") == 20
    check(61)

    ok(api.http.delete(f"/logstream/{stream}"))
    refused(load(api, stream), 404, "NoSuchTableException")
    ok(api.http.post(f"/trash/{stream}/restore"))
    check(61)

    ok(api.http.delete(f"/logstream/{stream}"))
    published(api, stream, [{"other": "first", "n": 81, "load": 3, "t": NEW_YEAR}])
    check(1)
    ok(api.http.post(f"/trash/{stream}/restore"))  # Joining them moves the columns.
    check(62)

    ok(retain(api, stream, duration="30d"))
    eventually(lambda: api.count(stream) == 1)
    check(1)


def test_the_table_follows_every_change_in_a_folder(brisk, stream):
    follow_every_change(brisk.api, stream)


def test_the_table_follows_every_change_in_a_bucket_with_two_query_nodes(start_cluster):
    cluster = start_cluster(P_COMPACT_INTERVAL="0.2")
    apis = [cluster.api, Api(cluster.another(cluster.querier).start().url)]
    env = cluster.querier.env
    follow_every_change(cluster.api, "app", env)

    def count(api):
        return len(catalog_of(api, env).load_table("logs.app").scan().to_arrow())

    with ThreadPoolExecutor(4) as threads:
        for rows in range(2, 6):
            add(cluster.api, "app", [{"n": rows, "t": days_ago(rows % 2)}])
            compacting = threads.submit(apis[1].compact, "app")
            assert list(threads.map(count, apis * 2)) == [rows] * 4
            compacting.result()


def test_filters_find_what_ours_do(api, stream):
    edges = [
        {"n": 100, "t": "1969-12-31T23:59:59.9999995Z", "ratio": -0.0},
        {"n": 101, "t": NEW_YEAR - 86_400, "ratio": float("nan")},
        {"n": 102, "t": NEW_YEAR - 86_400, "ratio": 0.25, "message": "z" * 99},
        {"n": 103, "t": NEW_YEAR - 3 * 86_400, "ratio": float("inf")},
    ]
    published(api, stream, events(range(50)) + edges)
    table, noon = same_rows(api, stream), instant(NEW_YEAR + 36 * 3600)
    for condition in [
        f"t >= '{noon}'",
        f"t < '{instant(0)}'",
        f"p_timestamp > '{days_ago(1)}'",
        "n = 7 OR n > 101",
        "ratio = 0.25",
        "ratio > 7 AND n <> 101",  # To us a NaN is above every number, and to Arrow it is not.
        "message > 'zz'",
        f"message = '{'z' * 99}'",
        "since0 IS NULL",
        "ok = true",
    ]:
        found = table.scan(condition, ("n",)).to_arrow()["n"].to_pylist()
        assert found
        assert sorted(found) == api.column(f"SELECT n FROM {stream} WHERE {condition} ORDER BY n")
    assert table.scan("ratio IS NAN").to_arrow()["n"].to_pylist() == [101]
    assert len(paths(table, row_filter=f"t >= '{noon}'")) == 2
    assert len(paths(table, row_filter="n = 103")) == 1


def test_declared_dates_and_times_and_an_empty_stream(api, stream):
    ok(api.create(stream, fields={"day": "date", "at": "datetime", "p_day": "int"}))
    assert ok(publish(api, stream)).json()["renamed"] == {"p_day": "p_day_2"}
    assert not catalog_of(api).load_table(("logs", stream)).scan().to_arrow()
    add(api, stream, [{"day": "2024-02-29", "at": "2024-01-01T00:00:00.123456789Z"}, {"p_day": 1}])
    table = same_rows(api, stream)
    assert len(table.scan("day = '2024-02-29'").to_arrow()) == 1
    assert len(table.scan("at = '2024-01-01T00:00:00.123456+00:00'").to_arrow()) == 1


def chunks(path):
    group = pq.read_metadata(path).row_group(0)
    return map(group.column, range(group.num_columns))


def test_the_files_have_what_the_java_readers_need(start_server):
    """They go by ids, take every time for microseconds, and in Trino fold the case of names."""
    server = start_server(P_PARQUET_COMPRESSION_ALGO="brotli")
    api = server.api
    ok(api.create("app", TIMED))
    api.ingest("app", events(range(3000), days=1))
    api.compact("app")
    before = [chunk for key in server.files("app") for chunk in chunks(server.data / key)]
    assert any("BYTE_STREAM_SPLIT" in chunk.encodings for chunk in before)
    ok(publish(api, "app"))
    add(api, "app", [events([3001])[0] | {"t": days_ago(0), "TAGS": ["b"]}])
    add(api, "app", [{"t": days_ago(2), "tags.element": "a"}])
    table = same_rows(api, "app")
    assert status(api, "app")["renamed"] == {
        "user": "user_2",
        "TAGS": "TAGS_2",
        "tags.element": "tags.element_2",
    }
    assert len(paths(table)) == 3
    for path in paths(table):
        schema = pq.read_schema(path)
        for field in schema:
            if int(field.metadata[b"PARQUET:field_id"]) in table.schema().field_ids:
                assert [name.lower() for name in schema.names].count(field.name.lower()) == 1
                assert not pa.types.is_timestamp(field.type) or field.type.unit == "us"
        for chunk in chunks(path):
            assert (chunk.compression, "BYTE_STREAM_SPLIT" in chunk.encodings) == ("ZSTD", False)
    assert api.column("SELECT n FROM app WHERE search('3001') AND array_has(\"TAGS\", 'b')") == [
        3001
    ]


def test_what_cannot_be_rewritten_is_never_shown_wrongly(api, server):
    """Nine days are more than a reader waits for, and a damaged file holds each of them up."""

    def break_files(stream):
        for key in server.files(stream):
            (server.data / key).write_bytes(b"damaged")

    rows = [{"n": n, "t": NEW_YEAR + n * 86_400} for n in range(9)]
    ok(api.create("unready", TIMED))
    add(api, "unready", rows)
    break_files("unready")
    assert ok(publish(api, "unready")).json()["ready"] is False
    refused(load(api, "unready"), 503, "being rewritten")

    published(api, "widened", rows)
    break_files("widened")
    add(api, "widened", [{"n": 0.5, "t": days_ago(0)}])
    assert "n" not in catalog_of(api).load_table("logs.widened").schema().column_names
    assert status(api, "widened")["withheld"] == ["n"]
    for stream in ("unready", "widened"):
        ok(api.http.delete(f"/logstream/{stream}", params={"purge": "true"}))
        assert not metadata(server, stream)


def test_only_the_days_that_changed_are_written_again(api, server, stream):
    published(api, stream, [{"n": n, "t": NEW_YEAR + n * 86_400} for n in range(70)])
    before, objects = same_rows(api, stream), metadata(server, stream)
    assert same_rows(api, stream).metadata_location == before.metadata_location
    add(api, stream, [{"n": 70, "t": NEW_YEAR, "new": True}])
    after = same_rows(api, stream)
    assert len(manifests(after) - manifests(before)) == 1
    assert len(metadata(server, stream)) == len(objects) + 3
    assert len(before.scan().to_arrow()) == 70

    shutil.rmtree(objects[0].parent)
    same_rows(api, stream)
    ok(api.http.delete(f"/logstream/{stream}/iceberg"))
    refused(load(api, stream), 404, "not published")
    assert not metadata(server, stream)
    assert ok(publish(api, stream)).json()["ready"]  # Its files are still in the form.
    same_rows(api, stream)


def bounds_in(server, stream):
    """Those of every manifest in the store, in use or not."""
    bounds = b""
    for path in metadata(server, stream):
        if path.suffixes == [".avro"]:
            manifest = ManifestFile.from_args(manifest_path=str(path), sequence_number=1)
            try:
                entries = manifest.fetch_manifest_entry(PyArrowFileIO())
            except FileNotFoundError:
                continue
            bounds += b"".join(b"".join(e.data_file.lower_bounds.values()) for e in entries)
    return bounds


def test_a_reader_keeps_its_snapshot_unless_rows_are_deleted(brisk):
    api, rows = brisk.api, [{"t": NEW_YEAR, "name": name} for name in ("aaa-secret", "zed")]
    old = {}
    for stream in ("kept", "erased"):
        published(api, stream, rows)
        old[stream] = same_rows(api, stream)
        api.compact(stream)
        same_rows(api, stream)
    assert b"aaa-secret" in bounds_in(brisk, "erased")
    assert erased(api, "erased", "name LIKE '%secret'") == 1
    # Nobody reads the table meanwhile.
    eventually(lambda: len(brisk.files("erased")) == 1 and not metadata(brisk, "erased"))
    same_rows(api, "erased")
    assert b"zed" in bounds_in(brisk, "erased")
    assert b"secret" not in bounds_in(brisk, "erased")
    assert len(old["kept"].scan().to_arrow()) == 2


def test_a_crash_a_backup_and_a_move(start_server, tmp_path):
    server = start_server()
    published(server.api, "app", events(range(20)))
    arm(server, "iceberg.written")
    with pytest.raises(Exception, match=r"disconnected|reset"):
        load(server.api, "app")
    await_crash(server)
    strays = set(metadata(server, "app"))
    assert strays
    server.env |= BRISK
    server.start()
    eventually(lambda: strays.isdisjoint(metadata(server, "app")))
    same_rows(server.api, "app")

    vault, restored, moved = (tmp_path / name for name in ("vault", "restored", "moved here"))
    for command in (["check", server.data], ["backup", server.data, vault]):
        assert skidway(*command).returncode == 0
    assert skidway("restore", vault, restored).returncode == 0
    server.stop()
    server.data.rename(moved)
    for folder in (restored, moved):
        server.env |= {"P_FS_DIR": str(folder), "P_STAGING_DIR": f"{folder}-staging"}
        server.start()
        assert all(path.startswith(str(folder)) for path in paths(same_rows(server.api, "app")))
        server.stop()


def test_a_caller_sees_only_the_tables_that_they_may_query(api, new_stream):
    mine, theirs, private = new_stream(), new_stream(), new_stream()
    for stream in (mine, theirs):
        published(api, stream, events(range(3)))
    ok(api.create(private))
    role = new_role(api, privilege("reader", mine), privilege("reader", private))
    catalog = catalog_of(api, token=new_key(api, role)["apiKey"])
    assert catalog.list_namespaces() == [("logs",)]
    assert catalog.list_tables("logs") == [("logs", mine)]
    assert len(catalog.load_table(("logs", mine)).scan().to_arrow()) == 3
    for name, error in [
        (("logs", theirs), ForbiddenError),
        (("logs", private), NoSuchTableError),
        (("logs", mine, "files"), NoSuchTableError),
    ]:
        with pytest.raises(error):
            catalog.load_table(name)
    with pytest.raises(NoSuchNamespaceError):
        catalog.list_tables("other")
    with pytest.raises(NotImplementedError):
        catalog.drop_table(("logs", mine))


@pytest.mark.parametrize("body", [{"keepSeconds": -1}, {"keepSeconds": 86_401}, {"keep": 1}])
def test_bad_requests_change_nothing(api, stream, body):
    refused(publish(api, stream), 404, stream)
    ok(api.create(stream))
    refused(publish(api, stream, **body), 400, *body)
    refused(api.http.get(f"/logstream/{stream}/iceberg"), 404, "not published")


def test_a_server_without_the_extra_says_how_to_get_it(start_server, tmp_path):
    (tmp_path / "pyiceberg.py").write_text("raise ModuleNotFoundError('No module named pyiceberg')")
    api = start_server(PYTHONPATH=str(tmp_path)).api
    ok(api.create("app"))
    refused(publish(api, "app"), 400, "pip install '.[iceberg]'")
    refused(load(api, "app"), 404, "not published")
