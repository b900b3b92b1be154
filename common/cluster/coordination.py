"""What nodes share outside the bucket: idempotency claims, leases, and hints of a new commit.

None of it is needed to store or find a row, so every caller carries on when it is down.
"""

from collections.abc import AsyncIterator
from typing import Protocol


class CoordinatorDown(Exception):
    """The call may or may not have taken effect."""


class Coordinator(Protocol):
    async def get(self, key: str) -> bytes | None: ...

    async def put(self, entries: list[tuple[str, bytes, float]]) -> None:
        """Set each key to its value for that many seconds, in order."""

    async def swap(
        self, key: str, expected: bytes | None, value: bytes | None, ttl_s: float
    ) -> bytes | None:
        """Set the key (or delete it, given None) if it holds `expected`. Return what it held."""

    async def announce_commit(self, stream: str) -> None:
        """Hint that the stream has a new commit record. Hints may be lost, and never fail."""

    def announced_commits(self) -> AsyncIterator[str]: ...

    async def close(self) -> None: ...


async def take_lease(coordinator: Coordinator, name: str, ttl_s: float) -> bool:
    """False if another node is known to be doing the job. A lease only saves duplicate work."""
    try:
        return await coordinator.swap(f"lease:{name}", None, b"taken", ttl_s) is None
    except CoordinatorDown:
        return True
