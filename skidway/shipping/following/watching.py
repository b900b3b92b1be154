"""Learn of changes from the kernel. These are only hints: files are looked at on a timer too."""

from contextlib import suppress
from typing import Generic, TypeVar

from inotify_simple import INotify, flags

from common.errors import CommandError
from skidway.shipping.inputs.files import File

T = TypeVar("T")

NEW_NAMES = flags.CREATE | flags.MOVED_TO | flags.ONLYDIR


class Watcher(Generic[T]):
    """Raises OSError when the kernel's allowance of watches is used up."""

    def __init__(self) -> None:
        try:
            self._kernel = INotify()
        except OSError as error:
            raise CommandError(f"cannot watch files: {error.strerror}; add --poll") from error
        self._files: dict[int, T] = {}
        self._folders: set[int] = set()

    def watch_file(self, file: File, subject: T) -> int:
        watch: int = self._kernel.add_watch(file.handle, flags.MODIFY | flags.ATTRIB)
        self._files[watch] = subject
        return watch

    def watch_folders(self, folders: set[str]) -> bool:
        """Whether any is new. The kernel drops the watch of one that is deleted."""
        known, self._folders = self._folders, set()
        for folder in folders:
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                self._folders.add(self._kernel.add_watch(folder, NEW_NAMES))
        return not self._folders <= known

    def forget(self, watch: int) -> None:
        self._files.pop(watch, None)
        with suppress(OSError):
            self._kernel.rm_watch(watch)

    def wait(self, seconds: float) -> tuple[list[T], bool]:
        """The files that have changed, and whether a folder has a new name in it."""
        events = self._kernel.read(seconds * 1000)
        changed = [self._files[event.wd] for event in events if event.wd in self._files]
        return changed, any(event.name for event in events)
