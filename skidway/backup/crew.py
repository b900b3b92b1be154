"""Threads for going through a store: some take a stream each, and hand its objects to the rest."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TypeVar

from common.store.base import ObjectStore

PARALLEL_FOLDERS = 4
PARALLEL_OBJECTS = 8  # Each may have a data file in the temporary directory.

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True, slots=True)
class Crew:
    _folders: ThreadPoolExecutor
    _objects: ThreadPoolExecutor

    def each_folder(self, job: Callable[[T], R], folders: Iterable[T]) -> Iterator[R]:
        return self._folders.map(job, folders)

    def each_object(self, job: Callable[[T], R], objects: Iterable[T]) -> list[R]:
        return list(self._objects.map(job, objects))


@contextmanager
def new_crew() -> Iterator[Crew]:
    """After a failure or a Ctrl-C, only the objects under way are finished."""
    folders, objects = ThreadPoolExecutor(PARALLEL_FOLDERS), ThreadPoolExecutor(PARALLEL_OBJECTS)
    try:
        yield Crew(folders, objects)
    finally:
        folders.shutdown(wait=False, cancel_futures=True)
        objects.shutdown(cancel_futures=True)
        folders.shutdown()


@contextmanager
def downloaded(store: ObjectStore, key: str) -> Iterator[Path | None]:
    with NamedTemporaryFile(prefix="skidway-") as file:
        yield Path(file.name) if store.get_file(key, Path(file.name)) else None
