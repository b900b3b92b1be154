"""The hot tier's folder, and its budget. Files are dropped in the order of their last use."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from querier.hot import names
from querier.hot.columns import drafting

UNUSED_LIFETIME_S = 24 * 3600
DRAFT_LIFETIME_S = 3600


class HotTier:
    def __init__(self, folder: Path, budget_bytes: int, max_disk_percent: float) -> None:
        self._folder = folder.resolve()
        self._max_disk_share = max_disk_percent / 100
        self.budget_bytes = budget_bytes
        self.folder = str(self._folder) if budget_bytes else None

    def copy_path(self, key: str) -> str | None:
        """Where the object's copy is, if there is one."""
        return self.folder and f"{self.folder}/{names.copy_name(key)}"

    def has_copy(self, key: str) -> bool:
        path = self.copy_path(key)
        return bool(path and os.access(path, os.R_OK))

    def keep(self, key: str, data: bytes) -> None:
        with drafting(self._folder / names.copy_name(key)) as draft:
            draft.write_bytes(data)

    def make_room(self, wanted_bytes: int) -> bool:
        """Drop what must go for this much more to fit. False if it never could."""
        files = sorted((s.st_mtime, s.st_size, path) for path, s in self._files())
        held = sum(size for _, size, _ in files)
        on_disk = shutil.disk_usage(
            next(filter(Path.exists, [self._folder, *self._folder.parents]))
        )
        spare = (on_disk.used + on_disk.free) * self._max_disk_share - on_disk.used
        allowed = min(self.budget_bytes, held + spare)
        fits = wanted_bytes <= allowed
        for used_at, size, path in files:
            age_s = time.time() - used_at
            is_over = held + wanted_bytes * fits > allowed or age_s > UNUSED_LIFETIME_S
            if age_s > DRAFT_LIFETIME_S if path.suffix == ".draft" else is_over:
                path.unlink(missing_ok=True)
                held -= size
        return fits

    def held(self) -> set[str]:
        """The objects that something is held of, as `names.object_prefix` calls them."""
        return {names.object_of(path.name) for path, _ in self._files()}

    def forget(self, objects: Iterable[str]) -> None:
        if unwanted := set(objects):
            for path, _ in self._files():
                if names.object_of(path.name) in unwanted:
                    path.unlink(missing_ok=True)

    def _files(self) -> Iterator[tuple[Path, os.stat_result]]:
        """The folder may hold other people's files too."""
        for path in self._folder.glob("*"):
            if names.OURS.fullmatch(path.name):
                with suppress(FileNotFoundError):
                    yield path, path.stat()
