"""Queries run in worker processes, because only a process can be stopped for certain.

A worker serves one query at a time. It goes back to the pool if its exchange came to an orderly
end, and is killed otherwise: on a timeout, a hang-up, a kill, an eviction, or too much memory.
"""

import asyncio
import os
import pickle
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from common.auth import SYSTEM, Caller
from common.errors import Kind, ServiceError
from common.settings import GIB, MIB
from querier.query.fairness import Turns
from querier.query.messages import LENGTH, Failure, Note, Noted, Request, Started, pack

MEMORY_CHECK_S = 0.025
BACKGROUND_NICENESS = 10  # On a busy machine it gets a tenth of a share, and so never starves.
READ_BUFFER_BYTES = 1 * MIB
LAST_NOTE_S = 0.1

# By default glibc hands each large array back to the kernel, and the next one faults in afresh.
ALLOCATOR = {
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(256 * MIB),
}

ComingNote = asyncio.Task[Note | None]


class WorkerFailure(ServiceError):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.kind, failure.message)
        self.files_are_missing = failure.files_are_missing


class Worker:
    def __init__(self, memory_bytes: int, in_background: bool) -> None:
        self._memory_bytes = memory_bytes
        self.scratch = Path(tempfile.mkdtemp(prefix="skidway-query-"))
        self._socket, theirs = socket.socketpair()
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self._cause_of_death = "the query crashed its worker; it may be too deeply nested"
        self._is_busy = False
        self.is_sending = False
        self._note: ComingNote | None = None
        self._on_note: Callable[[ComingNote], None] | None = None
        arguments = map(str, [theirs.fileno(), memory_bytes, self.scratch])
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "querier.engine", *arguments],
                stdin=subprocess.PIPE,  # It exits when this closes, however the server ends.
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                env=ALLOCATOR
                | {k: v for k, v in os.environ.items() if not k.startswith(("P_", "AWS_"))},
            )
        self._usage = psutil.Process(self._process.pid)
        if in_background:
            self._usage.nice(BACKGROUND_NICENESS)

    async def ask(
        self, message: Request | Noted, on_note: Callable[[ComingNote], None] | None = None
    ) -> Any:
        """The first reply. After `Started`, the worker is busy until `rows` has ended.

        `on_note` goes with a `Noted`, and is called at the last reply.
        """
        self._is_busy = True
        self._streams = self._streams or await asyncio.open_unix_connection(
            sock=self._socket, limit=READ_BUFFER_BYTES
        )
        self._streams[1].writelines(pack(message))
        if self._note and not self._note.done():
            await asyncio.shield(self._note)
        self._on_note = on_note
        reply = await self._receive()
        self.is_sending = isinstance(reply, Started)
        if not self.is_sending:
            self._end_exchange()
        return reply

    async def rows(self) -> AsyncIterator[bytes]:
        while (rows := await self._receive()) is not None:
            yield rows
        self._end_exchange()

    def _end_exchange(self) -> None:
        self._is_busy = False
        if on_note := self._on_note:
            self._note, self._on_note = asyncio.create_task(self._receive_note()), None
            on_note(self._note)

    async def _receive_note(self) -> Note | None:
        with suppress(ServiceError):
            note: Note | None = await self._receive()
            return note
        return None

    async def _receive(self) -> Any:
        assert self._streams
        reader = self._streams[0]
        try:
            (size,) = LENGTH.unpack(await reader.readexactly(LENGTH.size))
            reply = pickle.loads(await reader.readexactly(size))
        except (asyncio.IncompleteReadError, ConnectionError) as error:
            raise ServiceError(Kind.FAILED, self._cause_of_death) from error
        if isinstance(reply, Failure):
            self._end_exchange()
            raise WorkerFailure(reply)
        return reply

    @contextmanager
    def watched(self) -> Iterator[None]:
        """DataFusion's own limit covers sorts, joins and aggregates. This covers the rest."""

        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def check() -> None:
            nonlocal timer
            if self._resident_bytes() > self._memory_bytes:
                self._kill_for_memory()
            else:
                timer = loop.call_later(MEMORY_CHECK_S, check)

        timer = loop.call_later(MEMORY_CHECK_S, check)
        try:
            yield
        finally:
            timer.cancel()

    def _kill_for_memory(self) -> None:
        self._cause_of_death = (
            f"the query needs more than its {self._memory_bytes / GIB:.2f} GiB of memory; "
            "narrow it, or raise P_QUERY_MEMORY_LIMIT"
        )
        self._process.kill()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    @property
    def is_fit(self) -> bool:
        """A worker that has kept much of its memory would cut the next query short."""
        is_idle = self.is_alive and not self._is_busy
        return is_idle and self._resident_bytes() < self._memory_bytes * 0.8

    async def stop(self) -> None:
        if self._note and not self._is_busy:
            await asyncio.wait([self._note], timeout=LAST_NOTE_S)
        self._process.kill()
        (self._streams[1] if self._streams else self._socket).close()
        await asyncio.to_thread(self._process.communicate)
        await asyncio.to_thread(shutil.rmtree, self.scratch, ignore_errors=True)

    def _resident_bytes(self) -> int:
        try:
            memory = self._usage.memory_info()
        except psutil.NoSuchProcess:
            return 0
        return memory.rss - getattr(memory, "shared", 0)  # The hot tier's maps are only cache.


class WorkerPool:
    def __init__(self, size: int, memory_gib: float | None, *, in_background: bool = False) -> None:
        memory_bytes = int(memory_gib * GIB) if memory_gib else _default_memory(size)
        self._start = partial(Worker, memory_bytes, in_background)
        self._keeps_one_warm = not in_background
        self._turns = Turns(size)
        self._idle: list[Worker] = []

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """For queries, one worker is kept warm. More are started when they overlap."""
        if self._keeps_one_warm:
            self._idle.append(self._start())
        try:
            yield
        finally:
            await asyncio.gather(*(worker.stop() for worker in self._idle))

    @asynccontextmanager
    async def worker(self, caller: Caller = SYSTEM, lost_s: float = 0) -> AsyncIterator[Worker]:
        """The block ends with `Evicted` if the worker is owed to another user."""
        async with self._turns.take(caller.id, lost_s) as turn:
            while self._idle and not self._idle[-1].is_alive:
                await self._idle.pop().stop()
            worker = self._idle.pop() if self._idle else self._start()
            worker.is_sending = False
            turn.is_sending = lambda: worker.is_sending
            try:
                with worker.watched():
                    async with turn.eviction.allowed():
                        yield worker
            finally:
                if worker.is_fit:
                    self._idle.append(worker)
                else:
                    if self._keeps_one_warm and not self._idle:
                        self._idle.append(self._start())
                    await asyncio.shield(worker.stop())


def _default_memory(workers: int) -> int:
    """Together the workers may take 60% of the machine, or of the container."""
    available = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # No such file, or it says "max".
        available = min(available, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return max(int(available * 0.6 / workers), 512 * MIB)
