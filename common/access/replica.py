"""This node's copy of the directory. Requests read it from memory, and never wait for the bucket.

Whoever changes the directory then changes a hint in Redis, which every node watches. The bucket
stays the truth: a node that cannot ask Redis, or has heard nothing for a while, reads it anyway.
While the bucket is down, the last copy holds.
"""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from common.access.directory import KEY, Account, Directory
from common.access.roster import Roster
from common.cluster.coordination import Coordinator, CoordinatorDown
from common.errors import Kind, ServiceError
from common.store.impatient import ImpatientStore
from common.store.registers import Registers
from common.tasks import attempt

HINT = "access"
HINT_LIFETIME_S = 24 * 3600
HINT_EVERY_S = 0.2
HINT_PATIENCE_S = 0.5

READ_EVERY_S = 9  # A node may die between its change and its hint.
READ_WITHOUT_HINTS_EVERY_S = 1

Edit = Callable[[Directory], Directory]  # It may run more than once.


@dataclass(slots=True)
class _Request:
    edit: Edit
    is_taken: bool = False
    is_settled: bool = False
    error: ServiceError | None = None


class Replica:
    def __init__(self, store: ImpatientStore, coordinator: Coordinator, root: Account) -> None:
        self._registers = Registers(store, Directory)
        self._coordinator = coordinator
        self._turn = asyncio.Lock()  # So that a slow read cannot replace a later write.
        self._waiting: list[_Request] = []
        self._owes_hint = False
        self.roster = Roster(Directory(), root)

    async def refresh(self) -> None:
        async with self._turn:
            found = await asyncio.to_thread(self._registers.read, KEY)
            await self._adopt(found or Directory())

    async def change(self, edit: Edit) -> None:
        """Edits that arrive together share one write. Each is applied or refused by itself."""
        request = _Request(edit)
        self._waiting.append(request)
        await asyncio.shield(self._write_with(request))
        if request.error:
            raise request.error
        if not request.is_settled:
            raise ServiceError(Kind.FAILED, "the change may not have been saved; see the log")

    async def follow(self) -> None:
        seen: bytes | None = b""
        read_at = time.monotonic()
        while True:
            await asyncio.sleep(HINT_EVERY_S)
            await self._give_hint()
            hint = await self._hint()
            period = READ_WITHOUT_HINTS_EVERY_S if hint is None else READ_EVERY_S
            if hint != seen or time.monotonic() > read_at + period:
                seen, read_at = hint, time.monotonic()
                await attempt("read users and roles", self.refresh())

    async def _write_with(self, request: _Request) -> None:
        async with self._turn:
            if request.is_taken:
                return
            batch, self._waiting = self._waiting, []
            for each in batch:
                each.is_taken = True
            before = self.roster
            try:
                await self._adopt(await asyncio.to_thread(self._write, batch))
            except ServiceError as error:
                for each in batch:
                    each.error = ServiceError(error.kind, str(error))
            for each in batch:
                each.is_settled = True
            self._owes_hint |= self.roster is not before
        await self._give_hint()

    def _write(self, batch: list[_Request]) -> Directory:
        def apply(current: Directory | None) -> Directory:
            directory = current or Directory()
            for each in batch:
                try:
                    directory, each.error = each.edit(directory), None
                except ServiceError as error:
                    each.error = error
            return directory

        return self._registers.update(KEY, apply)

    async def _adopt(self, directory: Directory) -> None:
        if directory.writes != self.roster.directory.writes:
            self.roster = await asyncio.to_thread(Roster, directory, self.roster.root)

    async def _give_hint(self) -> None:
        if self._owes_hint:
            self._owes_hint = False
            try:
                async with asyncio.timeout(HINT_PATIENCE_S):
                    await self._coordinator.put([(HINT, secrets.token_bytes(8), HINT_LIFETIME_S)])
            except (CoordinatorDown, TimeoutError):
                self._owes_hint = True

    async def _hint(self) -> bytes | None:
        """None if Redis does not answer."""
        with suppress(CoordinatorDown, TimeoutError):
            async with asyncio.timeout(HINT_PATIENCE_S):
                return await self._coordinator.get(HINT) or b""
        return None
