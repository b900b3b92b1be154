"""The whole of an import. A stream that fails is named, and does not stop the others."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

from common.catalog.names import PMETA, writable_stream_name
from common.catalog.parquet import ParquetUploader
from common.checkpoints import Checkpoint
from common.errors import CommandError, ServiceError
from common.settings import Settings, from_environment
from common.store.base import ObjectStore, StoreError
from common.store.deployment import open_deployment
from querier.catalog.reader import Catalog
from skidway.importing.importer import Importer
from skidway.importing.ledger import WRITER
from skidway.importing.source import Parseable
from skidway.stores import check_servable, open_address, overlaps

PROGRESS_EVERY_S = 2
MAX_PROBLEMS_SHOWN = 20  # For each stream.


def run(
    source: str, destination: str, chosen: list[str], may_merge: bool, checkpoint: Checkpoint
) -> None:
    settings = from_environment(Settings)
    parseable = Parseable(open_address(source, "SOURCE"))
    names = _choose(parseable, chosen)
    store = _open_destination(destination, parseable.store)
    open_deployment(store)
    codec, row_group_rows = settings.parquet_compression_algo, settings.parquet_row_group_size
    importer = Importer(
        parseable,
        Catalog(store),
        ParquetUploader(store, WRITER, WRITER, codec, row_group_rows),
        settings.dataset_field_count_limit,
        may_merge,
        time.time_ns,
        checkpoint,
    )
    failed = 0
    for number, (stream, name) in enumerate(names.items(), 1):
        progress = _progress(f"{stream} (stream {number:,} of {len(names):,})")
        try:
            problems = _import(importer, stream, name, progress)
        except StoreError as error:
            raise CommandError(f"{error}; run the command again to go on from here") from error
        except (CommandError, ServiceError) as error:
            problems = [str(error)]
        if (more := len(problems) - MAX_PROBLEMS_SHOWN - 1) > 0:
            problems[MAX_PROBLEMS_SHOWN - 1 : -1] = [f"and {more + 1:,} more such problems"]
        for problem in problems:
            _say(f"{stream}: {problem}", sys.stderr)
        failed += bool(problems)
    if failed:
        raise CommandError(f"{failed:,} of {len(names):,} streams did not come across as they are")
    _say("The counts agree.", sys.stdout)


def _choose(source: Parseable, chosen: list[str]) -> dict[str, str]:
    """Each stream's name in the source, with its name here."""
    folders = source.folders()
    if not any(source.is_stream(folder) for folder in folders):
        raise CommandError(f"{source.store.location} holds no stream of Parseable's")
    pairs = [choice.partition("=") for choice in chosen]
    names = {old: writable_stream_name(new or old) for old, _, new in pairs}
    if unknown := sorted(names.keys() - set(folders)):
        raise CommandError(f"--stream: {source.store.location} has no stream {unknown[0]!r}")
    if len(set(names.values())) < len(pairs):
        raise CommandError("--stream: a stream is named twice")
    return dict[str, str](names) or {folder: folder for folder in folders}


def _open_destination(address: str, source: ObjectStore) -> ObjectStore:
    """Nothing is written, not even a folder, until it is known to lie outside the source."""
    check_servable(address)
    found = open_address(address) if "://" in address or Path(address).is_dir() else None
    if overlaps(source, address) or (found and found.keys(".parseable/")):
        raise CommandError(f"{address} overlaps a store of Parseable's; import into another one")
    return open_address(address, writable=True)


def _import(
    importer: Importer, stream: str, name: str, progress: Callable[[str], None]
) -> list[str]:
    """Return the problems."""
    if not importer.source.is_stream(stream):
        if importer.source.days(stream):
            return ["it has data, but no .stream/.stream.json of Parseable's"]
        _say(f"{stream}: skipped, as it is not a stream", sys.stdout)
        return []
    description = importer.source.describe(stream)
    if name == PMETA or (name == stream and description[0].stream_type == "Internal"):
        _say(f"{stream}: skipped, as it is internal; --stream {stream}=NAME takes it", sys.stdout)
        return []
    tally, held = importer.run(stream, writable_stream_name(name), description, progress)
    _say(
        f"{stream}: {tally.expected_rows:,} rows in Parseable, {held:,} in Skidway; "
        f"this run brought {tally.new_rows:,} from {tally.new_files:,} files",
        sys.stdout,
    )
    return tally.problems


def _progress(subject: str) -> Callable[[str], None]:
    due = 0.0

    def show(text: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + PROGRESS_EVERY_S
            _say(f"{subject}: {text}", sys.stderr)

    return show


def _say(text: str, stream: TextIO) -> None:
    """Names and errors quote the source, which must not control the terminal."""
    print("".join(c if c.isprintable() else " " for c in text), file=stream, flush=True)
