"""Background work that outlives its own failures."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any, TypeVar, TypeVarTuple

from common.errors import ServiceError

log = logging.getLogger(__name__)

CANCEL_AGAIN_S = 2

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


async def attempt(what: str, job: Awaitable[object]) -> bool:
    """Await a job that somebody will try again. Log its failure, and return whether it worked."""
    try:
        await job
    except (ServiceError, OSError) as error:
        log.warning("cannot %s: %s", what, error)
    except Exception:
        log.exception("cannot %s", what)
    else:
        return True
    return False


async def repeat(what: str, job: Callable[[], Awaitable[object]], pause_s: float) -> None:
    while True:
        await attempt(what, job())
        await asyncio.sleep(pause_s)


@asynccontextmanager
async def running(*jobs: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    """Run the jobs in the background for as long as the block lasts."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        yield
    finally:
        # A library that is connecting can swallow a cancellation, so one is not always enough.
        while alive := [task for task in tasks if task.cancel()]:
            await asyncio.wait(alive, timeout=CANCEL_AGAIN_S)
        await asyncio.gather(*tasks, return_exceptions=True)


class Threads:
    """A few threads for one kind of job. They bound its memory, and reuse it from job to job."""

    def __init__(self, name: str, count: int) -> None:
        self._executor = ThreadPoolExecutor(count, name)

    def run(self, job: Callable[[*Ts], T], *arguments: *Ts) -> Awaitable[T]:
        return asyncio.get_running_loop().run_in_executor(self._executor, job, *arguments)
