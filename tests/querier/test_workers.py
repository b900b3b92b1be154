"""No query takes the node down."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from tests.support.api import ALL_TIME, Api, eventually, refused
from tests.support.views import ENDLESS


def workers(server):
    return psutil.Process(server.pid).children()


def has_ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_huge_statements_get_an_answer_or_a_clear_error(api):
    either = " OR ".join(f"value={n}" for n in range(30_000))
    refused(api.query(f"SELECT 1 FROM range(9) WHERE {either}"), 400, "use IN")
    listed = ", ".join(map(str, range(5, 30_000)))
    assert api.column(f"SELECT count(*) FROM range(9) WHERE value IN ({listed})") == [4]
    refused(api.query(f"SELECT {'(' * 5000}1{')' * 5000}"), 400, "ecursion")
    refused(api.query("SELECT " + "1" * 2**20), 413)
    assert api.column("SELECT 1") == [1]


def test_a_worker_that_dies_fails_only_its_own_query(start_server):
    server = start_server()
    assert server.api.column("SELECT 1") == [1]
    [worker] = workers(server)
    with ThreadPoolExecutor(1) as pool:
        before = sum(worker.cpu_times()[:2])
        running = pool.submit(Api(server.url).query, ENDLESS)
        eventually(lambda: sum(worker.cpu_times()[:2]) > before + 0.3)
        assert server.api.column("SELECT 2") == [2]
        worker.kill()
        refused(running.result(), 500, "crashed its worker")
    assert server.api.column("SELECT 3") == [3]


def test_a_timeout_ends_the_query_and_its_process(start_server):
    server = start_server(P_SQL_TIMEOUT="4")
    [worker] = workers(server)
    refused(server.api.query(ENDLESS), 500, "timed out after 4 s")
    eventually(lambda: has_ended(worker))
    assert server.api.column("SELECT 1") == [1]


def test_a_client_that_hangs_up_frees_the_worker(start_server):
    server = start_server(P_QUERY_WORKERS="1")
    [worker] = workers(server)
    with pytest.raises(httpx.ReadTimeout):
        server.api.http.post("/query", json={"query": ENDLESS, **ALL_TIME}, timeout=2)
    eventually(lambda: has_ended(worker))
    assert server.api.column("SELECT 1") == [1]


def test_the_memory_limit_spills_what_it_can_and_stops_the_rest(start_server):
    api = start_server(P_QUERY_MEMORY_LIMIT="0.75").api
    wide = "SELECT repeat(md5(CAST(value AS TEXT)), 10) AS m FROM range(3000000)"
    assert api.column(f"SELECT count(*) FROM (SELECT m FROM ({wide}) GROUP BY m)") == [3_000_000]
    greedy = "SELECT sum(length(repeat('x', 200000 + value % 2))) FROM range(1000000)"
    refused(api.query(greedy), 500, "P_QUERY_MEMORY_LIMIT")
    assert api.column("SELECT 1") == [1]


def test_a_large_result_arrives_whole(api):
    assert api.column("SELECT value FROM range(600000) ORDER BY 1") == list(range(600_000))


@pytest.mark.parametrize("streaming", ["true", "false"])
def test_a_failure_in_mid_result_cannot_look_like_an_end(api, streaming):
    with pytest.raises(httpx.TransportError):
        api.query("SELECT value, 1 / (value - 900000) FROM range(999999)", {"streaming": streaming})


def test_workers_do_not_outlive_a_killed_server(start_server):
    server = start_server()
    assert server.api.column("SELECT 1") == [1]
    [worker] = workers(server)
    server.kill()
    eventually(lambda: has_ended(worker))


def test_holding_a_few_scattered_rows_takes_little_memory(start_server, stream):
    api = start_server(P_QUERY_MEMORY_LIMIT="0.25").api
    for start in range(0, 50_000, 5000):
        texts = {n: dict.fromkeys("abcdefghij", f"{n:040}") for n in range(start, start + 5000)}
        api.ingest(stream, [{"n": n, "rare": n % 100 == 0, **texts[n]} for n in texts])
    api.flush(stream)
    rare = f"SELECT * FROM {stream} WHERE rare"
    for sql in [
        f"{rare} ORDER BY a",
        f"{rare} ORDER BY a LIMIT 1000",
        f"{rare} ORDER BY p_timestamp LIMIT 1000",
        f"SELECT *, rank() OVER (ORDER BY a) FROM ({rare})",
        f"SELECT * FROM ({rare}) AS x JOIN ({rare}) AS y USING (n)",
    ]:
        assert sorted(row["n"] for row in api.rows(sql)) == list(range(0, 50_000, 100)), sql
