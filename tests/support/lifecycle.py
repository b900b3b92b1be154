"""For the tests of retention, deletion and backups."""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.api import ALL_TIME, ok

# Retention runs at once, and what is removed leaves the bucket ten seconds later.
BRISK = {"P_COMPACT_INTERVAL": "0.1", "P_SQL_TIMEOUT": "5"}
TIMED = {"X-P-Time-Partition": "t"}


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


def numbers(api, stream):
    return api.column(f"SELECT n FROM {stream} ORDER BY n")


def retain(api, stream, **rule):
    task = {"description": "test", "action": "delete", **rule}
    return api.http.put(f"/logstream/{stream}/retention", json=[task])


def erase(api, stream, condition, dry_run=False, **span):
    body = {"filter": condition, "dryRun": dry_run, **ALL_TIME, **span}
    return api.http.post(f"/logstream/{stream}/delete", json=body)


def erased(api, stream, condition, **options):
    return ok(erase(api, stream, condition, **options)).json()["rows"]


def figures(api, stream):
    """The current, deleted and lifetime counts."""
    stats = api.get(f"/logstream/{stream}/stats")["ingestion"]
    return stats["count"], stats["deleted_count"], stats["lifetime_count"]


def metric(api, name, stream):
    lines = ok(api.http.get("/metrics")).text.splitlines()
    mine = [line for line in lines if line.startswith(name + "{") and f'"{stream}"' in line]
    return sum(float(line.split()[-1]) for line in mine)


def holds(data, text):
    """Whether the bytes have the text, as they are or as Parquet."""
    if data.startswith(b"PAR1") and text in str(pq.read_table(pa.BufferReader(data)).to_pylist()):
        return True
    return text.encode() in data


def keys_holding(store, stream, text):
    found = ((key, store.get(key)) for key in store.keys(f"{stream}/"))
    return [key for key, stored in found if stored and (text in key or holds(stored.data, text))]


def skidway(*arguments, cwd=None, env=None):
    """The command, which dies at the step named in the file `crash-at` in its folder."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("P_", "AWS_"))}
    command = [sys.executable, Path(__file__).with_name("crashing.py"), *arguments]
    return subprocess.run(
        command, cwd=cwd, env=inherited | (env or {}), capture_output=True, text=True, timeout=200
    )
