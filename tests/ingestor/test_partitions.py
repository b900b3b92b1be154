"""Where files go, and what they are written with."""

import re
import socket

import pyarrow.parquet as pq

from tests.support.api import ok, refused

BY_TIME = {"X-P-Time-Partition": "t"}


def folders(server, stream):
    server.api.flush(stream)
    return [key.removeprefix(f"{stream}/").rsplit("/", 1)[0] for key in server.files(stream)]


def test_a_file_lies_under_its_minute_and_bears_the_hostname(server, stream):
    server.api.ingest(stream, {"n": 1})
    server.api.flush(stream)
    day, hour, minute = re.split("[T:]", server.api.column(f"SELECT p_timestamp FROM {stream}")[0])[
        :3
    ]
    [key] = server.files(stream)
    name = re.escape(socket.gethostname()) + r"-\w+\.data\.\w+\.parquet"
    assert re.fullmatch(f"{stream}/date={day}/hour={hour}/minute={minute}/{name}", key)
    assert pq.ParquetFile(server.data / key).read()["n"].to_pylist() == [1]
    assert len(list((server.data / stream / f"date={day}").glob("*.manifest.json"))) == 1


def test_time_and_custom_partitions_make_the_prefix(server, stream):
    ok(server.api.create(stream, BY_TIME | {"X-P-Custom-Partition": "status, http_path"}))
    events = [
        {"t": "2024-01-20T14:20:59.999Z", "status": 200, "http": {"path": "../x"}},
        {"t": "2024-01-20T14:21:00Z", "status": 404},
        {"t": "2024-01-21T00:30:00+01:00", "status": 404, "http": {"path": "é"}},
    ]
    server.api.ingest(stream, events)
    assert folders(server, stream) == [
        "date=2024-01-20/hour=14/minute=20/status=200/http_path=..~2Fx",
        "date=2024-01-20/hour=14/minute=21/status=404/http_path=__null__",
        "date=2024-01-20/hour=23/minute=30/status=404/http_path=~C3~A9",
    ]


def test_a_backfill_gets_one_sorted_file_a_day(server, stream):
    ok(server.api.create(stream, BY_TIME))
    server.api.ingest(stream, [{"t": 1_704_110_400 + 60 * n} for n in reversed(range(1440))])
    assert folders(server, stream) == [
        "date=2024-01-01/hour=12/minute=00",
        "date=2024-01-02/hour=00/minute=00",
    ]
    times = pq.ParquetFile(server.data / server.files(stream)[0]).read()["t"].to_pylist()
    assert times == sorted(times)
    assert len(times) == 720


def test_a_partition_on_an_id_does_not_write_a_file_per_row(server, stream):
    ok(server.api.create(stream, {"X-P-Custom-Partition": "id"}))
    server.api.ingest(stream, [{"id": n} for n in range(500)])
    assert len(folders(server, stream)) == 101
    assert server.api.column(f"SELECT id FROM {stream} ORDER BY id") == list(range(500))


def test_a_row_needs_a_readable_time_within_the_limit(api, stream):
    ok(api.create(stream, BY_TIME | {"X-P-Time-Partition-Limit": "3650d"}))
    events = [{"t": "2026-01-01"}, {"t": "01/02/2026"}, {"other": 1}, {"t": "2001-01-01"}]
    for _ in ("first sight", "familiar shape"):
        reply = ok(api.post(stream, events)).json()
        assert [item["reason"] for item in reply["rejected"]] == [
            "line 1: '01/02/2026' in 't' is not a time",
            "line 1: the time column 't' is missing",
            "line 1: 't' is older than the stream's limit of 3650 days",
        ]
    for unreadable in ("9999-01-01T00:00:00Z", "20260101", 20260101, True):
        refused(api.post(stream, {"t": unreadable}), 400, "is not a time")
    assert api.events(stream) == [{"t": "2026-01-01T00:00:00"}] * 2
    assert "other" not in api.types(stream)


def test_the_codec_may_change_between_runs(start_server):
    codecs = ["", "uncompressed", "snappy", "gzip", "brotli", "lz4", "LZ4_RAW"]
    for n, codec in enumerate(codecs):
        server = start_server(P_PARQUET_COMPRESSION_ALGO=codec)
        server.api.ingest("app", {"n": n, "text": "logs " * 500})
        assert server.api.column("SELECT n FROM app ORDER BY n") == list(range(n + 1))
        assert server.stop() == 0
    footers = [pq.read_metadata(server.data / key) for key in server.files("app")]
    used = sorted(footer.row_group(0).column(0).compression for footer in footers)
    assert used == ["BROTLI", "GZIP", "LZ4", "LZ4", "SNAPPY", "UNCOMPRESSED", "ZSTD"]
