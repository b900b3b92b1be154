"""A folder as a bucket. Objects are written as drafts, then renamed into place under one lock."""

import fcntl
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from os import walk
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

import xxhash

from common import disk
from common.store.base import DirectAccess, Stored, StoreError

# No write takes this long, so an older draft was left by a crash.
DRAFT_LIFETIME_S = 3600

T = TypeVar("T")


class LocalStore:
    kind = "Local drive"

    def __init__(self, root: Path, *, writable: bool = True) -> None:
        self._root = root.resolve()
        self._drafts = self._root / ".drafts"
        self.folder: Path | None = self._root
        self.location = str(self._root)
        self._landmark = self._drafts if writable else self._root
        with self._faults("open", ""):
            if not writable:
                self._check_mounted()
                return
            disk.make_folder(self._drafts)
            for draft in self._drafts.glob("*.draft"):
                with suppress(FileNotFoundError):  # A running server has just published it.
                    if draft.stat().st_mtime < time.time() - DRAFT_LIFETIME_S:
                        draft.unlink()

    def get(self, key: str, *, cached: Stored | None = None) -> Stored | None:
        data = self._read(key, lambda path: Path(path).read_bytes())
        if data is None:
            return None
        if cached and cached.data == data:
            return cached
        return Stored(data, xxhash.xxh3_128_hexdigest(data))

    def get_range(self, key: str, start: int, size: int) -> bytes | None:
        return self._read(key, lambda path: disk.read_range(path, start, size))

    def get_file(self, key: str, target: Path) -> bool:
        source = self._read(key, lambda path: Path(path).open("rb"))  # noqa: SIM115
        if source is None:
            return False
        with source, self._faults("copy", key), target.open("wb") as file:
            shutil.copyfileobj(source, file)
        return True

    def put(self, key: str, data: bytes) -> None:
        self._publish(key, partial(Path.write_bytes, data=data), lambda: True)

    def put_file(self, key: str, source: Path) -> None:
        self._publish(key, partial(shutil.copyfile, source), lambda: True)

    def put_if(self, key: str, data: bytes, *, etag: str | None) -> bool:
        def unchanged() -> bool:
            current = self.get(key)
            return (current.etag if current else None) == etag

        return self._publish(key, partial(Path.write_bytes, data=data), unchanged)

    def keys(self, prefix: str) -> list[str]:
        def complain(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError | NotADirectoryError):
                raise error

        with self._faults("list", prefix):
            self._check_mounted()
            return sorted(
                str(Path(folder, name).relative_to(self._root))
                for folder, _, names in walk(self._root / prefix, onerror=complain)
                for name in names
            )

    def top_folders(self, prefix: str = "") -> list[str]:
        with self._faults("list", prefix):
            self._check_mounted()
            folder = self._root / prefix
            entries = folder.iterdir() if folder.is_dir() else ()
            return sorted(path.name for path in entries if path.is_dir() and path != self._drafts)

    def delete(self, keys: list[str]) -> None:
        for key in keys:
            with self._faults("delete", key), self._locked():
                (self._root / key).unlink(missing_ok=True)
                with suppress(OSError):  # Raised at the first folder that is not empty.
                    for folder in Path(key).parents[:-1]:
                        (self._root / folder).rmdir()

    def direct_access(self) -> DirectAccess:
        return DirectAccess(f"file://{quote(self.location)}/")

    def _read(self, key: str, read: Callable[[str], T]) -> T | None:
        with self._faults("read", key):
            try:
                return read(f"{self.location}/{key}")
            except (FileNotFoundError, NotADirectoryError):
                self._check_mounted()
                return None

    def _check_mounted(self) -> None:
        """A drive that is gone is a fault, not an empty store."""
        self._landmark.stat()

    def _publish(
        self, key: str, write: Callable[[Path], object], allowed: Callable[[], bool]
    ) -> bool:
        draft = self._drafts / f"{secrets.token_hex(8)}.draft"
        with self._faults("write", key):
            try:
                write(draft)
                disk.sync(draft)
                with self._locked():
                    if not allowed():
                        return False
                    disk.move_into_place(draft, self._root / key)
                    return True
            finally:
                draft.unlink(missing_ok=True)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with (self._drafts / "lock").open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    @contextmanager
    def _faults(self, verb: str, key: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"cannot {verb} {self._root / key}: {error.strerror}") from error
