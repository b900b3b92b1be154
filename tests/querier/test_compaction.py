"""Compaction: its results, its cost, and what a crash or a rival does to it."""

import contextlib
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx
import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from common.catalog.files import DataFile, Totals, WordIndex, total
from common.catalog.head import new_head
from common.clock import MINUTE
from querier.compaction import policy, sorting
from querier.compaction.policy import Urge
from tests.support.api import Api, eventually, ok, refused
from tests.support.deployments import arm, await_crash
from tests.support.lifecycle import skidway

# Replaced files go after eight seconds, and a day is quiet after three.
EAGER = {"P_COMPACT_INTERVAL": "0.05", "P_SQL_TIMEOUT": "4"}


def listed_files(api, stream):
    headers = ok(api.query(f"SELECT * FROM {stream} WHERE false")).headers
    return int(headers["X-P-Files-Skipped"])


def fill(api, stream, files=3):
    for n in range(files):
        api.ingest(stream, [{"n": 2 * n}, {"n": 2 * n + 1}])
        api.flush(stream)


def test_small_and_late_files_become_one_sorted_file_a_day_and_partition(server, api, stream):
    ok(api.create(stream, {"X-P-Time-Partition": "t", "X-P-Custom-Partition": "zone"}))
    times = ["02T10:05", "02T09:30", "03T00:00", "02T23:59", "02T09:31"]
    for n, time in enumerate(times):  # The last is late, and widens a column.
        api.ingest(
            stream, [{"t": f"2026-01-{time}:00", "zone": z, "n": n, "f": n / 4 or 1} for z in "ab"]
        )
        (api.compact if n == 2 else api.flush)(stream)
    before, flushed = api.rows(f"SELECT * FROM {stream} ORDER BY t, zone"), server.files(stream)
    ingested = api.get(f"/logstream/{stream}/stats")["ingestion"]

    api.compact(stream)
    assert api.rows(f"SELECT * FROM {stream} ORDER BY t, zone") == before
    assert api.get(f"/logstream/{stream}/stats")["ingestion"] == ingested
    assert listed_files(api, stream) == 4
    written = sorted(set(server.files(stream)) - set(flushed))
    folder = f"{stream}/date=2026-01-02/hour=09/minute=30"
    assert [key.rpartition("/")[0] for key in written] == [f"{folder}/zone=a", f"{folder}/zone=b"]
    assert pq.ParquetFile(server.data / written[0]).read()["n"].to_pylist() == [1, 4, 0, 3]

    api.compact(stream)
    assert len(server.files(stream)) == len(flushed) + 2


def test_it_happens_by_itself_and_replaced_files_go_after_their_grace(start_server):
    server = start_server(**EAGER)
    fill(server.api, "app", files=11)
    eventually(lambda: listed_files(server.api, "app") == 1)
    assert len(server.files("app")) > 1
    eventually(lambda: len(server.files("app")) == 1)
    eventually(lambda: len(list(server.data.glob("app/.stream/rewrites/*"))) == 2)
    assert server.api.column("SELECT n FROM app ORDER BY n") == list(range(22))


def test_by_default_only_a_file_of_a_whole_page_gets_summaries(start_server):
    server = start_server(P_SUMMARY_MIN_ROWS="")
    api = server.api
    ok(api.create("app", {"X-P-Time-Partition": "t"}))
    for day, rows in [("2026-01-01", 8191), ("2026-01-02", 8192)]:
        api.ingest("app", [{"t": day, "zone": "ab"[n % 2]} for n in range(rows)])
    api.compact("app")
    reply = ok(api.query("SELECT count(*) AS n FROM app WHERE zone = 'a'"))
    assert (reply.json(), reply.headers["X-P-Files-Read"]) == ([{"n": 8192}], "1")
    assert len(list(server.data.glob("app/.stream/rewrites/*.summaries"))) == 1
    assert skidway("check", server.data).returncode == 0


@pytest.mark.parametrize("step", ["rewrite.uploaded", "fold.written", "rewrite.published"])
def test_a_crash_at_any_step_keeps_each_row_once(start_server, step):
    server = start_server()
    fill(server.api, "app")
    arm(server, step)
    with pytest.raises(httpx.TransportError):
        server.api.compact("app")
    await_crash(server)
    assert len(server.files("app")) == 4

    for claims in server.staging.glob("claims-*"):  # So that it sweeps as it starts.
        claims.unlink()
    server.start()
    is_published = step == "rewrite.published"
    eventually(lambda: len(server.files("app")) == 3 + is_published)
    assert server.api.column("SELECT n FROM app ORDER BY n") == list(range(6))
    server.api.compact("app")
    assert server.api.column("SELECT n FROM app ORDER BY n") == list(range(6))
    assert listed_files(server.api, "app") == 1


def test_a_crash_while_deleting_replaced_files_is_made_good(start_server):
    server = start_server(**EAGER | {"P_SQL_TIMEOUT": "2"})
    arm(server, "rewrite.purged")
    fill(server.api, "app")
    await_crash(server)
    server.start()
    server.api.flush("app")
    eventually(lambda: not list(server.data.glob("app/.stream/rewrites/*.json")))
    assert len(server.files("app")) == 1


