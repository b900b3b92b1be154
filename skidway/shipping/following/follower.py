"""Visit files as they change, each in its turn.

This thread never waits for the server. While that is down it still opens each new file, so one
that is rotated away, or deleted, before its lines could be sent is not lost.
"""

import os
import time
from contextlib import suppress
from itertools import takewhile

from skidway.shipping.following.chores import Chores, Key
from skidway.shipping.following.followed import Followed, Next, NotPlainText
from skidway.shipping.following.watching import Watcher
from skidway.shipping.inputs.files import File
from skidway.shipping.inputs.listing import Inputs, Listing
from skidway.shipping.options import Following
from skidway.shipping.positions.kinship import may_be_copy
from skidway.shipping.shipper import Shipper

TICK_S = 0.04  # Lines that are written within this time share a request.
POLL_S = 0.15
RECHECK_S = 1  # Even with the kernel's hints, which a network file system does not give.
IDLE_SHARE = 25  # With many files, a chore waits this many times as long as it takes.


class Follower:
    def __init__(self, shipper: Shipper, inputs: Inputs, how: Following) -> None:
        self._shipper = shipper
        self._inputs = inputs
        self._how = how
        self._began = shipper.recipe.clock()
        self._chores = Chores(shipper, inputs.covers)
        self._watcher = None if how.poll else Watcher[Followed]()
        self._every_s = POLL_S if how.poll else RECHECK_S
        self._files: dict[Key, Followed] = {}
        self._failed: dict[Key, int] = {}  # When each was last changed. A change earns a new try.
        self._due: dict[Followed, float] = {}  # In the order of their turns, each with its time.
        self._listed_at = self._listing_s = self._check_at = 0.0
        self._is_listing_stale = False

    def run(self) -> None:
        shipper, listing = self._shipper, self._list(is_first=True)
        shipper.complain(listing, missing=False)
        for name in listing.missing:
            if self._how.reopen or self._inputs.is_glob(name):
                shipper.report.say(f"{name}: there is no such file yet")
            else:
                shipper.report.fail(name, "there is no such file; -F would wait for it")
        pipes = shipper.start_pipes(listing.pipes)
        self._chores.search_for_strays()
        is_endless = self._inputs.is_open_ended or (
            self._how.reopen and bool(listing.files or listing.missing)
        )
        while not shipper.crew.stopping.is_set():
            is_behind = self._visit_due()
            self._wait(0 if is_behind else TICK_S)
            self._look_around()
            if not (is_endless or self._files) and self._chores.is_idle:
                break
        for pipe in pipes:
            pipe.result()
        shipper.outbox.drain()

    def _visit_due(self) -> bool:
        """Whether there is more to do right away."""
        began = time.monotonic()
        is_behind = False
        for followed in [each for each, at in self._due.items() if at <= began]:
            if time.monotonic() - began > TICK_S or not self._shipper.outbox.has_room(TICK_S):
                return True
            del self._due[followed]
            started, outcome = time.monotonic(), self._visit(followed)
            now = time.monotonic()
            is_behind |= outcome is Next.NOW
            if outcome is Next.NEVER:
                self._drop(followed)
            elif outcome is Next.RETRY:
                self._due[followed] = now + max(TICK_S, IDLE_SHARE * (now - started))
            elif outcome is not Next.ON_CHANGE:
                self._due[followed] = now
        return is_behind

    def _visit(self, followed: Followed) -> Next:
        file = followed.file
        with self._shipper.report.reading(file.name):
            if not followed.has_begun and self._awaits_its_original(followed):
                return Next.RETRY
            try:
                return followed.visit(on_replaced=self._chores.search_for_strays)
            except NotPlainText:
                self._chores.take(file, is_named=followed.is_named, is_skipped=followed.is_skipped)
                return Next.NEVER
        self._failed[file.key] = file.status().st_ctime_ns
        return Next.NEVER

    def _awaits_its_original(self, followed: Followed) -> bool:
        """A copy that was taken for a new file would be sent, and then its original as well."""
        if followed.file.born < self._began:
            return False
        return any(
            may_be_copy(followed.file, elder.file)
            and (elder in self._due or elder.needs_a_visit())
            and not elder.is_on_record()
            for elder in takewhile(lambda each: each is not followed, self._files.values())
        )

    def _wait(self, seconds: float) -> None:
        time.sleep(seconds)
        if self._watcher:
            changed, has_new_names = self._watcher.wait(0 if self._due else POLL_S)
            self._is_listing_stale |= has_new_names
            for followed in changed:
                self._due.setdefault(followed, 0)

    def _look_around(self) -> None:
        now = time.monotonic()
        if now >= self._check_at:
            for followed in self._files.values():
                if followed not in self._due and followed.needs_a_visit():
                    self._due[followed] = 0
            self._check_at = now + self._every_s
        lazily = max(self._every_s, IDLE_SHARE * self._listing_s)
        if now - self._listed_at >= (3 * self._listing_s if self._is_listing_stale else lazily):
            self._shipper.complain(self._list(is_first=False), missing=False)
        while self._chores.strays:
            path, name = self._chores.strays[0]
            self._open(path, name, is_named=False, is_wanted=False)
            self._chores.strays.popleft()

    def _list(self, *, is_first: bool) -> Listing:
        began = time.thread_time()
        listing, present = self._inputs.list(), set()
        tailed: set[str] = set()
        if is_first and self._how.tail:  # What was rotated in while we were away is all new.
            tailed = listing.files.keys() - self._shipper.recogniser.known_names()
        for name, is_named in listing.files.items():
            if is_first or self._how.reopen or not is_named:
                with suppress(OSError):
                    status = os.stat(name)  # noqa: PTH116
                    present.add(key := (status.st_dev, status.st_ino))
                    is_dealt_with = key in self._files or self._chores.has_taken(status)
                    if not is_dealt_with and self._failed.get(key) != status.st_ctime_ns:
                        self._open(name, name, is_named, from_end=name in tailed)
        for key, followed in self._files.items():
            followed.is_wanted = key in present or (followed.is_named and not self._how.reopen)
        self._failed = {key: changed for key, changed in self._failed.items() if key in present}
        self._chores.review(present)
        # What appears in a folder before it is watched is seen by the next listing.
        self._is_listing_stale = self._watch_folders(listing.folders)
        self._listed_at = time.monotonic()
        self._listing_s = 0 if is_first else time.thread_time() - began
        return listing

    def _open(
        self, path: str, name: str, is_named: bool, is_wanted: bool = True, from_end: bool = False
    ) -> None:
        with self._shipper.report.reading(name), suppress(FileNotFoundError):
            file = File(path)
            if file.key in self._files:
                return file.close()
            file.name = name
            followed = Followed(file, self._shipper, is_named=is_named, from_end=from_end)
            followed.is_wanted = is_wanted
            self._files[file.key], self._due[followed] = followed, 0
            try:
                followed.watch = self._watcher.watch_file(file, followed) if self._watcher else None
            except OSError:
                self._fall_back_on_polling()

    def _watch_folders(self, folders: set[str]) -> bool:
        try:
            return bool(self._watcher and self._watcher.watch_folders(folders))
        except OSError:
            self._fall_back_on_polling()
            return False

    def _fall_back_on_polling(self) -> None:
        self._every_s = POLL_S
        self._shipper.report.once("polling, as fs.inotify.max_user_watches is too low")

    def _drop(self, followed: Followed) -> None:
        if self._watcher and followed.watch is not None:
            self._watcher.forget(followed.watch)
        del self._files[followed.file.key]
        followed.close()
