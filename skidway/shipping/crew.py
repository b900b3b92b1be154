"""The threads of a run, and the two steps by which it ends early.

First reading stops, and what has been read gets a little time to be stored. Then everything halts.
Halting at any point is as safe as a kill.
"""

import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Event, Thread

GRACE_S = 10
LEAVE_WITHIN_S = 2


class Halted(Exception):
    """The run is over, for a reason that another thread has given."""


class Crew:
    def __init__(self) -> None:
        """From here on, signals are the crew's to handle."""
        self.stopping, self.halted = Event(), Event()
        self.signal: int | None = None
        self.has_finished = False
        self._awaited: list[Thread] = []
        self._news: SimpleQueue[int | BaseException | None] = SimpleQueue()  # Safe in a handler.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, lambda number, _: self._news.put(number))

    def start(self, job: Callable[[], object], *, is_awaited: bool = True) -> Future[None]:
        """A job that fails ends the run. Await any that parses: Arrow aborts if left running."""
        done: Future[None] = Future()

        def run() -> None:
            try:
                job()
                done.set_result(None)
            except BaseException as error:
                if not isinstance(error, Halted):
                    self._news.put(error)
                self._halt()
                done.set_exception(Halted())

        thread = Thread(target=run, daemon=True)
        thread.start()
        self._awaited += [thread] if is_awaited else []
        return done

    def run(self, job: Callable[[], object], grace_s: float = GRACE_S) -> None:
        """Return when the job does, or after a signal. Raise what made any thread fail."""
        self.start(job).add_done_callback(lambda _: self._news.put(None))
        try:
            for news in self._await_news(grace_s):
                if isinstance(news, BaseException):
                    raise news
                self.has_finished = news is None
                if news is None or self.signal:
                    return
                self.signal = news
                self.stopping.set()
        finally:
            self._halt()
            deadline = time.monotonic() + LEAVE_WITHIN_S
            for thread in self._awaited:
                thread.join(max(deadline - time.monotonic(), 0))

    def await_signal(self, seconds: float) -> bool:
        with suppress(Empty):
            if isinstance(news := self._news.get(timeout=seconds), int):
                self.signal = news
        return self.signal is not None

    def _await_news(self, grace_s: float) -> Iterator[int | BaseException | None]:
        yield self._news.get()
        with suppress(Empty):
            yield self._news.get(timeout=grace_s)

    def _halt(self) -> None:
        self.stopping.set()
        self.halted.set()
