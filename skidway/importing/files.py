"""Read Parseable's Parquet files. Many are fetched at once, and none has to fit in memory."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

from common.catalog.schema import RECEIVED, Type
from common.store.base import ObjectStore
from skidway.importing.pile import MAX_BYTES, MAX_CELLS, Pile
from skidway.importing.source import Unreadable

PARALLEL_DOWNLOADS = 32  # Most files are tiny, so the time goes into waiting for the bucket.
MAX_BATCH_ROWS = 8192
READ_BUFFER_BYTES = 2**16  # For each column. Without it, Arrow reads a row group's worth.


def fetched(store: ObjectStore, keys: list[str]) -> Iterator[tuple[str, Path]]:
    """Each object as a file, in order, until the next is asked for. A missing one has no file."""
    if store.folder:
        yield from ((key, store.folder / key) for key in keys)
        return
    with TemporaryDirectory() as folder, ThreadPoolExecutor(PARALLEL_DOWNLOADS) as threads:
        ahead: deque[Future[bool]] = deque()
        for number, key in enumerate(keys):
            for coming in range(number + len(ahead), min(number + PARALLEL_DOWNLOADS, len(keys))):
                ahead.append(
                    threads.submit(store.get_file, keys[coming], Path(folder, str(coming)))
                )
            ahead.popleft().result()
            path = Path(folder, str(number))
            yield key, path
            path.unlink(missing_ok=True)


class SourceFile:
    """Whatever is wrong with the file is raised as `Unreadable`."""

    def __init__(self, key: str, path: Path) -> None:
        self.key = key
        try:
            self._file = pq.ParquetFile(path, pre_buffer=False, buffer_size=READ_BUFFER_BYTES)
        except FileNotFoundError as error:
            raise Unreadable(key, "it is missing") from error
        except (pa.ArrowException, OSError, ValueError) as error:
            raise Unreadable(key, error) from error
        self.rows: int = self._file.metadata.num_rows

    def piles(self) -> Iterator[Pile]:
        """The rows. There is at least one pile."""
        pile = Pile()
        for batch in self._batches():
            more = Pile.of(batch)
            if not pile.has_room_for(more):
                yield pile
                pile = Pile()
            pile.add(more)
        yield pile

    def _batches(self) -> Iterator[pa.RecordBatch]:
        footer = self._file.metadata
        size = sum(footer.row_group(n).total_byte_size for n in range(footer.num_row_groups))
        # A batch is at most a quarter of a pile, as far as the footer can tell.
        fitting = min(MAX_BYTES * self.rows // (size or 1), MAX_CELLS // (footer.num_columns or 1))
        rows = max(1, min(fitting // 4, MAX_BATCH_ROWS))
        try:
            for batch in self._file.iter_batches(rows, use_threads=False):
                batch.validate(full=True)
                _check_times(batch)
                yield batch
        except (pa.ArrowException, OSError, ValueError) as error:
            raise Unreadable(self.key, error) from error


def _check_times(batch: pa.RecordBatch) -> None:
    index = batch.schema.get_field_index(RECEIVED)
    if index < 0 or (times := batch[index]).type != Type.TIME_MS.arrow or times.null_count:
        raise ValueError(f"not every row has a {RECEIVED} in milliseconds")
    times.cast(Type.TIME.arrow)  # It raises for a time that no stream can hold.
