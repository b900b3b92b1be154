"""For the tests of the query history."""

import json
from pathlib import Path

import pyarrow.parquet as pq

from tests.support.api import ok
from tests.support.command import records


def history(api, **params):
    reply = ok(api.http.get("/workload/history", params=params))
    return [json.loads(line) for line in reply.content.splitlines()]


def clear(api):
    ok(api.http.delete("/workload/history"))


def recorded(api, sql, **options):
    """Run it, and return its entry."""
    clear(api)
    api.query(sql, **options)
    (entry,) = history(api)
    return entry


def exported(server, folder, *options):
    """The tables, by the names of their files."""
    (written,) = records(server, "export-workload", folder, *options)
    return {path.stem: pq.read_table(path) for path in Path(written["folder"]).iterdir()}
