"""What every role of a process uses."""

import asyncio
from collections.abc import Coroutine
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any

from prometheus_client import CollectorRegistry

from common.catalog.parquet import ParquetUploader
from common.checkpoints import Checkpoint
from common.clock import Clock
from common.cluster.client import NodeClient
from common.cluster.coordination import Coordinator
from common.cluster.membership import Membership
from common.settings import Settings
from common.tasks import running
from common.web.guard import Guard


@dataclass(frozen=True, slots=True)
class Shared:
    """`lifetime` stops what they start, in reverse order."""

    settings: Settings
    guard: Guard
    uploader: ParquetUploader
    coordinator: Coordinator
    membership: Membership
    client: NodeClient
    registry: CollectorRegistry
    clock: Clock
    checkpoint: Checkpoint
    lifetime: AsyncExitStack
    stopping: asyncio.Event

    async def run(self, *jobs: Coroutine[Any, Any, None]) -> None:
        """In the background, until the process stops."""
        await self.lifetime.enter_async_context(running(*jobs))