def test_a_damaged_file_is_named_and_holds_up_no_other(start_server):
    server = start_server()
    fill(server.api, "app")
    damaged = server.files("app")[1]
    (server.data / damaged).write_bytes(b"not Parquet")
    refused(server.api.http.post("/logstream/app/compact"), 500, damaged)
    assert listed_files(server.api, "app") == 2
    assert (
        'skidway_compaction_failures_total{stream="app"} 1' in server.api.http.get("/metrics").text
    )


def test_counts_hold_while_two_query_nodes_compact_under_ingest(start_cluster):
    cluster = start_cluster(P_FLUSH_INTERVAL="0.2")
    nodes = [cluster.querier, cluster.another(cluster.querier).start()]
    cluster.api.ingest("app", {"id": -1})
    acknowledged, done = 1, threading.Event()

    def ingest():
        nonlocal acknowledged
        for n in count(0, 20):
            acknowledged += cluster.api.ingest("app", [{"id": n + k} for k in range(20)])
            if done.wait(0.02):
                return

    def compact(node):
        api = Api(node.url)
        for _ in range(5):
            reply = api.http.post("/logstream/app/compact")
            assert reply.status_code == 200 or "being rewritten" in reply.text

    with ThreadPoolExecutor(3) as pool, contextlib.ExitStack() as stack:
        stack.callback(done.set)
        sender, *compactors = pool.submit(ingest), *(pool.submit(compact, n) for n in nodes)
        readers = [Api(node.url) for node in nodes]
        while not all(job.done() for job in compactors):
            least, api = acknowledged, random.choice(readers)
            [row] = api.rows("SELECT count(*) AS rows, count(DISTINCT id) AS ids FROM app")
            assert least <= row["rows"] == row["ids"] <= api.count("app")
    for job in [sender, *compactors]:
        job.result()
    cluster.api.compact("app")
    assert (cluster.api.count("app"), listed_files(cluster.api, "app")) == (acknowledged, 1)


def described(key, rows, first=0, last=0, stored_bytes=0, is_compacted=False):
    words = WordIndex(1, 1, 1, 1, frozenset()) if is_compacted else None
    return DataFile(key, "", Totals(rows, 0, stored_bytes), first, last, msgspec.Raw(b"{}"), words)


@pytest.mark.parametrize(
    ("rows_a_file", "most_rewrites"), [(3, 12), (300, 6), (30_000, 3), (200_000, 1)]
)
def test_a_day_of_flushes_ends_in_few_files_after_few_rewrites(rows_a_file, most_rewrites):
    head, files, written, most_small = new_head("app", 0), [], 0, 0
    for minute in range(1440):
        files.append(described(f"{minute}", rows_a_file, minute * MINUTE))
        while batch := next(
            policy.batches(head, files, Urge.QUIET if minute == 1439 else Urge.BUSY), None
        ):
            rows = total(file.totals for file in batch).events
            merged = described(
                f"after {written}", rows, min(f.first for f in batch), is_compacted=True
            )
            files, written = (
                [file for file in files if file not in batch] + [merged],
                written + rows,
            )
        small = sum(file.totals.events < policy.TARGET_ROWS / 2 for file in files)
        most_small = max(most_small, small)
    assert policy.is_compact(head, files)
    assert small <= 4
    assert most_small <= 25
    assert written <= most_rewrites * 1440 * rows_a_file


def test_shuffled_files_are_merged_through_the_disk(monkeypatch, tmp_path):
    monkeypatch.setattr(sorting, "WAITING_BYTES", 0)
    monkeypatch.setattr(sorting, "GROUP_ROWS", 64)
    chance, inputs, expected = random.Random(1), [], []
    for number in range(6):
        rows = [{"t": chance.randrange(300), f"c{number % 3}": f"{number}"} for _ in range(200)]
        rows.sort(key=lambda row: row["t"])
        schema = pa.schema({"t": pa.timestamp("ms"), f"c{number % 3}": pa.string()})
        pq.write_table(pa.Table.from_pylist(rows, schema), tmp_path / f"{number}", 150)
        inputs.append(sorting.Input(described("", len(rows)), tmp_path / f"{number}"))
        expected += [(row["t"], number % 3, f"{number}") for row in rows]
    texts = {f"c{n}": pa.dictionary(pa.int32(), pa.string()) for n in range(3)}
    groups = list(
        sorting.row_groups(inputs, pa.schema({"t": pa.timestamp("ms")} | texts), "t", tmp_path)
    )

    assert max(map(len, groups)) == 64
    whole = pa.concat_tables(groups)
    times = whole["t"].cast(pa.int64()).to_pylist()
    assert times == sorted(times)
    cells = [
        (t, n, row[f"c{n}"])
        for t, row in zip(times, whole.to_pylist(), strict=True)
        for n in range(3)
    ]
    assert sorted(cell for cell in cells if cell[2]) == sorted(expected)
