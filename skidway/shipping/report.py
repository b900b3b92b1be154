"""What the user is told, on standard error, and the exit code that it adds up to."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

from cachetools import LRUCache
from rich.console import Console
from rich.filesize import decimal
from rich.progress import (
    BarColumn,
    DownloadColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
    TransferSpeedColumn,
)

from skidway.client.terminal import printable
from skidway.shipping.formats.options import FormatError
from skidway.shipping.inputs.content import Unreadable

UNREADABLE, REFUSED = 3, 4

REMEMBERED_REMARKS = 20_000
WAIT_REMARK_EVERY_S = 60  # A stream that is over its budget waits before every batch.


class Report:
    def __init__(self, has_bar: bool) -> None:
        self.events = self.files = self.unchanged = 0
        self._bytes = self._refused = self._failed = self._skipped = 0
        self._began = time.monotonic()
        self._lock = RLock()
        self._said: LRUCache[str, bool] = LRUCache(REMEMBERED_REMARKS)
        self._is_waiting = False
        self._silent_until = 0.0
        columns = BarColumn(), DownloadColumn(), TransferSpeedColumn(), TimeRemainingColumn()
        self._bar = Progress(
            *columns,
            TextColumn("{task.description}"),
            console=Console(stderr=True),
            refresh_per_second=4,
            transient=True,
            redirect_stdout=False,
        )
        self._has_bar = has_bar and sys.stderr.isatty()
        self._task = self._bar.add_task("", total=None)

    @contextmanager
    def showing(self) -> Iterator[None]:
        if self._has_bar:
            with self._bar:
                yield
        else:
            yield

    @contextmanager
    def reading(self, name: str, *also: type[Exception]) -> Iterator[None]:
        """What goes wrong with one file is named, and the others are still sent."""
        expected: tuple[type[Exception], ...] = (Unreadable, FormatError, *also)
        try:
            yield
        except expected as error:
            self.fail(name, str(error))
        except OSError as error:
            self.fail(name, error.strerror or str(error))

    def expect(self, size: int) -> None:
        self._bar.update(self._task, total=size)

    def advance(self, size: int) -> None:
        if self._has_bar:
            self._bar.advance(self._task, size)

    def count_file(self, has_news: bool) -> None:
        with self._lock:
            self.files += has_news
            self.unchanged += not has_news

    def stored(self, events: int, size: int) -> None:
        with self._lock:
            self.events += events
            self._bytes += size
            self._bar.update(self._task, description=_counted(self.events, "event"))
            if self._is_waiting:
                self._is_waiting = False
                self.say("the server is answering again")

    def waiting(self, cause: str) -> None:
        with self._lock:
            if not self._is_waiting and (now := time.monotonic()) >= self._silent_until:
                self._is_waiting, self._silent_until = True, now + WAIT_REMARK_EVERY_S
                self.say(f"waiting for the server: {cause[:300]}")

    def refused(self, name: str, span: str, count: int, reason: str) -> None:
        with self._lock:
            self._refused += count
            self.say(f"{name}: {_counted(count, 'event')} in {span} refused; the first: {reason}")

    def fail(self, name: str, cause: str) -> None:
        with self._lock:
            self._failed += self.once(f"{name}: {cause}")

    def skip(self, name: str, cause: str) -> None:
        with self._lock:
            self._skipped += self.once(f"{name}: skipped, as {cause}")

    def once(self, text: str) -> bool:
        with self._lock:
            if is_new := not self._said.get(text):
                self._said[text] = True
                self.say(text)
            return is_new

    def say(self, text: str) -> None:
        with self._lock:
            print(f"skidway: {printable(text)}", file=sys.stderr, flush=True)

    def summarise(self, verb: str) -> None:
        sent = f"{_counted(self.events, 'event')} ({decimal(self._bytes)})"
        seconds = time.monotonic() - self._began
        parts = [f"{verb} {sent} from {_counted(self.files, 'file')} in {seconds:.1f} s"]
        others = [
            (self.unchanged, "file", "had nothing new"),
            (self._skipped, "file", "skipped"),
            (self._failed, "file", "could not be read"),
            (self._refused, "event", "refused"),
        ]
        parts += [f"{_counted(count, noun)} {fate}" for count, noun, fate in others if count]
        print("; ".join(parts), file=sys.stderr, flush=True)

    @property
    def status(self) -> int:
        return UNREADABLE if self._failed else REFUSED if self._refused else 0


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
