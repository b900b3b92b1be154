"""A healthy cluster, through nginx."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from common.cluster.membership import Membership, Node
from tests.support.api import Api, eventually, ok, refused
from tests.support.deployments import Cluster, refusal_to_start, running
from tests.support.lifecycle import metric
from tests.support.stand_ins import Website, serving

COUNTS = ["events_ingested", "lifetime_events_ingested", "deleted_events_ingested"]
SIZES = ["storage_size", "lifetime_storage_size", "deleted_storage_size"]
PMETA_FIELDS = {
    *("address", "cache", "commit", "event_time", "event_type", "staging"),
    *("p_metadata", "p_tags", "p_timestamp"),
    *("parseable_staging_files", "process_resident_memory_bytes"),
    *(f"parseable_{name}{tail}" for name in COUNTS for tail in ("", "_size")),
    *(f"parseable_{name}_{kind}" for name in SIZES for kind in ("data", "staging")),
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running(Cluster(tmp_path_factory.mktemp("cluster"), P_PMETA_INTERVAL="1")) as cluster:
        yield cluster


def test_nginx_spreads_events_and_the_next_query_sees_them_all(cluster, stream):
    ok(cluster.api.create(stream))
    for n in range(10):
        if n % 3:
            cluster.api.ingest(stream, {"n": n})
        else:
            ok(cluster.api.http.post(f"/logstream/{stream}", json={"n": n}))
        assert cluster.api.column(f"SELECT n FROM {stream} ORDER BY n") == list(range(n + 1))
    assert [metric(api, "parseable_events_ingested", stream) for api in cluster.direct] == [5, 5]
    assert all(metric(api, "parseable_staging_files", stream) for api in cluster.direct)
    cluster.api.flush(stream)
    assert [metric(api, "parseable_staging_files", stream) for api in cluster.direct] == [0, 0]
    assert ok(cluster.api.query(f"SELECT n FROM {stream}")).headers["X-P-Files-Read"] != "0"
    assert cluster.api.get(f"/logstream/{stream}/stats")["ingestion"]["count"] == 10


def test_ingestors_that_race_to_define_a_column_agree(cluster, stream):
    def send(which):
        for n in range(15):
            cluster.direct[which].ingest(stream, {f"k{n}": [7, "x"][which], "n": n})

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(send, range(2)))
    cluster.api.flush(stream)
    values = [str(v) for row in cluster.api.events(stream) for k, v in row.items() if k != "n"]
    assert sorted(values) == ["7"] * 15 + ["x"] * 15


def test_a_column_that_widens_on_one_ingestor_stays_exact_on_the_other(cluster, stream):
    first, second = cluster.direct
    first.ingest(stream, {"x": 1})
    assert cluster.api.column(f"SELECT x FROM {stream}") == [1]
    second.ingest(stream, {"x": 0.5})
    first.ingest(stream, {"x": 2**53 + 1})
    found = cluster.api.column(f"SELECT concat(x, x_int64) FROM {stream} ORDER BY 1")
    assert found == ["0.5", "1.0", "9007199254740993"]


def test_a_retry_to_any_ingestor_is_stored_once(cluster, stream):
    body, key = '{"n":1}\nbad\n{"n":2}', {"Idempotency-Key": "batch-1"}
    urls = [ingestor.url for ingestor in cluster.ingestors] * 4
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda url: ok(Api(url).post(stream, body, key)).text, urls))
    assert len(set(replies)) == 1
    cluster.api.flush(stream)
    assert ok(cluster.api.post(stream, body, key)).text == replies[0]
    refused(cluster.api.post(stream, {"n": 3}, key), 422, "another body")
    assert cluster.api.count(stream) == 2


def test_a_key_belongs_to_one_incarnation_of_one_stream(cluster, new_stream):
    first, second, key = new_stream(), new_stream(), {"Idempotency-Key": "shared"}
    for stream in (first, second):
        cluster.api.ingest(stream, {"n": 1}, key)
    ok(cluster.api.http.delete(f"/logstream/{first}"))
    cluster.api.ingest(first, {"n": 1}, key)
    assert cluster.api.count(first) == cluster.api.count(second) == 1


def test_events_sent_right_after_a_delete_reach_the_new_stream(cluster, stream):
    for n in range(3):
        for api in cluster.direct:
            api.ingest(stream, {"n": n})
        assert cluster.api.events(stream) == [{"n": n}] * 2
        ok(cluster.api.http.delete(f"/logstream/{stream}"))
    assert metric(cluster.direct[0], "parseable_deleted_events_ingested", stream) == 3


def test_pmeta_records_each_ingestor_once_an_interval_with_two_query_nodes(cluster, stream):
    # With a Redis of its own that is down, the second node never sees the first one's lease.
    second = cluster.another(cluster.querier, P_REDIS_URL="unix:///no/such/socket").start()
    cluster.direct[0].ingest(stream, [{"n": 1}] * 1000)
    address, seen = cluster.ingestors[0].url + "/", cluster.api.count("pmeta")
    eventually(lambda: cluster.api.count("pmeta") >= seen + 8)
    rows = Api(second.url).rows(
        f"SELECT * FROM pmeta WHERE address = '{address}' ORDER BY event_time"
    )
    assert second.stop() == 0

    assert rows[-1].keys() == PMETA_FIELDS
    assert (rows[-1]["event_type"], rows[-1]["cache"]) == ("cluster-metrics", "Disabled")
    assert rows[-1]["staging"].endswith("ingestor-1-staging")
    assert rows[-1]["parseable_events_ingested"] >= 1000
    assert rows[-1]["parseable_storage_size_staging"] > 0
    assert rows[-1]["process_resident_memory_bytes"] > 10**7
    assert re.fullmatch(r"[\d-]{10}T[\d:]{8}\.\d{9}", rows[-1]["event_time"])
    seconds = [row["event_time"][:19] for row in rows]
    assert len(set(seconds)) >= len(seconds) - 1  # One slow scrape may end in the next second.


def test_clients_cannot_write_pmeta(cluster):
    assert {"name": "pmeta"} in cluster.api.get("/logstream")
    assert cluster.api.get("/logstream/pmeta/info")["streamType"] == "Internal"
    refused(cluster.api.create("pmeta"), 400, "reserved")
    refused(cluster.api.post("pmeta", {"n": 1}), 400, "reserved")
    refused(cluster.api.http.post("/logstream/pmeta", json={}), 400, "reserved")
    refused(cluster.api.http.delete("/logstream/pmeta"), 400, "reserved")


def test_nodes_describe_themselves_and_each_other(cluster):
    about = [api.get("/about") for api in (*cluster.direct, cluster.api)]
    assert [a["mode"] for a in about] == ["Distributed (Ingest)"] * 2 + ["Distributed (Query)"]
    assert len({a["deploymentId"] for a in about}) == 1
    assert about[0]["store"]["type"] == "S3 bucket"

    nodes = {
        (n["node_type"], n["domain_name"])
        for n in cluster.api.get("/cluster/info")
        if n["reachable"]
    }
    ingestors = {("ingestor", ingestor.url + "/") for ingestor in cluster.ingestors}
    assert nodes == ingestors | {("querier", cluster.querier.url + "/")}
    reports = cluster.api.get("/cluster/metrics")
    assert {("ingestor", report["address"]) for report in reports} == ingestors
    assert reports[0]["parseable_storage_size"].keys() == {"data", "staging"}

    refused(cluster.api.http.delete(f"/cluster/{about[0]['nodeId']}"), 400, "is running")
    refused(cluster.api.http.delete("/cluster/nobody:1"), 400, "no node")
    refused(Api(cluster.querier.url).post("app", {"n": 1}), 400, "this is a query node")


def test_a_node_with_another_password_does_not_start(cluster):
    stranger = cluster.another(cluster.ingestors[0], P_PASSWORD="another")
    assert "P_USERNAME and P_PASSWORD" in refusal_to_start(stranger)


def test_a_stranger_at_a_dead_nodes_address_stops_no_start(cluster, start_server):
    stranger, membership = start_server(P_PASSWORD="another"), Membership(cluster.store)
    membership.join(Node("dead", "ingestor", f"{stranger.url}/", "gone", ""))
    assert cluster.another(cluster.querier).start().stop() == 0
    membership.leave("dead")


def test_a_dead_node_whose_address_a_website_has_taken_can_be_forgotten(cluster):
    with serving(Website()) as website:
        Membership(cluster.store).join(Node("taken", "ingestor", f"{website.url}/", "gone", ""))
        [node] = [node for node in cluster.api.get("/cluster/info") if node["node_id"] == "taken"]
        assert "replaced by another server" in node["error"]
        assert len(cluster.api.get("/cluster/metrics")) == 2
        ok(cluster.api.http.delete("/cluster/taken"))


def test_a_missing_object_in_s3_is_an_error_that_names_it(cluster, stream):
    for n in range(2):
        cluster.api.ingest(stream, {"n": n})
        cluster.api.flush(stream)
    assert cluster.api.count(stream) == 2
    lost = next(key for key in cluster.store.keys(f"{stream}/") if key.endswith(".parquet"))
    cluster.store.delete([lost])
    refused(cluster.api.query(f"SELECT sum(n) FROM {stream}"), 500, lost)


def test_an_ingestor_that_only_answered_a_retry_notices_a_delete(cluster, stream):
    key = {"Idempotency-Key": "again"}
    for api in cluster.direct:
        api.ingest(stream, {"n": 1}, key)
    ok(cluster.api.http.delete(f"/logstream/{stream}"))
    for _ in range(2):
        cluster.direct[1].ingest(stream, {"n": 1}, key)
    assert cluster.api.count(stream) == 1
