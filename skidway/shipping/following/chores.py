"""The slow work of following, done in a thread of its own so that new lines never wait for it."""

import os
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from common.clock import SECOND
from skidway.shipping.inputs.files import File, Signature, signature
from skidway.shipping.positions.ledger import Undecided
from skidway.shipping.sending.outbox import LOOK_UP_S
from skidway.shipping.shipper import Shipper

Key = tuple[int, int]

AT_REST = SECOND  # A compressed file is read once nothing has written to it for this long.


class Chores:
    def __init__(self, shipper: Shipper, covers: Callable[[str], bool]) -> None:
        self.strays: deque[tuple[str, str]] = deque()  # Found, for the follower to take.
        self._shipper = shipper
        self._covers = covers
        self._queue: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._open: deque[None] = deque()  # One for each chore that is not done.
        self._sent: dict[Key, Signature] = {}
        self._postponed: dict[Key, tuple[str, str, bool]] = {}
        self._is_search_queued = False
        shipper.crew.start(self._work)

    @property
    def is_idle(self) -> bool:
        return not (self._open or self.strays or self._postponed)

    def search_for_strays(self) -> None:
        if not self._is_search_queued:
            self._is_search_queued = True
            self._add(self._search)

    def has_taken(self, status: os.stat_result) -> bool:
        return self._sent.get((status.st_dev, status.st_ino)) == signature(status)

    def take(self, file: File, *, is_named: bool, is_skipped: bool = False) -> None:
        """Have a file that is not plain text sent as a whole."""
        self._sent[file.key] = file.signature()
        if not is_skipped:
            self._postponed[file.key] = os.fsdecode(file.path()), file.name, is_named

    def review(self, present: set[Key]) -> None:
        """Forget the files that have gone, and try those that are waiting."""
        self._sent = {key: seen for key, seen in self._sent.items() if key in present}
        if self._postponed and not self._open:
            for key in list(self._postponed):
                self._add(partial(self._send, key, *self._postponed.pop(key)))

    def _add(self, chore: Callable[[], None]) -> None:
        self._open.append(None)
        self._queue.put(chore)

    def _work(self) -> None:
        while not self._shipper.crew.halted.is_set():
            with suppress(Empty):
                self._queue.get(timeout=LOOK_UP_S)()
                self._open.pop()

    def _search(self) -> None:
        self._is_search_queued = False
        self.strays.extend(self._shipper.recogniser.strays(self._covers))

    def _send(self, key: Key, path: str, name: str, is_named: bool) -> None:
        shipper = self._shipper
        with shipper.report.reading(name):
            try:
                with File(path) as file:
                    file.name = name
                    if file.key != key:
                        raise FileNotFoundError
                    if abs(shipper.recipe.clock() - file.status().st_ctime_ns) < AT_REST:
                        raise Undecided("it may still be being written")
                    shipper.send_file(file, is_named=is_named, is_patient=False)
            except Undecided:
                self._postponed.setdefault(key, (path, name, is_named))
            except FileNotFoundError:
                self._sent.pop(key, None)  # If it was only renamed, it is found again.
