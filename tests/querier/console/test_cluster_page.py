"""The Cluster page and the Grafana dashboard, through a crash and the loss of a disk."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from string import Template

from tests.support.access import user_with
from tests.support.api import eventually, refused

DASHBOARD = Path(__file__).parents[3] / "deploy" / "grafana" / "cluster.json"


def panels(api):
    """Each panel's rows, by its title."""
    values = {"__interval_ms": 1000, "__to": int(time.time() * 1000), "silence": 150}
    return {
        panel["title"]: api.rows(Template(panel["targets"][0]["queryText"]).substitute(values))
        for panel in json.loads(DASHBOARD.read_text())["panels"]
    }


def test_a_cluster_with_an_ingestor_that_dies(console_at, start_cluster):
    cluster = start_cluster(P_PMETA_INTERVAL="1")
    api, (steady, unlucky) = cluster.api, cluster.ingestors

    def await_report(ingestor, events):
        sql = f"""SELECT parseable_lifetime_events_ingested FROM pmeta
            WHERE address = '{ingestor.url}/' ORDER BY p_timestamp DESC LIMIT 1"""
        eventually(lambda: api.column(sql) == [events])

    for ingestor, direct, events in zip(cluster.ingestors, cluster.direct, (250, 700), strict=True):
        await_report(ingestor, 0)
        direct.ingest("app", [{"message": "stored"}] * (events - 1))
        api.flush("app")
        direct.ingest("app", {"message": "staged"})
        await_report(ingestor, events)
    unlucky.kill()

    console = console_at(cluster.nginx.url)
    console.open("explore", stream="app")
    console.see(".banner", "Partial answer")
    console.see(".total", "949 rows")
    console.click("See the cluster")
    console.see(".tile", "Ingestors up", "1 of 2")
    console.see("tr", f":{unlucky.port}", "Down")
    assert not console.texts(".banner")
    console.click("Forget")
    console.click("Forget it")
    console.see("tr", f":{unlucky.port}", "Stopped")

    shutil.rmtree(unlucky.folder / unlucky.env["P_STAGING_DIR"])  # Its totals begin again.
    unlucky.start()
    cluster.direct[1].ingest("app", [{"message": "later"}] * 50)
    await_report(unlucky, 50)
    console.open("cluster", **{"from": "4m"})
    console.see("tr", f":{unlucky.port}", "Up", "75%")
    console.see("tr", f":{steady.port}", "Up", "25%")
    assert len(console.texts(".chart")) == 6

    found = panels(api)
    assert all(found.values())
    shares = {row["address"]: row["events"] for row in found["Balance"]}
    assert shares == {f"{steady.url}/": 250, f"{unlucky.url}/": 750}
    assert [row["State"] for row in found["Ingestors"]] == ["Up", "Up"]
    rates = [row["value"] for row in found["Events a second"]]
    assert min(rates) == 0 < max(rates)


def test_a_standalone_server_shows_its_own_figures(console, api, stream):
    console.open("cluster")
    console.see(".tile", "Ingestors up", "1 of 1")
    console.see("tr", "Up", "MB")
    api.ingest(stream, [{"n": 1}] * 100)
    console.see("tr", "100%")


def test_killing_another_users_query(console, api):
    user = user_with(api, "reader")
    console.open("cluster", tab="queries")
    console.see(".state", "No query is running")
    with ThreadPoolExecutor() as pool:
        endless = "SELECT max(value % 7) FROM generate_series(1, 1000000000000)"
        reply = pool.submit(user.query, endless)
        console.see("tr", user.name, "generate_series")
        console.click("Kill")
        console.submit("Kill it")
        refused(reply.result(), 409, "admin")
    console.see(".state", "No query is running")
