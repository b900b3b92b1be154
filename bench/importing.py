"""`skidway import-parseable`: the many tiny files of a quiet stream, and a few huge ones."""

import io
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq

from bench import systems
from common.catalog.layout import data_folder
from common.clock import MILLISECOND, MINUTE, SECOND
from common.store.s3 import S3Store
from common.store.settings import S3Settings
from deploy import servers
from deploy.processes import free_port

TINY_FILES, TINY_ROWS = 10_000, 20
HUGE_FILES, HUGE_ROWS = 2, 1_500_000
START = 1_772_582_400 * SECOND


def run(lines: list[bytes]) -> Iterator[str]:
    rows = pyarrow.json.read_json(io.BytesIO(b"\n".join(lines[: TINY_FILES * TINY_ROWS])))
    while any(pa.types.is_struct(kind) for kind in rows.schema.types):
        rows = rows.flatten()
    with TemporaryDirectory() as name:
        folder = Path(name)
        _write(folder / "tiny", rows, TINY_FILES, TINY_ROWS)
        subject = f"Importing {TINY_FILES:,} files of {TINY_ROWS} rows"
        yield f"{subject} from a folder: {_import(folder / 'tiny', folder / 'a', {})}"
        yield f"The same again, with nothing new: {_import(folder / 'tiny', folder / 'a', {})}"
        yield f"{subject} on MinIO: {_on_minio(folder / 'tiny', folder)}"
        _write(folder / "huge", rows, HUGE_FILES, HUGE_ROWS)
        subject = f"Importing {HUGE_FILES} files of {HUGE_ROWS:,} rows"
        yield f"{subject} from a folder: {_import(folder / 'huge', folder / 'b', {})}"


def _write(root: Path, rows: pa.Table, files: int, rows_a_file: int) -> None:
    """One file a minute. Each lacks one of the columns, so their schemas differ."""
    (root / "logs/.stream").mkdir(parents=True)
    (root / "logs/.stream/.stream.json").write_text('{"version": "v7"}')
    rows = pa.concat_tables([rows] * (files * rows_a_file // len(rows) + 1))
    for number in range(files):
        minute = START + number * MINUTE
        times = np.linspace(minute + MINUTE - SECOND, minute, rows_a_file) // MILLISECOND
        part = rows.slice(number * rows_a_file, rows_a_file)
        part = part.remove_column(number % rows.num_columns)
        part = part.append_column("p_timestamp", pa.array(times.astype("datetime64[ms]")))
        path = root / data_folder("logs", minute) / "host.data.0.parquet"
        path.parent.mkdir(parents=True)
        pq.write_table(part, path, compression="lz4", row_group_size=262_144)


def _on_minio(root: Path, folder: Path) -> str:
    minio = servers.minio(free_port(), folder).start()
    try:
        servers.create_bucket(minio.url, "new")
        env = servers.create_bucket(minio.url, "old")
        settings = {name[2:].lower(): env[name] for name in env if name.startswith("P_")}
        store = S3Store(S3Settings.model_validate(settings))
        paths = filter(Path.is_file, root.rglob("*"))
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(lambda p: store.put_file(str(p.relative_to(root)), p), paths))
        return _import("s3://old", "s3://new", env)
    finally:
        minio.stop()


def _import(source: Path | str, destination: Path | str, env: dict[str, str]) -> str:
    command = [sys.executable, "-m", "skidway", "import-parseable", str(source), str(destination)]
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("P_", "AWS_"))}
    began, peak = time.monotonic(), 0
    process = subprocess.Popen(
        command, env=inherited | env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(OSError, IndexError):  # It may end at any moment.
            peak = max(peak, systems.peak_bytes(process.pid))
        time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return f"{time.monotonic() - began:.1f} s, and at most {peak / 1e6:.0f} MB"
