"""Buckets as Parseable writes them. DataFusion, with the same Parquet writer, makes the files."""

import itertools
import json
from collections import defaultdict
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
from datafusion import SessionContext

from tests.support.lifecycle import skidway

MILLISECONDS = {"Timestamp": ["Millisecond", None]}


def at(text):
    return datetime.fromisoformat(text)


def times(*texts):
    return pa.array([text and at(text) for text in texts], pa.timestamp("ms"))


class Stream:
    """Release 1.3 is written as by a standalone server, and 2.9 as by an ingestor on S3."""

    def __init__(self, root, name, release="2.9", fields=None, **settings):
        self.root, self.name, self._is_old = root, name, release == "1.3"
        self._manifests = defaultdict(list)
        self._serials = itertools.count()
        writer = "" if self._is_old else ".ingestor.01JQ"
        common = {
            "version": "v4" if self._is_old else "v7",
            "objectstore-format": "v4" if self._is_old else "v7",
            "created-at": "2024-05-06T07:08:09.123456789+05:30",
            "owner": {"id": "admin", "group": "admin"},
            "permissions": [{"id": "admin", "group": "admin", "access": ["all"]}],
            "snapshot": {"version": "v2", "manifest_list": []},
        }
        self.put(".stream/.stream.json", json.dumps(common | settings).encode())
        if writer:  # An ingestor's copy, from before the retention was changed.
            stale = {"retention": [{"description": "", "action": "delete", "duration": "1d"}]}
            copy = common | settings | (stale if "retention" in settings else {})
            self.put(f".stream/{writer}.stream.json", json.dumps(copy).encode())
        schema = [
            {"name": name, "data_type": kind, "nullable": True, "dict_id": 0, "metadata": {}}
            for name, kind in ({"p_timestamp": MILLISECONDS} | (fields or {})).items()
        ]
        self.put(f".stream/{writer}.schema", json.dumps({"fields": schema}).encode())

    def put(self, key, data):
        path = self.root / self.name / key
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    def add(self, when, columns, *, partition="", listed=True):
        """A file under that minute. Its rows were received then, unless the columns say when."""
        count = len(next(iter(columns.values())))
        table = pa.table({"p_timestamp": pa.repeat(times(when)[0], count)} | columns)
        day, serial = f"{at(when):date=%Y-%m-%d}", next(self._serials)
        key = f"{day}/{at(when):hour=%H/minute=%M}/{partition}host.data.{serial:015d}.parquet"
        path = self.put(key, b"")
        if not len(table):
            pq.write_table(table, path)
        else:
            rows = SessionContext().from_arrow(table)
            rows.write_parquet(path, "lz4" if self._is_old else "lz4_raw")
        if listed:
            name = str(path).lstrip("/") if self._is_old else f"{self.name}/{key}"
            self._manifests[day].append({"file_path": name, "num_rows": count, "columns": []})
            manifest = json.dumps({"version": "v1", "files": self._manifests[day]}).encode()
            if self._is_old:
                self.put(f"{day}/manifest.json", manifest)
            else:
                packed = pa.compress(manifest, "zstd", asbytes=True)
                self.put(f"{day}/ingestor.host.01JQ.manifest.json", packed)
        return path


def import_parseable(folder, *arguments, env=None, crash_at=None):
    if crash_at:
        (folder / "crash-at").write_text(crash_at)
    done = skidway("import-parseable", *arguments, cwd=folder, env=env)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def contents(folder):
    """Everything that a write would change."""
    return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}
