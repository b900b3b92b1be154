"""Freeze a store and a staging directory of this release: `python -m tests.upgrades.freeze`.

Every later release must open each archive here and give the replies that are recorded in it. So an
archive is never changed once its release is out.
"""

import json
import tarfile
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.api import ALL_TIME, ok
from tests.support.deployments import Standalone, running

FOR_DECADES = {"P_RESTORE_WINDOW": str(10**9)}
A_CENTURY = [{"description": "", "action": "delete", "duration": "36500d"}]

QUERIES = [
    "SELECT * FROM app ORDER BY n",
    "SELECT level, count(*) AS events, sum(n) AS total FROM app GROUP BY level ORDER BY level",
    "SELECT n FROM app WHERE search(message, 'w7 failed') ORDER BY n",
    "SELECT * FROM typed ORDER BY n",
    "SELECT n FROM errors ORDER BY n",
    "SELECT stream, record FROM prejected",
]
PATHS = [
    "/logstream",
    "/logstream/app/schema",
    "/logstream/app/retention",
    "/logstream/app/budget",
    "/logstream/typed/schema",
    "/trash",
    "/user",
    "/role",
    "/filters",
    "/views",
    "/dashboards",
    "/targets",
    "/alerts",
]


def events(first, count):
    """Each type of column, over two days. `took` widens, and `code` gets a sibling."""
    return [
        {
            "n": n,
            "at": f"2026-03-0{4 + n % 2}T10:{n % 60:02}:00.123456789Z",
            "region": ["eu", "a/b"][n % 3 == 0],
            "level": ["info", "error"][n % 4 == 3],
            "message": f"request w{n} {['done', 'failed'][n % 4 == 3]} 日本",
            "id": 2**53 + n,
            "took": n if n < 100 else n / 8,
            "code": n if n % 50 else "none",
            "http": {"ok": n % 4 != 3, "tags": ["a", str(n)], "hops": [{"n": n}]},
        }
        for n in range(first, first + count)
    ]


def fill_streams(api):
    ok(api.create("app", {"X-P-Time-Partition": "at", "X-P-Custom-Partition": "region"}))
    api.ingest("app", events(0, 100), {"X-P-Tag-Env": "prod"})
    api.compact("app")
    api.ingest("app", events(100, 20))
    deletion = {"filter": "n = 5", "dryRun": False, **ALL_TIME}
    ok(api.http.post("/logstream/app/delete", json=deletion))
    ok(api.http.put("/logstream/app/budget", json={"stagingBytes": 10**9}))
    ok(api.create("typed", fields={"n": "int", "day": "date", "scores": "double_list"}))
    ok(api.post("typed", [{"n": 1, "day": "2026-03-04", "scores": [0.5]}, {"unknown": 1}]))
    for stream in "app", "prejected":
        ok(api.http.put(f"/logstream/{stream}/retention", json=A_CENTURY))
    api.ingest("deleted", {"n": 1})
    ok(api.http.delete("/logstream/deleted"))
    api.ingest("app", events(120, 10), {"Idempotency-Key": "unflushed"})  # These stay in the log.


def fill_the_rest(api):
    """Returns the secrets that it was given."""

    def post(path, body):
        return ok(api.http.post(path, json=body))

    ok(api.http.put("/role/reading", json=[{"privilege": "reader", "resource": {"stream": "app"}}]))
    ok(api.http.put("/views/errors", json={"query": "SELECT * FROM app WHERE level = 'error'"}))
    query = {"filter_type": "sql", "filter_query": "SELECT * FROM errors"}
    post("/filters", {"stream_name": "app", "filter_name": "Errors", "query": query})
    post("/dashboards", {"title": "Errors"})
    target = {"name": "ops", "type": "webhook", "endpoint": "https://alerts.example/hook"}
    rule = {
        "title": "Never",
        "query": "SELECT count(*) FROM app",
        "thresholdConfig": {"operator": "<", "value": 0},
        "evalConfig": {"rollingWindow": {"evalStart": "5m", "evalFrequency": 1}},
        "targets": [],
    }
    post("/targets", target)
    ok(api.http.patch(f"/alerts/{post('/alerts', rule).json()['id']}/disable"))
    keys = str(api.http.base_url.join("../prism/v1/apikeys"))
    return {
        "password": post("/user/reader1", ["reading"]).text,
        "key": post(keys, {"keyName": "ci", "roles": ["reading"]}).json()["apiKey"],
    }


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        with running(Standalone(Path(name), **FOR_DECADES)) as server:  # It ends with SIGKILL.
            fill_streams(server.api)
            record = fill_the_rest(server.api)
            record["rows"] = {sql: server.api.rows(sql) for sql in QUERIES}
            record["replies"] = {path: server.api.get(path) for path in PATHS}
        (server.folder / "record.json").write_text(json.dumps(record))
        with tarfile.open(Path(__file__).with_name(f"{version('skidway')}.tar.xz"), "w:xz") as tar:
            for path in server.data, server.staging, server.folder / "record.json":
                tar.add(path, path.name)
