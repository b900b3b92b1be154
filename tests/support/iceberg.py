"""Read a published stream with PyIceberg, and hold the result against the server's own."""

import json
import os
import random
from datetime import UTC, datetime

import pyarrow as pa
from pyiceberg.catalog.rest import RestCatalog

from tests.support.access import origin
from tests.support.api import eventually, ok

# Arrow's S3 client would ask the cloud's metadata address for a region, even when given one.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

NEW_YEAR = 1_704_067_200
ARROW = "application/vnd.apache.arrow.stream"


def catalog_of(api, env=None, token=None):
    login = {"type": "basic", "basic": {"username": "admin", "password": "admin"}}
    options = {"token": token} if token else {"auth": login}
    if env:
        options |= {
            "s3.endpoint": env["P_S3_URL"],
            "s3.region": env["P_S3_REGION"],
            "s3.access-key-id": env["P_S3_ACCESS_KEY"],
            "s3.secret-access-key": env["P_S3_SECRET_KEY"],
        }
    return RestCatalog("skidway", uri=f"{origin(api)}/api/v1/iceberg", **options)


def publish(api, stream, **body):
    return api.http.put(f"/logstream/{stream}/iceberg", json=body or None)


def status(api, stream):
    return api.get(f"/logstream/{stream}/iceberg")


def load(api, stream):
    return api.http.get(f"/iceberg/v1/namespaces/logs/tables/{stream}")


def rewritten(api, stream):
    eventually(lambda: not status(api, stream)["daysToRewrite"])


def events(numbers, days=3):
    """Rows with every type, holes, and names that other engines stumble over."""
    chance = random.Random(numbers[0])
    return [
        {
            "n": n,
            "t": NEW_YEAR * 10**9 + chance.randrange(days * 86_400 * 10**9),
            "zone": chance.choice("ab"),
            "User": chance.choice(["ann", "bob", None]),
            "user": chance.choice(["cy", "di"]),
            "http.path": chance.choice(["/", "/cart"]),
            "message": f"{chance.choice(['Disk full', 'übel'])} {n} " + "x" * (n % 60),
            "load": chance.randrange(9),
            "ratio": chance.random() - 0.5,
            "ok": n % 3 == 0,
            "tags": chance.sample(["x", "y", "z"], 2),
            "sizes": [n, 1],
        }
        | ({f"since{numbers[0]}": n} if n % 2 else {})
        for n in numbers
    ]


def our_rows(api, stream):
    """With the names and the microseconds that the table has."""
    reply = ok(api.query(f'SELECT * FROM "{stream}"', headers={"Accept": ARROW}))
    rows, renamed = pa.ipc.open_stream(reply.content).read_all(), status(api, stream)["renamed"]
    return _plain(rows.rename_columns([renamed.get(name, name) for name in rows.column_names]))


def same_rows(api, stream, env=None):
    """Returns the table, which has exactly the stream's rows."""
    table = catalog_of(api, env).load_table(("logs", stream))
    ours = our_rows(api, stream)
    assert _plain(table.scan().to_arrow()) == ours
    assert int(table.current_snapshot().summary["total-records"]) == len(ours)
    return table


def instant(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def _plain(rows):
    columns = {name: _values(rows[name]) for name in rows.column_names}
    records = zip(*columns.values(), strict=True)
    return sorted(json.dumps(dict(zip(columns, r, strict=True)), sort_keys=True) for r in records)


def _values(column):
    if pa.types.is_date(column.type):
        return column.cast(pa.string()).to_pylist()
    if not pa.types.is_timestamp(column.type):
        return column.to_pylist()
    nanoseconds = {"ms": 10**6, "us": 1000, "ns": 1}[column.type.unit]
    return [n and n * nanoseconds // 1000 for n in column.cast(pa.int64()).to_pylist()]
