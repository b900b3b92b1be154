"""End another task's block of work, wherever it is waiting, with an error of one's choice."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from common.errors import ServiceError


class Interruption:
    def __init__(self) -> None:
        self._scope: asyncio.Timeout | None = None
        self.cause: ServiceError | None = None

    @property
    def is_possible(self) -> bool:
        return self._scope is not None and self.cause is None

    @asynccontextmanager
    async def allowed(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(None) as self._scope:
                yield
        except TimeoutError:
            if self.cause is None:
                raise
            raise self.cause from None
        finally:
            self._scope = None

    def interrupt(self, cause: ServiceError) -> None:
        if self._scope and self.cause is None:
            self.cause = cause
            self._scope.reschedule(0)
