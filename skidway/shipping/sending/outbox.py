"""A bounded queue of jobs, in which those of one file run one at a time and in order.

So a file has at most one batch whose fate is unknown. Once a job has failed, no other starts.
"""

from collections import deque
from collections.abc import Callable
from threading import Condition

from skidway.shipping.crew import Crew, Halted

Job = Callable[[], None]

LOOK_UP_S = 0.1  # How soon a waiting thread notices that the run is over.


class Outbox:
    def __init__(self, room: int, senders: int, crew: Crew) -> None:
        self._room = room
        self._crew = crew
        self._changed = Condition()
        self._jobs: dict[str, deque[tuple[Job, int]]] = {}
        self._ready: deque[str] = deque()
        for _ in range(senders):
            crew.start(self._work, is_awaited=False)

    def put(self, file: str, job: Job, weight: int = 0) -> None:
        """A job with a weight takes up that much room. Call `await_room` before making one."""
        with self._changed:
            self._room -= weight
            if file not in self._jobs:
                self._jobs[file] = deque()
                self._ready.append(file)
            self._jobs[file].append((job, weight))
            self._changed.notify_all()

    def has_room(self, within_s: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: self._room > 0, within_s)

    def await_room(self) -> None:
        self._await(lambda: self._room > 0)

    def drain(self, file: str | None = None) -> None:
        self._await(lambda: file not in self._jobs if file else not self._jobs)

    def _await(self, condition: Callable[[], bool]) -> None:
        with self._changed:
            while not self._changed.wait_for(condition, LOOK_UP_S):
                if self._crew.halted.is_set():
                    raise Halted

    def _work(self) -> None:
        while not self._crew.halted.is_set():
            self._run_next()

    def _run_next(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._ready)
            file = self._ready.popleft()
            job, weight = self._jobs[file].popleft()
        job()
        with self._changed:
            self._room += weight
            if self._jobs[file]:
                self._ready.append(file)
            else:
                del self._jobs[file]
            self._changed.notify_all()
