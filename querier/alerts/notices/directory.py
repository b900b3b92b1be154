"""The targets and their policy, in one register."""

import asyncio
from collections.abc import Callable

from msgspec import field
from msgspec.structs import replace
from ulid import ULID

from common.auth import Caller
from common.errors import Kind, ServiceError, excerpt
from common.store.base import ObjectStore
from common.store.registers import Register, Registers
from querier.alerts.notices.policy import Policy
from querier.alerts.notices.targets import Target
from querier.alerts.rules.book import PREFIX, Book
from querier.ownership import may_see

KEY = PREFIX + "targets.json"
MAX_TARGETS = 2000


class Listing(Register, frozen=True, kw_only=True):
    targets: dict[str, Target] = field(default_factory=dict)
    policy: Policy = Policy()

    def target(self, target_id: str) -> Target:
        if target_id not in self.targets:
            raise ServiceError(Kind.NOT_FOUND, f"there is no target {excerpt(target_id)}")
        return self.targets[target_id]

    def objection_to(self, target: Target) -> str | None:
        return self.policy.evident_objection(target.host, target.skip_tls_check)

    def with_target(self, target: Target) -> "Listing":
        target.check()
        if objection := self.objection_to(target):
            raise ServiceError(Kind.INVALID, f"endpoint: {objection}")
        if len(self.targets) >= MAX_TARGETS and target.id not in self.targets:
            raise ServiceError(Kind.INVALID, f"there are {MAX_TARGETS} targets; delete some")
        return replace(self, targets=self.targets | {target.id: target})


class Directory:
    def __init__(self, store: ObjectStore, book: Book) -> None:
        self._registers = Registers(store, Listing)
        self._book = book
        self._writing = asyncio.Lock()

    async def read(self) -> Listing:
        return await asyncio.to_thread(self._registers.read, KEY) or Listing()

    async def create(self, given: Target) -> Target:
        target = replace(given, id=str(ULID()))
        await self._change(lambda listing: listing.with_target(target))
        return target

    async def edit(self, caller: Caller, target_id: str, given: Target) -> Target:
        """Whoever can move a target can read what is sent to it."""
        for shard in await self._book.read_all():
            rules = (entry.rule for entry in shard.entries.values())
            senders = [r.source.streams for r in rules if target_id in r.definition.targets]
            senders += [d.notice.streams for d in shard.outbox if d.target == target_id]
            if not all(may_see(caller, streams) for streams in senders):
                raise ServiceError(
                    Kind.FORBIDDEN, f"a rule that {caller.name!r} may not see uses this target"
                )
        listing = await self._change(
            lambda old: old.with_target(given.in_place_of(old.target(target_id)))
        )
        return listing.targets[target_id]

    async def delete(self, target_id: str) -> Target:
        target = (await self.read()).target(target_id)
        entries = await self._book.entries()
        if count := sum(target_id in entry.rule.definition.targets for entry in entries):
            raise ServiceError(
                Kind.CONFLICT, f"target {target.name!r} is in use by {count} of the rules"
            )

        def remove(old: Listing) -> Listing:
            return replace(old, targets={k: v for k, v in old.targets.items() if k != target_id})

        await self._change(remove)
        return target

    async def set_policy(self, policy: Policy) -> None:
        policy.check()
        await self._change(lambda old: replace(old, policy=policy))

    async def _change(self, change: Callable[[Listing], Listing]) -> Listing:
        async with self._writing:
            update = self._registers.update
            return await asyncio.to_thread(update, KEY, lambda old: change(old or Listing()))
